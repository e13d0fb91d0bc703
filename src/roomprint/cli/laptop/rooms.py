"""`rooms`: list the learned rooms, and change them."""

import json
import logging
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from roomprint.cli.laptop.home import NOTHING_LEARNED, count, existing_site
from roomprint.cli.laptop.options import HOME, SiteOption
from roomprint.cli.stores import Data, Json
from roomprint.core.errors import RoomprintError
from roomprint.core.names import checked_name

if TYPE_CHECKING:
    from roomprint.store import Site

log = logging.getLogger(__name__)


def rooms(
    rename: Annotated[tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Give a room a new name.")] = None,
    merge: Annotated[tuple[str, str] | None, typer.Option(metavar="ROOM INTO", help="Make two rooms one.")] = None,
    forget: Annotated[str | None, typer.Option(metavar="ROOM", help="Remove a room's scans.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Remove the scans of the last `learn`.")] = False,
    restore: Annotated[bool, typer.Option("--restore", help="Bring back the scans that were removed last.")] = False,
    as_json: Json = False,
    site_name: SiteOption = HOME,
    data: Data = None,
) -> None:
    """List, rename or forget rooms, or undo the last `learn`."""
    from roomprint.store import Store
    from roomprint.store.edits import Edits, Forget, Remove

    if (changes := sum(map(bool, (rename, merge, forget is not None, undo, restore)))) > 1:
        raise RoomprintError("Give only one of --rename, --merge, --forget, --undo and --restore at a time.")
    with Store(data) as store:
        site = existing_site(store, site_name)
        survey, regret = site.survey, "For a week, `roomprint rooms --restore` brings them back."
        survey.purge(time.time())
        (edits := Edits(site)).purge(time.time())
        if names := rename or merge:
            _rename(site, names[0], checked_name(names[1]), merging=bool(merge))
        elif forget is not None:
            removed = edits.apply(Forget.model_construct(room=forget)).scans
            log.info("Removed %s of %s. %s", count(removed, "scan"), forget, regret)
        elif undo:
            if not (session := next((found for found in reversed(survey.sessions()) if found.scans), None)):
                raise RoomprintError("Nothing is learned yet, so there is nothing to undo.")
            edits.apply(Remove(session=session.id))
            log.info("Removed %s of %s. %s", count(session.scans, "scan"), ", ".join(session.rooms), regret)
        elif restore:
            _restore(site)
        if changes:
            from roomprint.learning.sites import refit

            refit(site)
        found = survey.rooms()
    if as_json:
        print(json.dumps([asdict(room) for room in found], ensure_ascii=False))
        return
    if not found:
        log.info(NOTHING_LEARNED)
    width = max((len(room.name) for room in found), default=0)
    for room in found:
        amount = f"{count(room.distinct, 'scan')} in {count(room.sessions, 'session')}"
        print(f"{room.name:<{width}}  {amount}{'' if room.enough else '; learn more'}")


def _rename(site: "Site", old: str, new: str, merging: bool) -> None:
    from roomprint.store.edits import Edits, Rename

    others = {room.name for room in site.survey.rooms()} - {site.survey.room_spelling(old)}
    taken = site.survey.room_spelling(new) in others
    if taken != merging:
        problem = "is already a room" if taken else "is no other room"
        raise RoomprintError(
            f"There {problem} {new!r}. Choose another name, or use --{'merge' if taken else 'rename'}."
        )
    Edits(site).apply(Rename.model_construct(old=old, new=new, merge=merging))


def _restore(site: "Site") -> None:
    from roomprint.store.edits import Edits, Restore

    if not (removals := site.survey.removals()):
        raise RoomprintError("No scans were removed in the last week, so there are none to restore.")
    Edits(site).apply(Restore(removed=removals[0].time))
