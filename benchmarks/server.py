"""Scans stored and located a second, against the same web stack asking a 100-tree forest and storing nothing.

Both servers run as processes on loopback and get the same requests, one scan each, from many devices. Then roomprint
gets half of its own rate on a fixed schedule: first undisturbed, and then while it is edited and refits without pause.
A request's delay counts from when it was due. The site is the simulated building unless a survey is given.

    python benchmarks/server.py [SURVEY] [--seconds 20] [--devices 200] [--connections 64] [--data DIR] [--database URL]
"""

import argparse
import asyncio
import gc
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from multiprocessing import get_context

import httpx
import numpy as np
import psutil

import roomprint
from roomprint.learning.sites import refit
from roomprint.server.process.running import Options, bind, configure
from roomprint.simulation import Building
from roomprint.store import Site, Store
from roomprint.store.access.keys import Keys
from roomprint.store.edits import Edits, Rename

HOST = "127.0.0.1"


def serve_forest(survey: roomprint.Scans, port: int) -> None:
    import uvicorn
    from fastapi import FastAPI, Request
    from fastapi.responses import JSONResponse
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.pipeline import make_pipeline

    forest = make_pipeline(DictVectorizer(sparse=False), RandomForestClassifier(100, random_state=0))
    forest.fit(survey.dicts(), survey.room)
    app = FastAPI()

    @app.post("/v1/sites/-/scans")
    async def locate(request: Request) -> JSONResponse:
        return JSONResponse({"room": forest.predict([(await request.json())["wifi"]])[0]})

    uvicorn.Server(configure(app, Options())).run([bind(HOST, port)])


def requests(scans: list[dict[str, float]], devices: int, key: str) -> Iterator[bytes]:
    """Each device goes through the scans from a start of its own."""
    readings = [json.dumps(scan) for scan in scans]
    for number in itertools.count():
        step, device = divmod(number, devices)
        wifi = readings[(device * 37 + step) % len(readings)]
        body = f'{{"device": "phone {device}", "time": {time.time()}, "wifi": {wifi}}}'.encode()
        head = f"POST /v1/sites/-/scans HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: Bearer {key}\r\n"
        yield f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


async def load(port: int, source: Iterator[bytes], connections: int, seconds: float, rate: float = 0) -> list[float]:
    """The delay of each request. Without a `rate`, each connection sends again as soon as it is answered."""
    began, numbers, delays = time.perf_counter(), itertools.count(), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        with closing(writer):
            while (due := began + next(numbers) / rate if rate else time.perf_counter()) < began + seconds:
                if rate:
                    await asyncio.sleep(due - time.perf_counter())
                writer.write(next(source))
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
                if not head.startswith(b"HTTP/1.1 200") or b'"room"' not in body:
                    raise SystemExit(f"A request failed: {body.decode()}")
                delays.append(time.perf_counter() - due)

    await asyncio.gather(*(connection() for _ in range(connections)))
    return delays


def saturate(name: str, pid: int, run: Callable[[float], list[float]], seconds: float) -> float:
    process = psutil.Process(pid)
    run(min(seconds, 2))
    began, used = time.perf_counter(), sum(process.cpu_times()[:2])
    count = len(run(seconds))
    rate, cpu = count / (time.perf_counter() - began), (sum(process.cpu_times()[:2]) - used) / count
    print(f"{name:10} {rate:7,.0f} scans/s  {cpu * 1e3:5.2f} ms of CPU each  {process.memory_info().rss / 1e6:4.0f} MB")
    return rate


async def while_refitting(site: Site, measuring: "asyncio.Future[list[float]]") -> tuple[list[float], int]:
    """Rename a room whenever the last refit is done, so that each model is really new."""
    room, refits = site.survey.rooms()[0].name, 0
    while not measuring.done():
        if not (await asyncio.to_thread(site.status)).stale:
            await asyncio.to_thread(Edits(site).apply, Rename(old=room, new=(room := f"{room}'")))
            await asyncio.to_thread(site.hurry)
            refits += 1
        await asyncio.sleep(0.25)
    return measuring.result(), refits - 1


def free_port() -> int:
    with bind(HOST, 0) as bound:
        return int(bound.getsockname()[1])


def wait_until_up(port: int) -> None:
    for _ in range(1200):
        try:
            httpx.get(f"http://{HOST}:{port}/ping", trust_env=False)
            return
        except httpx.TransportError:
            time.sleep(0.25)
    raise SystemExit("The server did not start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("survey", nargs="?", help="a scan table with rooms")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--devices", type=int, default=200)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--data", help="a folder on the disk to measure; a temporary one is made in it")
    parser.add_argument("--database", help="a PostgreSQL URL")
    given = parser.parse_args()

    if given.survey:
        survey = walk = roomprint.read(given.survey)
    else:
        survey, walk = Building().survey().with_columns(x=None, y=None), Building().walk(2000)
    with tempfile.TemporaryDirectory(dir=given.data) as folder, Store(folder, given.database) as store:
        site = store.add_site(f"benchmark-{time.time():.0f}")
        site.survey.extend(survey)
        refit(site)
        gc.freeze()  # or this process's own pauses would count as the server's
        source = requests(walk.dicts(), given.devices, Keys(store.database).add(site.id, ["scan", "read"])[1])

        def run(seconds: float) -> list[float]:
            return asyncio.run(load(port, source, given.connections, seconds))

        async def steady(rate: float) -> list[float]:
            return await load(port, source, 4 * given.connections, given.seconds, rate)

        async def edited(rate: float) -> tuple[list[float], int]:
            return await while_refitting(site, asyncio.ensure_future(steady(rate)))

        forest = get_context("spawn").Process(target=serve_forest, args=(survey, port := free_port()))
        forest.start()
        try:
            wait_until_up(port)
            peer = saturate("forest", forest.pid or 0, run, given.seconds)
        finally:
            forest.kill()

        place = ["--database", given.database] if given.database else ["--data", folder]
        options = [*place, "--port", str(port := free_port()), "--rate-limit", "1e6"]
        server = subprocess.Popen([sys.executable, "-m", "roomprint", "serve", *options], stderr=subprocess.DEVNULL)
        try:
            wait_until_up(port)
            rate = saturate("roomprint", server.pid, run, given.seconds)
            undisturbed = asyncio.run(steady(rate / 2))
            disturbed, refits = asyncio.run(edited(rate / 2))
        finally:
            server.terminate()
            server.wait()
            store.remove_site(site)
    print(f"ratio      {rate / peer:7.1f}")
    for when, delays in (("undisturbed", undisturbed), (f"during {refits} whole refits", disturbed)):
        median, slow, worst = np.percentile(delays, [50, 99, 100]) * 1e3
        print(f"At {rate / 2:,.0f} scans/s, {when}: ", end="")
        print(f"median {median:.1f} ms, 99th percentile {slow:.1f} ms, worst {worst:.1f} ms")
    if not refits:
        print("No refit finished, so these delays leave out the swap of models. Give it more --seconds.")


if __name__ == "__main__":
    main()
