"""The events that outages cause while tags lie still: `python benchmarks/outages.py`. It takes about twelve minutes.

Simulated Ruuvi gateways post to `roomprint serve`, each at its own moment of the period. In turn the model is
refitted, the server is killed, all gateways stop, and one gateway dies. No tag moves, so every `leave` is false.
"""

import argparse
import socket
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
from gateways import PERIOD, reports
from receivers import start

from roomprint.learning.sites import refit
from roomprint.simulation import Building
from roomprint.store import Store
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.events import EventLog, Selection
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.enrolment import enrol

ROUNDS = 120


class Ward:
    def __init__(self, stack: ExitStack, tags: int, gateways: int) -> None:
        self._stack = stack
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        building = Building(rooms=gateways, emitters=gateways)
        names = [(0xC0 << 40 | number).to_bytes(6).hex(":") for number in range(tags)]
        poses = [next(building.stroll(seed=seed)) for seed in range(tags)]
        rests = [building.scan(*np.tile(pose, (ROUNDS, 1)).T, seed=seed) for seed, pose in enumerate(poses)]
        rounds, _ = reports(building, {name: rest.dicts() for name, rest in zip(names, rests, strict=True)}, ROUNDS)
        self._rounds = iter(rounds)
        self._rooms = {name: rest.room[0] for name, rest in zip(names, rests, strict=True)}

        site = stack.enter_context(Store(self._folder)).add_site("ward")
        site.survey.extend(building.survey())
        site.set_layout(building.layout)
        refit(site)
        enrol(site, {name: {"enrolled": True} for name in names})
        self._site = site
        self._log = EventLog(site)
        self._cursor = 0
        self._devices = Devices(site)
        self._scans = 0
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        headers = {"Authorization": f"Bearer {Keys(site.database).add(site.id, ['scan'])[1]}"}
        address = f"http://127.0.0.1:{self._port}"
        self._http = stack.enter_context(httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False))

    def serve(self) -> None:
        command = sys.executable, "-m", "roomprint", "serve", "--data", self._folder, "--port", self._port
        self.server = start(self._stack, *command)
        while b"Serving" not in (self.server.stderr.readline() or sys.exit("No server.")):
            pass

    def post(self, seconds: float, dead: Collection[int] = ()) -> None:
        began = time.monotonic()
        for turn in range(round(seconds / PERIOD)):
            bodies = next(self._rounds)
            for number, body in enumerate(bodies):
                time.sleep(max(0, began + PERIOD * (turn + number / len(bodies)) - time.monotonic()))
                if number not in dead:
                    self._http.post("/v1/sites/ward/sources/ruuvi", content=body).raise_for_status()

    def refit(self) -> None:
        self._site.hurry(even_if_fresh=True)
        while self._site.status().stale:
            self.post(PERIOD)

    def tell(self, phase: str) -> None:
        page = self._log.read(Selection(), self._cursor, 100_000)
        self._cursor = page.cursor
        wrong = sum(event.type == "enter" and event.room != self._rooms[event.device] for event in page.events)
        types = Counter(event.type for event in page.events)
        scans = sum(device.scans for device in self._devices.all()) - self._scans
        self._scans += scans
        print(f"{phase}: {scans} scans; {dict(types) or 'no events'}; {wrong} into a wrong room", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, default=300)
    parser.add_argument("--gateways", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=130, help="of each phase, at most 170")
    options = parser.parse_args()
    with ExitStack() as stack:
        ward = Ward(stack, options.tags, options.gateways)
        ward.serve()
        ward.post(10)
        ward.tell("the first 10 s")
        ward.post(options.seconds)
        ward.tell("no outage")

        ward.refit()
        ward.post(20)
        ward.tell("a refit, and the 20 s after")

        ward.server.kill()
        time.sleep(options.seconds)
        ward.serve()
        ward.post(20)
        ward.tell("the server killed, and the 20 s after")

        time.sleep(options.seconds)
        ward.post(20)
        ward.tell("all gateways stopped, and the 20 s after")

        ward.post(options.seconds, dead=[options.gateways // 2])
        ward.tell("one gateway dead")


if __name__ == "__main__":
    main()
