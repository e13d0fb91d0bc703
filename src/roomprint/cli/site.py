"""`site` and its subcommands. These work on the store, whether or not a server is running."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from roomprint.cli.outputs import check_export_output
from roomprint.cli.reading import ReadOption, read_options
from roomprint.cli.stores import Data, Database, Json, check_one_store, open_store, read_text
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing

if TYPE_CHECKING:
    from roomprint.store import Site, Store

log = logging.getLogger(__name__)

app = typer.Typer(help="Manage the sites that `serve` hosts, and their keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="SITE")]


@app.command()
def add(name: Name, data: Data = None, database: Database = None, as_json: Json = False) -> None:
    """Make a site and print its four keys, this once. A site learned on this computer gets its keys this way too."""
    from roomprint.store.access.keys import Keys

    with open_store(data, database) as store:
        site, keys = store.site(name, create=True), Keys(store.database)
        if keys.of(site.id):
            raise RoomprintError(f"There is already a site {site.name!r}. `roomprint site key` makes more keys for it.")
        made = keys.add_usual(site.id)
        _audit(site, "add_site")
    uses = "sends scans", "also labelled ones", "reads locations", "does everything"
    lines = [f"{kind:10} {key}  {use}" for (kind, key), use in zip(made.items(), uses, strict=True)]
    print(json.dumps(made) if as_json else "\n".join(lines))
    log.info("Keep these keys: they are not shown again. A FIND3 client takes one as its family name.")


@app.command("list")
def list_sites(data: Data = None, database: Database = None, as_json: Json = False) -> None:
    """List the sites."""
    with open_store(data, database) as store:
        rows = [
            {"site": s.name, "rooms": len(store.site(s.name).survey.rooms()), "failure": s.failure}
            for s in store.sites()
        ]
    _print(rows, as_json, "There is no site yet. `roomprint site add NAME` makes one.")


@app.command()
def remove(
    name: Name,
    data: Data = None,
    database: Database = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove a site with its survey, history and keys, for good."""
    with open_store(data, database) as store:
        site = store.site(name)
        if yes or typer.confirm(f"Remove {site.name} with its survey, history and keys?", abort=True, err=True):
            store.remove_site(site)
            _audit(store, "remove_site", site=site.name)


