"""`learn`: add a session of scans to the survey."""

import logging
import math
import time
from typing import TYPE_CHECKING, Annotated

import typer

from roomprint.cli.laptop.home import count, last_learned, ready_model
from roomprint.cli.laptop.options import HOME, DeviceOption, RadioOption, SiteOption
from roomprint.cli.stores import Data
from roomprint.core.errors import RoomprintError
from roomprint.core.names import checked_name, identity
from roomprint.core.progress import progress
from roomprint.scanner.command import LEARN_SECONDS, device_name

if TYPE_CHECKING:
    from roomprint.model import Model

log = logging.getLogger(__name__)


def learn(
    words: Annotated[list[str], typer.Argument(metavar="ROOM", help="The name of the room that you are in.")],
    scans: Annotated[
        int | None, typer.Option("--scans", "-n", min=1, help="Take this many, not 20 or as many as a minute gives.")
    ] = None,
    radio: RadioOption = None,
    device: DeviceOption = None,
    site_name: SiteOption = HOME,
    data: Data = None,
) -> None:
    """Learn the room that you are in. Ctrl-C stops early and keeps the scans."""
    from roomprint.core.readings import ENOUGH_SCANS
    from roomprint.learning.precompile import precompiling
    from roomprint.scanner import Scanner
    from roomprint.store import Store
    from roomprint.store.records import to_scans

    room, device = checked_name(" ".join(words)), device_name(device)
    with Store(data) as store:
        site = store.site(site_name, create=True)
        room = site.survey.room_spelling(room)
        last_room, last_scan = last_learned(site)
        # A scan that equals another room's last one is that one, from the system's cache.
        fresh = Scanner(radio or last_scan or ["wifi"]).fresh(
            math.inf if scans else LEARN_SECONDS, None if last_room == room else last_scan
        )
        log.info("Learning %s. Move slowly around the room.", room)
        session, saved = site.survey.start(device), 0
        with precompiling(idle=True):
            try:
                for _, heard in zip(progress(range(scans or ENOUGH_SCANS), "Scanning"), fresh, strict=False):
                    site.survey.add(session, to_scans([heard], room=room, time=time.time()))
                    saved += 1
            except KeyboardInterrupt:
                log.info("Stopped.")
            except RoomprintError as error:
                raise RoomprintError(f"{error} Scans saved before that: {saved}." if saved else str(error)) from error
            if not saved:
                raise RoomprintError(f"No fresh scan came, so nothing was learned for {room}. Try again.")
            log.info("Saved %s of %s.", count(saved, "scan"), room)
        site.survey.purge(time.time())
        _report(ready_model(site), room)


def _report(model: "Model", room: str) -> None:
    if len(model.rooms) == 1:
        print(f"Learned {room}. Now learn another room, then ask `roomprint where`.")
        return
    print(f"Learned {room}; {len(model.rooms)} rooms are known. {model.health.summary}")
    for finding in model.health.findings:
        if room in finding.subjects:
            print(finding.message, finding.advice)
    for twin in model.rooms:
        if twin != room and identity(twin) == identity(room):
            print(f"There is also a room {twin}. If it is the same one, join them with `roomprint rooms --merge`.")
