"""A large site on one core, with events and a webhook: `python benchmarks/gateways.py`.

Starts `roomprint serve`, pinned to one core where the system allows it. Simulated Ruuvi gateways then post the tags
that they hear, each at its own moment of the period, and a receiver on loopback takes every event.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from receivers import start

from roomprint.learning.sites import refit
from roomprint.simulation import Building
from roomprint.store import Store
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.events import EventLog, Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Limit, Zones
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.enrolment import enrol

PERIOD = 5.0
ADVERTISEMENT = "0201061BFF990405" + "00" * 12 + "AF16" + "00" * 9  # Ruuvi's format 5, with a battery of 3 V


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    arrivals: list[tuple[float, dict]] = []  # noqa: RUF012

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["content-length"])))["data"]
        self.arrivals.append((time.time(), event))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, default=2000)
    parser.add_argument("--gateways", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--stay", type=float, default=300, help="seconds that a tag stays in a room, on average")
    options = parser.parse_args()
    with ExitStack() as stack:
        measure(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), options)


def measure(stack: ExitStack, folder: Path, options: argparse.Namespace) -> None:
    building = Building(rooms=max(options.gateways * 3 // 4, 3), emitters=options.gateways, floors=3)
    tags = [(0xC0 << 40 | number).to_bytes(6).hex(":") for number in range(options.tags)]
    walks = [building.walk(options.rounds, interval=PERIOD, stay=options.stay, seed=seed) for seed in range(len(tags))]
    rounds, readings = reports(building, dict(zip(tags, (walk.dicts() for walk in walks), strict=True)), options.rounds)

    receiver = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    site = stack.enter_context(Store(folder)).add_site("ward")
    site.survey.extend(building.survey())
    site.set_layout(building.layout)
    refit(site)
    enrol(site, {tag: {"enrolled": True, "group": f"group {number % 10}"} for number, tag in enumerate(tags)})
    for number in range(10):
        Zones(site).put_zone(f"zone {number}", list(building.rooms[number * len(building.rooms) // 10 :][:15]))
        Zones(site).put_limit(f"limit {number}", Limit(zone=f"zone {number}", group="group 0", seconds=20))
    hook = Webhooks(site).add(f"http://127.0.0.1:{receiver.server_port}/", Selection())
    headers = {"Authorization": f"Bearer {Keys(site.database).add(site.id, ['scan'])[1]}"}

    server = start(stack, sys.executable, "-m", "roomprint", "serve", "--data", folder, "--port", 0)
    if hasattr(server, "cpu_affinity"):
        server.cpu_affinity(server.cpu_affinity()[-1:])
    while not (found := re.search(rb"Serving http://(\S+)", server.stderr.readline() or sys.exit("No server."))):
        pass
    gateways = HTTPConnection(found[1].decode())

    began, used, replies = time.monotonic(), [], []
    for turn, bodies in enumerate(rounds):
        used.append((time.time(), sum(server.cpu_times()[:2])))
        for number, body in enumerate(bodies):
            time.sleep(max(0, began + PERIOD * (turn + number / len(bodies)) - time.monotonic()))
            sent = time.monotonic()
            gateways.request("POST", "/v1/sites/ward/sources/ruuvi", body, headers)
            assert gateways.getresponse().read() == b"{}"
            replies.append(time.monotonic() - sent)
    seconds, settled = time.monotonic() - began, used[len(used) // 2]  # at first, every tag enters a room at once
    share = (sum(server.cpu_times()[:2]) - settled[1]) / (time.time() - settled[0])
    time.sleep(PERIOD + 2)

    devices, log = {device.name: device for device in Devices(site).all()}, EventLog(site)
    right = sum(devices[tag].whereabouts.room == walk.room[-1] for tag, walk in zip(tags, walks, strict=True))
    delays = [arrived - event["time"] for arrived, event in Receiver.arrivals if event["time"] > settled[0]] or [0]
    print(f"{len(tags)} simulated tags, {options.gateways} gateways, {readings / seconds:.0f} readings a second")
    print(f"server, second half: {share:.0%} of its core, {server.memory_info().rss / 1e6:.0f} MB")
    print(
        f"reply to a gateway: {statistics.median(replies) * 1e3:.1f} ms at the median, {max(replies) * 1e3:.0f} at most"
    )
    print(f"scans built for a tag: {statistics.median(d.scans for d in devices.values()):g}, of {options.rounds}")
    print(f"in the right room a window after the last reading: {right / len(tags):.0%}")
    print(f"events: {log.last()}, of which {log.count(Selection(), Webhooks(site).get(hook.id).cursor)} are waiting")
    print(f"scan to receiver, second half: {statistics.median(delays):.1f} s at the median, {max(delays):.1f} at most")


def reports(building: Building, scans: dict[str, list[dict]], rounds: int) -> tuple[list[list[bytes]], int]:
    """Each gateway's body for each round, and how many readings they hold."""
    bodies, readings = [], 0
    for turn in range(rounds):
        heard: dict[str, dict] = {gateway: {} for gateway in building.emitters}
        for tag, own in scans.items():
            readings += len(own[turn])
            for gateway, level in own[turn].items():
                heard[gateway][tag.upper()] = {"rssi": round(level), "timestamp": "1700000000", "data": ADVERTISEMENT}
        bodies.append([json.dumps({"data": {"gw_mac": mac, "tags": tags}}).encode() for mac, tags in heard.items()])
    return bodies, readings


if __name__ == "__main__":
    main()
