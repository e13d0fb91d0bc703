"""How long reports on a month of simulated history take, over HTTP: `python benchmarks/reports.py`."""

import argparse
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
from receivers import start

from roomprint.store import Store
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.zones import Zones
from roomprint.store.tracks.enrolment import enrol
from roomprint.store.tracks.history import History

ROOMS = [f"room {number}" for number in range(120)]
QUESTIONS = {
    "the whole report": ("report", {}),
    "for a zone": ("report", {"zone": "zone 0"}),
    "for a group": ("report", {"group": "group 0"}),
    "who was in a room": ("history", {"room": "room 0"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, default=300)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--moves", type=int, default=48, help="of each tag in a day")
    options = parser.parse_args()
    with ExitStack() as stack:
        measure(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), options)


def measure(stack: ExitStack, folder: Path, options: argparse.Namespace) -> None:
    site = stack.enter_context(Store(folder)).add_site("ward")
    tags = [f"tag {number}" for number in range(options.tags)]
    enrol(site, {tag: {"group": f"group {number % 10}"} for number, tag in enumerate(tags)})
    for number in range(12):
        Zones(site).put_zone(f"zone {number}", ROOMS[number::12])
    rng, first, each_day = np.random.default_rng(0), time.time() - options.days * 86_400, len(tags) * options.moves
    for day in range(options.days):  # in order of time, as a server writes them
        times = (first + 86_400 * (day + np.sort(rng.random(each_day)))).tolist()
        moves = zip(rng.choice(tags, each_day).tolist(), times, rng.choice(ROOMS, each_day).tolist(), strict=True)
        with site.database.writing() as connection:
            rows = [{"device": device, "time": moment, "room": room} for device, moment, room in moves]
            History(site).add_changes(connection, [row | {"status": "located"} for row in rows])
    headers = {"Authorization": f"Bearer {Keys(site.database).add(site.id, ['read'])[1]}"}

    server = start(stack, sys.executable, "-m", "roomprint", "serve", "--data", folder, "--port", 0)
    while not (found := re.search(rb"Serving (\S+)", server.stderr.readline() or sys.exit("No server."))):
        pass
    http = stack.enter_context(httpx.Client(base_url=found[1].decode(), headers=headers, timeout=60, trust_env=False))
    print(f"{len(tags)} tags, {options.days} days, {each_day * options.days:,} simulated stays")
    for question, (path, which) in QUESTIONS.items():
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            http.get(f"/v1/sites/ward/{path}", params={"start": first} | which).raise_for_status()
            seconds.append(time.perf_counter() - began)
        print(f"{question}: {statistics.median(seconds):.2f} s at the median, {max(seconds):.2f} at most")


if __name__ == "__main__":
    main()
