"""Whether one core follows many walking phones, each of which pushes its raw samples once a second.

The server is a process that is bound to one core, where the system allows that. Its site is the simulated building,
surveyed by walking. The simulated phones post as Sensor Logger does: four sensors at the given rate, the barometer, and
a Wi-Fi scan every two seconds. A push's delay counts from when it was due.

    python benchmarks/phones.py [--phones 200] [--rate 50] [--seconds 60] [--data DIR]
"""

import argparse
import asyncio
import gc
import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import numpy as np
import psutil
from server import HOST, free_port, wait_until_up

from roomprint import Scans
from roomprint.arrays import Floats
from roomprint.core.pedometer import Pedometer
from roomprint.learning.sites import refit
from roomprint.simulation import Building
from roomprint.simulation.phone import sensed_walk
from roomprint.simulation.pushes import pushes
from roomprint.store import Site, Store
from roomprint.store.access.keys import Keys
from roomprint.store.knowledge.walks import Tap, Walk, Walks
from roomprint.store.tracks.history import History

BUILDING = Building()
SURVEYS, SURVEY_SECONDS = 4, 400
ROUTES = 10  # that the phones share
WARMING = 10  # seconds at the start, which are not measured
STAY = 1.0  # seconds in each room, so that the phones nearly always walk


def survey_by_walking(site: Site) -> None:
    site.set_layout(BUILDING.layout)
    for seed in range(SURVEYS):
        scans, samples = sensed_walk(BUILDING, SURVEY_SECONDS, stay=STAY, seed=seed)
        site.survey.add(session := site.survey.start(scans.device[0]), scans)
        taps = [Tap(time=at, x=x, y=y) for at, x, y in zip(scans.time, scans.x, scans.y, strict=True)]
        with site.database.writing() as connection:
            Walks(site).add(connection, session, Walk(taps, Pedometer().count(samples)[1]))


async def walk(port: int, key: str, name: str, bodies: list[bytes], first_due: float) -> list[float]:
    """The delay of each push."""
    head = f"POST /v1/sites/-/sources/sensorlogger?device={name}&key={key} HTTP/1.1\r\nHost: {HOST}\r\n"
    await asyncio.sleep(first_due - time.time())
    reader, writer = await asyncio.open_connection(HOST, port)
    delays = []
    with closing(writer):
        for second, body in enumerate(bodies):
            await asyncio.sleep(first_due + second - time.time())
            writer.write(f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
            status = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(status.partition(b"content-length: ")[2].partition(b"\r")[0]))
            if not status.startswith(b"HTTP/1.1 200"):
                raise SystemExit(f"A push failed: {reply.decode()}")
            delays.append(time.time() - first_due - second)
    return delays


async def load(
    server: psutil.Process, port: int, key: str, bodies: list[list[bytes]], phones: int, start: float
) -> tuple[Floats, float]:
    """The delays, and the server's seconds of CPU for each push, after the warming."""
    due = start + 1 + np.arange(phones)[:, None] / phones + np.arange(len(bodies[0]))
    walking = asyncio.gather(*(walk(port, key, f"phone-{n}", bodies[n % ROUTES], due[n, 0]) for n in range(phones)))
    await asyncio.sleep(due[0, WARMING] - time.time())
    began, used = time.time(), sum(server.cpu_times()[:2])
    delays = np.array(await walking)
    return delays[:, WARMING:], (sum(server.cpu_times()[:2]) - used) / np.count_nonzero(due + delays > began)


def mean_error(site: Site, name: str, truth: Scans) -> float:
    with site.database.reading() as connection:
        stored = History(site).newest(connection, name, len(truth))
    x, y = np.array([(scan.fix.x, scan.fix.y) for scan in reversed(stored)], float).T
    return float(np.nanmean(np.hypot(x - truth.x, y - truth.y)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--phones", type=int, default=200)
    parser.add_argument("--rate", type=float, default=50, help="samples a second")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--data", help="a folder on the disk to measure; a temporary one is made in it")
    given = parser.parse_args()

    seconds = WARMING + given.seconds
    routes = [sensed_walk(BUILDING, seconds, stay=STAY, seed=SURVEYS + n, rate=given.rate) for n in range(ROUTES)]
    with tempfile.TemporaryDirectory(dir=given.data) as folder, Store(folder) as store:
        survey_by_walking(site := store.add_site("benchmark"))
        model, key = refit(site), Keys(store.database).add(site.id, ["scan"])[1]
        command = [sys.executable, "-m", "roomprint", "serve", "--data", folder, "--port", str(port := free_port())]
        server = psutil.Popen(command, stderr=subprocess.DEVNULL)
        try:
            if hasattr(server, "cpu_affinity"):
                server.cpu_affinity(server.cpu_affinity()[-1:])
            wait_until_up(port)
            start = time.time() + seconds / 5  # which leaves time to write the pushes
            bodies = [[json.dumps(push).encode() for push in pushes(*route, start)] for route in routes]
            gc.freeze()  # or this process's own pauses would count as the server's
            delays, cpu = asyncio.run(load(server, port, key, bodies, given.phones, start))
            memory = server.memory_info().rss
        finally:
            server.terminate()
            server.wait()
        followed = np.mean([mean_error(site, f"phone-{n}", routes[n % ROUTES][0]) for n in range(given.phones)])

    tracks = [(model.track(scans.unlabelled(), live=True), scans) for scans, _ in routes[: given.phones]]
    stepless = np.mean([np.nanmean(np.hypot(fixes.x - scans.x, fixes.y - scans.y)) for fixes, scans in tracks])
    median, slow, worst = np.percentile(delays, [50, 99, 100]) * 1e3
    print(f"{given.phones} phones at {given.rate:g} Hz, in pushes of {len(bodies[0][0]) / 1e3:.0f} kB")
    print(f"server  {cpu * 1e3:.1f} ms of CPU a push, or {cpu * given.phones:.0%} of a core, in {memory / 1e6:.0f} MB")
    print(f"delay   median {median:.0f} ms, 99th percentile {slow:.0f} ms, worst {worst:.0f} ms")
    print(f"error   {followed:.2f} m, against {stepless:.2f} m without steps")


if __name__ == "__main__":
    main()
