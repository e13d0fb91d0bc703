"""What `roomprint scan` does, in the full install and in the light one."""

import csv
import json
import logging
import math
import os
import platform
import sys
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from getpass import getpass
from itertools import islice
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.files import default_folder
from roomprint.core.names import checked_name
from roomprint.core.readings import ENOUGH_SCANS, ByKind
from roomprint.scanner.scanner import Scanner

log = logging.getLogger(__name__)

LEARN_SECONDS = 60.0


def device_name(name: str | None) -> str:
    return checked_name(name or platform.node().partition(".")[0].lower() or "computer")


def scan(
    as_json: bool,
    send: str | None,
    key_file: Path | None,
    room: str | None,
    scans: int | None,
    interval: float,
    radio: list[str] | None,
    device: str | None,
    data: Path | None,
) -> None:
    labels = {"device": device_name(device)} | ({} if room is None else {"room": checked_name(room)})
    if send is None:
        if key_file or scans:
            raise RoomprintError("--key-file and --scans go with --send URL. Add it, or leave them out.")
        _print_scan(Scanner(radio or ["wifi"]).scan(), labels, as_json)
        return

    from roomprint.scanner.outbox import Outbox

    with closing(Outbox(data or default_folder(), send, _key(key_file))) as outbox:
        scanner = Scanner(radio or ["wifi"])
        if room is None:
            heard_scans = islice(filter(None, scanner.watch(interval)), scans)
        else:  # learning ends by itself, before its user walks away
            heard_scans = islice(scanner.fresh(math.inf if scans else LEARN_SECONDS), scans or ENOUGH_SCANS)
            labels["session"] = f"{time.time():.3f}"
        log.info("Sending scans to %s as %s. Ctrl-C stops.", outbox.url, labels["device"])
        with suppress(KeyboardInterrupt):
            for heard in heard_scans:
                outbox.put({"time": time.time(), **labels, **heard})
                outbox.flush()
        if waiting := len(outbox):
            raise RoomprintError(
                f"Not sent yet: {waiting} scan{'s' * (waiting != 1)}. The next `scan --send` sends them."
            )
        log.info("The server has every scan.")


def _print_scan(heard: ByKind, labels: dict[str, str], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"time": time.time(), **labels, **heard}, ensure_ascii=False))
        return
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    head = {"scan": now, "time": now, **labels}  # an id of its own, since runs get appended to one file
    kinds = ["kind"] if "bluetooth" in heard else []
    table = csv.DictWriter(sys.stdout, [*head, "emitter", *kinds, "rssi"], extrasaction="ignore", lineterminator="\n")
    table.writeheader()
    readings = sorted((name, kind, level) for kind, levels in heard.items() for name, level in levels.items())
    for emitter, kind, level in readings:
        table.writerow(head | {"emitter": emitter, "kind": kind, "rssi": level})


def _key(file: Path | None) -> str:
    """Never from the command line, which every user of the computer can read."""
    if file:
        return file.read_text("utf-8-sig", "replace").strip()
    if key := os.environ.get("ROOMPRINT_KEY"):
        return key.strip()
    if sys.stdin.isatty():
        return getpass("Key: ").strip()
    raise RoomprintError("--send needs a key from `roomprint site add`. Set ROOMPRINT_KEY, or give --key-file FILE.")