@app.command("set")
def set_settings(
    name: Name,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[SETTING=VALUE]...")] = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """Change a site's settings, as in scan_days=3 or history_days=none, and print them all."""
    from pydantic import ValidationError

    from roomprint.store import Settings
    from roomprint.store.access.changes import logged
    from roomprint.store.tracks.history import History
    from roomprint.store.values import explain

    pairs = (change.partition("=") for change in changes or ())
    given = {key.replace("-", "_"): None if value.lower() == "none" else value for key, _, value in pairs}
    try:
        checked = Settings.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise RoomprintError(
            f"{explain(error.errors(), 'A setting')} Settings: {', '.join(Settings.model_fields)}."
        ) from error
    with _site(name, data, database) as site:
        with logged(site, "change_settings"):
            settings = site.configure(**checked)
        if checked.keys() & {"scan_days", "history_days"}:
            History(site).purge(settings, time.time())
            site.database.shrink()
    for key, value in settings:
        print(f"{key}={'none' if value is None else value}")


@app.command()
def key(
    name: Name,
    rights: Annotated[str, typer.Option(help="Any of scan, learn, read and admin, with commas.")] = "scan",
    device: Annotated[str | None, typer.Option(help="Make it good for this device only.")] = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    adopt: Annotated[str | None, typer.Option(metavar="FAMILY", help="Use a FIND3 family name as the key.")] = None,
    days: Annotated[float | None, typer.Option(min=0, max=36_500, help="Let it expire after so many days.")] = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """Make another key and print it, this once."""
    from roomprint.store.access.changes import logged
    from roomprint.store.access.keys import RIGHTS, Keys

    asked = {right.strip() for right in rights.lower().split(",")}
    if not asked <= set(RIGHTS):
        raise RoomprintError(f"There is no right {min(asked - set(RIGHTS))!r}. Use {', '.join(RIGHTS)}.")
    with _site(name, data, database) as site, logged(site, "add_key"):
        expires = None if days is None else time.time() + days * 86_400
        made, secret = Keys(site.database).add(
            site.id, [r for r in RIGHTS if r in asked], label, device, adopt, expires
        )
    if made.adopted:
        log.info("Adopted as key %d. Whoever guesses the name has its rights: %s.", made.id, ", ".join(made.rights))
    else:
        print(secret)


@app.command()
def keys(name: Name, data: Data = None, database: Database = None, as_json: Json = False) -> None:
    """List a site's keys, without their secrets."""
    from roomprint.store.access.keys import Keys

    with _site(name, data, database) as site:
        found = Keys(site.database).of(site.id)
    rows = [
        {"id": k.id, "rights": ",".join(k.rights), "device": k.device, "label": k.name}
        | {"used": _moment(k.used), "expires": _moment(k.expires)}
        for k in found
    ]
    _print(rows, as_json, f"{name} has no keys. `roomprint site add {name}` makes the usual four.")


@app.command()
def revoke(
    name: Name,
    id: Annotated[int, typer.Argument(min=0, max=2**53, help="As `site keys` lists it.")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Revoke a key. A running server follows within a second."""
    from roomprint.store.access.changes import logged
    from roomprint.store.access.keys import Keys

    with _site(name, data, database) as site, logged(site, "revoke_key"):
        Keys(site.database).revoke(site.id, id)


@app.command()
def link(
    url: Annotated[
        str | None, typer.Option(help="Where your browser reaches the server. [default: where it last listened]")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Use the data folder of the server that listens here.")
    ] = None,
    sign_out: Annotated[bool, typer.Option("--sign-out", help="First sign out every browser.")] = False,
    data: Data = None,
    database: Database = None,
) -> None:
    """Print a link that signs the owner in to the web page, once and within the hour."""
    from roomprint.server.process.listening import find_server, public_urls, url_of
    from roomprint.store.access.keys import Keys
    from roomprint.store.engine.facts import Facts

    host = None
    if port and not (data or database):
        data, host = find_server(port)
    with open_store(data, database) as store:
        served = urlsplit(Facts(store.database).get("url") or "http://127.0.0.1:8003")
        url = url or url_of(served.scheme, served.hostname or "127.0.0.1", port or served.port or 8003)
        if sign_out:
            Keys(store.database).revoke(None, None)
            _audit(store, "sign_out")
        _audit(store, "invite_owner")
        print(invitation := Keys(store.database).invite(url))
    link = urlsplit(invitation)
    if host and port and link.hostname in ("localhost", "127.0.0.1", "::1"):
        for other in public_urls(link.scheme, host, port):
            log.info("Or, from a phone: %s/#%s", other, link.fragment)


@app.command()
def enrol(
    name: Name,
    file: Annotated[Path, typer.Argument(help="A device on each line, perhaps with a comma and a name to show.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be enrolled.")] = False,
    data: Data = None,
    database: Database = None,
) -> None:
    """Have fixed receivers track the devices in a file."""
    from roomprint.server.live.enrolment import preview, read_lines
    from roomprint.store.access.changes import logged
    from roomprint.store.tracks import enrolment
    from roomprint.store.tracks.devices import Devices

    lines = read_lines(read_text(file))
    with _site(name, data, database) as site:
        for outcome in preview(lines, Devices(site).all()):
            print(outcome.change, outcome.name, outcome.title or "", outcome.group or "", sep="\t")
        if not dry_run:
            with logged(site, "enrol_devices"):
                enrolment.enrol(site, {line.device: line.fields for line in lines})
            log.info("Enrolled %d devices.", len(lines))


@app.command()
def learn(
    name: Name,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[SURVEY]...")] = None,
    layout: Annotated[
        Path | None, typer.Option(exists=True, metavar="FILE", help="Replaces those parts of the layout that it has.")
    ] = None,
    reading: ReadOption = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """Add labelled scans from files, such as a FIND3 dump, to a site's survey; or give it a layout."""
    from roomprint import formats
    from roomprint.core.anchoring import in_metres
    from roomprint.core.layout import Layout
    from roomprint.core.scans import Scans
    from roomprint.store.edits.rooms import overlay
    from roomprint.store.knowledge.plans import Plans
    from roomprint.store.site import overlaid

    if not (files or layout):
        raise RoomprintError("There is nothing to learn. Give the files of a survey, --layout FILE, or both.")
    with _site(name, data, database) as site:
        present = site.layout()
        drawn = formats.read_layout(layout, anchor=present.anchor) if layout else Layout()
        scans = formats.read(*files, **read_options(reading)) if files else Scans.from_dicts([])
        scans, whole = in_metres(scans, overlaid(present, drawn))
        labelled = scans.take(scans.given("room") | scans.positioned)
        if files and not len(labelled):
            raise RoomprintError("None of these scans has a label. A survey's scans need a room, or both x and y.")
        if layout:
            pictures = {plan.image: (layout.parent / plan.image).read_bytes() for plan in drawn.plans}
            for image, content in pictures.items():
                Plans(site).put(image, content)
        overlay(site, replace(drawn, anchor=whole.anchor))
        added = site.survey.extend(labelled)
        _audit(site, "add_labelled_scans" if files else "put_layout", scans=added, layout=layout is not None)
    left = len(scans) - len(labelled), len(labelled) - added
    if files:
        log.info("Added %d scans. Left out: %d without a label, %d already there.", added, *left)
    if layout:
        log.info("Took the layout, with %d outlines and %d placed emitters.", len(drawn.outlines), len(drawn.emitters))


@app.command()
def export(
    name: Name,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.jsonl.gz")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Write a whole site, except its keys, to one file. It holds the devices' IRKs and the webhooks' secrets."""
    from roomprint.store import archive
    from roomprint.store.store import FILE

    with open_store(data, database) as store:
        check_export_output(output, store.folder and store.folder / FILE)
        site = store.site(name)
        with replacing(output) as scratch, scratch.open("wb") as file:
            file.writelines(archive.export(site, secrets=True))
        _audit(site, "export_site")


@app.command("import")
def import_site(name: Name, file: Path, data: Data = None, database: Database = None) -> None:
    """Fill a site that `site add` has just made from an export."""
    from roomprint.store import archive
    from roomprint.store.alerts.webhooks import Webhooks
    from roomprint.store.twins import find

    with _site(name, data, database) as site, file.open("rb") as opened:
        archive.restore(site, opened)
        _audit(site, "import_site")
        if any(hook.paused for hook in Webhooks(site).all()):
            log.info("The site's webhooks are paused. Resume them on the page, under Settings, Events.")
        if find(site):
            log.info("Some names differ only in spelling. `roomprint site twins %s` lists them.", site.name)


@app.command()
def backup(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")],
    data: Data = None,
    database: Database = None,
) -> None:
    """Write all sites with their keys and secrets to one file. The server may go on running."""
    from roomprint.store import backups

    check_one_store(data, database)
    backups.back_up(output, data, database)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    replace_all: Annotated[bool, typer.Option("--replace", help="Even if there are sites, which are lost.")] = False,
    data: Data = None,
    database: Database = None,
) -> None:
    """Bring back what `site backup` wrote. Stop the server first."""
    from roomprint.store import backups

    check_one_store(data, database)
    backups.restore(file, data, database, replace_all)
    with open_store(data, database) as store:
        _audit(store, "restore_backup")
        log.info("Restored the sites: %s.", ", ".join(status.name for status in store.sites()) or "none")


@app.command()
def twins(
    name: Name,
    merge: Annotated[bool, typer.Option("--merge", help="Make each set one. For devices there is no undo.")] = False,
    keep: Annotated[list[str] | None, typer.Option(help="Merge only this name's twins, and into it.")] = None,
    data: Data = None,
    database: Database = None,
) -> None:
    """List rooms and devices whose names differ only in spelling, or merge them."""
    from roomprint.store import twins

    with _site(name, data, database) as site:
        found = twins.find(site)
        for strange in set(keep or ()).difference(*(alike.names for alike in found)):
            raise RoomprintError(f"No room or device that is spelt exactly {strange!r} has a twin.")
        for alike in found:
            into = next((name for name in alike.names if name in keep), None) if keep else merge and alike.names[0]
            if into:
                twins.merge(site, alike.kind, into)
                _audit(site, "merge_twins", kind=alike.kind)
                log.info("Merged the %ss %s into %r.", alike.kind, ", ".join(map(repr, alike.names)), into)
            else:
                print(f"{alike.kind}s: {', '.join(map(repr, alike.names))}")
    if not found:
        log.info("No two rooms or devices differ only in spelling.")
    elif not (merge or keep):
        log.info("--merge makes each set one, spelt as its first. --keep NAME merges one set, spelt as you choose.")


@contextmanager
def _site(name: str, data: Path | None, database: str | None) -> Iterator["Site"]:
    with open_store(data, database) as store:
        yield store.site(name)


def _audit(subject: "Site | Store", action: str, /, **details: Any) -> None:
    from roomprint.store import Site
    from roomprint.store.access import audit

    site = subject.id if isinstance(subject, Site) else None
    audit.record(subject.database, site, audit.Entry(action, details=details))


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="minutes")


def _print(rows: list[dict[str, Any]], as_json: bool, if_none: str) -> None:
    if as_json:
        print(json.dumps(rows))
    elif not rows:
        log.info(if_none)
    else:
        table = [list(rows[0]), *(["" if value is None else str(value) for value in row.values()] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for cells in table:
            print("  ".join(map(str.ljust, cells, widths)).rstrip())
