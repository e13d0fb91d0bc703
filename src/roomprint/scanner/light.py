"""The command of the light install. It is on argparse, since Typer needs a compiled library that Termux lacks."""

import argparse
import logging
import os
import signal
import sys
from importlib.metadata import version
from pathlib import Path

from roomprint.core.errors import RoomprintError
from roomprint.core.files import failure
from roomprint.scanner.command import scan


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "roomprint", usage="roomprint scan [OPTIONS]  (other commands need the full roomprint)"
    )
    parser.add_argument("--version", action="version", version=f"roomprint {version('roomprint-scanner')} (scanner)")
    commands = parser.add_subparsers(required=True, prog="roomprint")
    option = commands.add_parser("scan", help="Print one scan, or keep sending scans to a server.").add_argument
    option("--json", dest="as_json", action="store_true", help="Print JSON.")
    option("--send", metavar="URL", help="Keep scanning, and send to this server.")
    option("--key-file", type=Path, metavar="FILE", help="Holds the key. Or set ROOMPRINT_KEY, or type it when asked.")
    option("--room", metavar="NAME", help="Label the scans, to learn this room.")
    option("--scans", "-n", type=int, metavar="N", help="With --send, stop after so many.")
    option("--interval", type=float, default=10, metavar="SECONDS", help="From one scan to the next.")
    option("--radio", action="append", metavar="NAME", help="wifi or bluetooth; repeat it for both. Or one Wi-Fi tool.")
    option("--device", metavar="NAME", help="This computer's name, if not its host name.")
    option("--data", type=Path, metavar="DIR", help="Where unsent scans wait.")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if (options.scans is not None and options.scans < 1) or not 0 <= options.interval <= 86_400:
        parser.error("--scans must be 1 or more, and --interval from 0 to 86400")
    options.radio = options.radio or os.environ.get("ROOMPRINT_RADIO", "").split()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("roomprint").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        scan(**vars(options))
    except (RoomprintError, OSError) as error:
        sys.exit(failure(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
