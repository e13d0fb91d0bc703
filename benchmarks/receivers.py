"""Whether the server keeps up with ESPresense nodes, and at what cost: `python benchmarks/receivers.py`.

Starts Mosquitto and `roomprint serve` on loopback. Simulated nodes then report every tag that they hear every 5 s.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from roomprint.learning.sites import refit
from roomprint.simulation import Building
from roomprint.store import Store
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.enrolment import enrol

PERIOD = 5.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tags", type=int, default=300)
    parser.add_argument("--receivers", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    with ExitStack() as stack:
        measure(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), options)


def measure(stack: ExitStack, folder: Path, options: argparse.Namespace) -> None:
    building, tags = Building(emitters=options.receivers), [f"tag-{number}" for number in range(options.tags)]
    site = stack.enter_context(Store(folder)).add_site("ward")
    site.configure(method=options.method)
    site.survey.extend(building.survey())
    refit(site)
    enrol(site, {tag: {"enrolled": True} for tag in tags})
    walks = [building.walk(options.rounds, interval=PERIOD, stay=60, seed=seed) for seed in range(len(tags))]
    scans = [walk.dicts() for walk in walks]

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or sys.exit("Install Mosquitto.")
    start(stack, mosquitto, "-p", port)
    serve = "serve", "--data", folder, "--port", 0, "--mqtt", f"mqtt://127.0.0.1:{port}"
    server = start(stack, sys.executable, "-m", "roomprint", *serve)
    while b"Connected to the MQTT" not in (server.stderr.readline() or sys.exit("The server did not start.")):
        pass
    nodes = Client(CallbackAPIVersion.VERSION2)
    nodes.connect("127.0.0.1", port)
    nodes.loop_start()
    stack.callback(nodes.disconnect)

    began, used, sent = time.monotonic(), sum(server.cpu_times()[:2]), 0
    for turn in range(options.rounds):
        for number, tag in enumerate(tags):
            time.sleep(max(0, began + PERIOD * (turn + number / len(tags)) - time.monotonic()))
            for node, level in scans[number][turn].items():
                report = {"mac": "c4aabbccddee", "id": tag, "rssi@1m": -65, "rssi": level, "rxAdj": 0, "int": 300}
                nodes.publish(f"espresense/devices/{tag}/{node}", json.dumps(report))
                sent += 1
    seconds, used = time.monotonic() - began, sum(server.cpu_times()[:2]) - used
    time.sleep(PERIOD + 1)
    found = {device.name: device for device in Devices(site).all()}
    right = sum(bool(a := found[tag].fix) and a.room == w.room[-1] for tag, w in zip(tags, walks, strict=True))
    print(f"{len(tags)} simulated tags, {options.receivers} receivers, {sent / seconds:.0f} readings a second")
    print(f"server: {used / seconds:.0%} of a core, {server.memory_info().rss / 1e6:.0f} MB")
    print(f"scans built for each tag: {min(device.scans for device in found.values())} or more, of {options.rounds}")
    print(f"in the right room a window after the last reading: {right / len(tags):.0%}")


def start(stack: ExitStack, *command: object) -> psutil.Popen:
    process = stack.enter_context(psutil.Popen([str(word) for word in command], stderr=subprocess.PIPE))
    stack.callback(process.terminate)
    return process


if __name__ == "__main__":
    main()
