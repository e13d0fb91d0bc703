"""Real servers on loopback: in a thread, or as a process that can be killed."""

import asyncio
import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import psycopg
import pytest

from roomprint.core.scans import Scans
from roomprint.learning.sites import refit
from roomprint.server.live import control, presence
from roomprint.server.process.running import Options, Server
from roomprint.server.upkeep.refitting import Refitter
from roomprint.store import Label, Record, Store
from roomprint.store.access.keys import Keys
from roomprint.store.directory import Names
from roomprint.store.engine import schema
from roomprint.store.knowledge import survey
from roomprint.store.tracks.devices import Devices

ROOMS = ("kitchen", "hall", "study")
EMITTERS = [f"aa:bb:cc:00:00:{number:02x}" for number in range(9)]
_numbers = itertools.count()


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


class Flat:
    """Three simulated rooms in a row, with three emitters in each."""

    rooms, emitters = ROOMS, EMITTERS

    def __init__(self, seed=0):
        self._rng = np.random.default_rng(seed)

    def scan(self, room):
        levels = -45 - 18 * abs(np.arange(9) // 3 - ROOMS.index(room)) + self._rng.normal(0, 2.5, 9)
        return dict(zip(EMITTERS, levels.round().tolist(), strict=True))

    def survey(self):
        visits = [(room, visit) for visit in range(2) for room in ROOMS for _ in range(12)]
        return Scans.from_dicts(
            [self.scan(room) for room, _ in visits],
            room=[room for room, _ in visits],
            session=[f"{room} {visit}" for room, visit in visits],
            device="surveyor",
            time=1.7e9 + 5 * np.arange(len(visits)),
        )


class Client:
    """One site of a server. Paths are relative to the site unless they start with a slash."""

    def __init__(self, http, store, keys):
        self.http, self.store, self.keys, self.name = http, store, keys, store.name

    def request(self, method, path, key="admin", **options):
        secret = self.keys.get(f"{key}_key", key)
        url = path if path.startswith("/") else f"/v1/sites/{self.name}/{path}".rstrip("/")
        return self.http.request(method, url, headers={"Authorization": f"Bearer {secret}"} if key else {}, **options)

    def call(self, method, path, body=None, key="admin", **params):
        """The JSON of a request that must succeed."""
        reply = self.request(method, path, key, json=body, params=params)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def get(self, path, key="admin", **params):
        return self.call("GET", path, None, key, **params)

    def send(self, wifi, device="phone", key="admin", **fields):
        return self.call("POST", "scans", {"device": device, "wifi": wifi, **fields}, key)

    def device(self, name="phone"):
        return self.get("device", name=name)

    def new_key(self, *rights, **fields):
        return self.call("POST", "keys", {"rights": rights, **fields})["secret"]

    @contextmanager
    def stream(self, key="read"):
        headers = {"Authorization": f"Bearer {self.keys.get(f'{key}_key', key)}"}
        with self.http.stream("GET", f"/v1/sites/{self.name}/stream", headers=headers) as reply:
            assert reply.status_code == 200
            yield (json.loads(line.removeprefix("data: ")) for line in reply.iter_lines() if line)


class Threaded:
    """A server in a thread of this process."""

    def __init__(self, store, fitted, **options):
        self.store, self._fitted = store, fitted
        self.server = Server(store, Options(**{"port": 0} | options))
        self.url, self.hub = self.server.url, self.server.hub
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        started = threading.Event()
        self.server.on_start = started.set
        self._thread = threading.Thread(target=self.server.run, daemon=True)
        self._thread.start()
        wait_for(lambda: started.is_set() or not self._thread.is_alive())
        assert started.is_set()

    def add_site(self, name=None, learned=False):
        """A site with its keys; if `learned`, with the survey and the model of the `flat`."""
        site = self.store.add_site(name or f"home{next(_numbers)}")
        client = Client(self.http, site, Keys(self.store.database).add_usual(site.id))
        if learned:
            self._fitted(site)
        client.get("model")
        return client

    def owner_key(self):
        token = Keys(self.store.database).invite(self.url).partition("=")[2]
        return self.http.post("/v1/sign-in", headers={"Authorization": f"Bearer {token}"}).json()["key"]

    def run(self, coroutine):
        """Run a coroutine in the server's event loop."""
        return asyncio.run_coroutine_threadsafe(coroutine, self.hub.loop).result(60)

    def tick(self, client):
        """Do for a site what the timers would."""
        self.run(self.hub.refresh())
        self.run(control.expire(self.hub, self.hub.sites[client.name]))
        self.run(control.drop_lost_rooms(self.hub, self.hub.sites[client.name]))

    def stop(self):
        self.http.close()
        self.server.should_exit = True
        self._thread.join(30)
        assert not self._thread.is_alive()


class Process:
    """`roomprint serve` as a process."""

    def __init__(self, log, *arguments):
        self.log = log
        with log.open("wb") as file:
            command = [sys.executable, "-m", "roomprint", "serve", "--port", "0", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=file, stderr=file)

    def ready(self):
        wait_for(lambda: "Serving" in self.log.read_text() or self.process.poll() is not None, 180)
        assert self.process.poll() is None, self.log.read_text()
        self.url = re.search(r"Serving (\S+)", self.log.read_text())[1]
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def client(self, site, keys):
        return Client(self.http, site, keys)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(name="wait_for", scope="session")
def wait_for_fixture():
    return wait_for


@pytest.fixture
def clock(monkeypatch):
    """The wall clock of this process, which stands still until a test changes its `now`."""
    frozen = SimpleNamespace(now=float(round(time.time())))
    monkeypatch.setattr(time, "time", lambda: frozen.now)
    monkeypatch.setattr(presence, "BOOT_SECONDS", 0)
    return frozen


@pytest.fixture
def no_refits(monkeypatch):
    """Servers that start after this keep their models."""
    monkeypatch.setattr(Refitter, "refit_due", lambda _: asyncio.sleep(0))


@pytest.fixture
def flat():
    return Flat(seed=1)


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """Gives a site the flat's survey and its model, which is fitted once for all tests."""
    stored = []

    def give(site):
        if not stored:
            with Store(tmp_path_factory.mktemp("fitted")) as store:
                (first := store.add_site("first")).survey.extend(Flat().survey())
                stored.append(refit(first))
        site.survey.extend(Flat().survey())
        site.set_model(site.status().basis, stored[0].id, stored[0].to_bytes())

    return give


@pytest.fixture
def start_server(tmp_path, fitted):
    """Starts a server of this test's own, by default on the folder `tmp_path / "data"`. Takes `Options`' fields."""
    with ExitStack() as stack:

        def start(store=None, **options):
            running = Threaded(store or stack.enter_context(Store(tmp_path / "data")), fitted, **options)
            stack.callback(running.stop)
            return running

        yield start


@pytest.fixture
def spawn(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            process = Process(tmp_path / f"serve{next(_numbers)}.log", *arguments)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture(scope="module")
def server(tmp_path_factory, fitted):
    """A server that a module's tests share, each with sites of its own. The variable runs them on PostgreSQL."""
    with Store(tmp_path_factory.mktemp("data"), os.getenv("ROOMPRINT_TEST_DATABASE")) as store:
        running = Threaded(store, fitted)
        yield running
        running.stop()


@pytest.fixture
def empty(server):
    client = server.add_site()
    yield client
    server.store.remove_site(client.store)  # which also spares the refit that the test has made due


@pytest.fixture
def home(server):
    """A site that has learned the flat."""
    client = server.add_site(learned=True)
    yield client
    server.store.remove_site(client.store)


@pytest.fixture
def twins(server, home, flat):
    """The flat as 0.1.0 could have stored it, with a second kitchen and a second phone."""
    home.send(flat.scan("hall"), "phone", time=time.time() - 200)
    home.send(flat.scan("study"), "other", room="study")
    server.tick(home)
    with home.store.database.writing() as connection:
        for table in (schema.survey, schema.sessions):
            connection.execute(table.update().filter_by(site=home.store.id, device="other").values(device="Phone"))
        state = connection.scalar(
            schema.devices.select()
            .with_only_columns(schema.devices.c.state)
            .filter_by(site=home.store.id, name="other")
        )
        renamed = {"name": "Phone", "state": json.dumps(json.loads(state) | {"name": "Phone"})}
        connection.execute(schema.devices.update().filter_by(site=home.store.id, name="other").values(renamed))
        row = survey.row(
            home.store.survey.open_session(connection, ""), Record("", 1.0, {"wifi": {"a": -50.0}}, Label("Kitchen"))
        )
        room = Names(connection, home.store.id).room_id("Kitchen")
        connection.execute(schema.survey.insert(), row | {"site": home.store.id, "room": room})
        Devices(home.store).announce(connection)
    with home.stream() as updates:
        next(update for update in updates if "Phone" in [device["name"] for device in update["devices"]])
    return home


class Postgres:
    def __init__(self, control, folder):
        self._control, self._folder, self._numbers = control, folder, itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.control("init", "-o", "--auth=trust --username=owner --encoding=UTF8 --no-locale --no-sync")
        self.start()

    def control(self, *arguments):
        command = [self._control, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.control("start", "-l", "log", "-o", f"-p {self._port} -h 127.0.0.1 -k {self._folder}")

    def new_database(self):
        server, name = f"postgresql://owner@127.0.0.1:{self._port}", f"test{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres(program):
    control = program("pg_ctl", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    with tempfile.TemporaryDirectory() as folder:
        yield (running := Postgres(control, folder))
        running.control("stop", "-m", "immediate")


class Load:
    """A few scanners that send for at most a minute, and note which scans were acknowledged."""

    def __init__(self, urls, key, scanners=4):
        self.acknowledged, self.statuses, self._stop = set(), set(), threading.Event()
        self._threads = [threading.Thread(target=self._send, args=(urls, key, n)) for n in range(scanners)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, count):
        goal = len(self.acknowledged) + count
        wait_for(lambda: len(self.acknowledged) >= goal)

    def lost(self, site):
        with site.database.reading() as connection:
            stored = connection.execute(schema.named(schema.scans).select())
            return self.acknowledged - {(row.device, row.time) for row in stored}

    def _send(self, urls, key, number):
        flat, deadline = Flat(number), time.monotonic() + 60
        with httpx.Client(headers={"Authorization": f"Bearer {key}"}, timeout=30, trust_env=False) as http:
            for count in range(20_000):
                if self._stop.is_set() or time.monotonic() > deadline:
                    return
                scan = {"device": f"tag{count % 3}", "time": time.time(), "wifi": flat.scan("hall")}
                try:
                    status = http.post(f"{urls[(number + count) % len(urls)]}/v1/sites/-/scans", json=scan).status_code
                except httpx.TransportError:
                    status = None
                self.statuses.add(status)
                if status == 200:
                    self.acknowledged.add((scan["device"], scan["time"]))
                else:
                    self._stop.wait(0.02)


@pytest.fixture
def load():
    return Load


@pytest.fixture
def pair(postgres, start_server, wait_for):
    """The leading server, and clients of one site on it and on the other."""
    url = postgres.new_database()
    with ExitStack() as stack:
        leader = start_server(stack.enter_context(Store(url=url)))
        wait_for(lambda: leader.hub.leading)
        other = start_server(stack.enter_context(Store(url=url)))
        first = leader.add_site(learned=True)
        second = type(first)(other.http, first.store, first.keys)
        second.get("model")
        assert not other.hub.leading
        yield leader, first, second
