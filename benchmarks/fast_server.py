"""The real server on a simulated clock.

Its API, store, intake and duties are those of `roomprint serve`. Requests reach it without a socket, each duty has one
turn a tick, and fits run in this process while the clock stands still.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from unittest.mock import patch

import httpx

from roomprint.learning.sites import learn_from_use, refit
from roomprint.server.http.app import create_app
from roomprint.server.live.hub import Hub, LiveSite, cancel
from roomprint.server.live.leading import duties
from roomprint.server.live.silence import uptime
from roomprint.server.mqtt.choice import BrokerChoice
from roomprint.server.upkeep import absorbing, refitting
from roomprint.simulation.homes import START
from roomprint.store import Store
from roomprint.store.access.keys import Keys

TICK = 5.0  # seconds


class Clock:
    now = START

    def time(self) -> float:
        return self.now

    monotonic = time


class _AtOnce(ThreadPoolExecutor):
    """Without threads, a seed decides everything."""

    def submit(self, work: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        future = Future[Any]()
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


class _SteppedHub(Hub):
    """It does its own chores when asked."""

    def start(self, loop: asyncio.AbstractEventLoop) -> asyncio.Task[None]:
        self.loop, self._writer = loop, _AtOnce()
        return loop.create_task(self._commits.run())

    async def step(self) -> None:
        await self.uptime.tick()
        await self._catch_up()
        await self._pass_on_readings()
        await self.relay()

    async def relay(self) -> None:
        await asyncio.sleep(0)
        while not self._inbox.empty():
            await self._apply_all(self._inbox.get_nowait())


class FastServer:
    def __init__(self, store: Store, clock: Clock, loop: asyncio.AbstractEventLoop) -> None:
        self.store, self.clock, self.hub = store, clock, _SteppedHub(store)
        self._run, self._keys = loop.run_until_complete, dict[str, str]()
        self._duties = duties(self.hub)
        self._due = [0.0] * len(self._duties)
        self._committing = self.hub.start(loop)
        app = create_app(self.hub, BrokerChoice(self.hub, None, [], None), [])
        self._http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

    def add_site(self, name: str) -> None:
        self._keys[name] = Keys(self.store.database).add_usual(self.store.add_site(name).id)["admin_key"]
        self._run(self.hub.refresh())

    def call(self, site: str, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """The JSON of a request that must succeed."""
        url, headers = f"/v1/sites/{site}/{path}", {"Authorization": f"Bearer {self._keys[site]}"}
        reply = self._run(self._http.request(method, url, json=body, params=params, headers=headers))
        if not reply.is_success:
            raise RuntimeError(f"{method} {url}: {reply.text}")
        return reply.json() if reply.content else None

    def tick(self) -> None:
        """Do all that is due, and let TICK seconds pass."""
        self._run(self._turn())
        self.clock.now += TICK

    def close(self) -> None:
        self._run(cancel(self._committing))

    async def _turn(self) -> None:
        await self.hub.step()
        for number, (seconds, duty) in enumerate(self._duties):
            if self.clock.now >= self._due[number]:
                self._due[number] = self.clock.now + seconds
                await duty()
                await self.hub.relay()


async def _fit_here(hub: Hub, site: LiveSite, from_use: bool = False) -> tuple[int, str]:
    (learn_from_use if from_use else refit)(site.store)
    return 0, ""


@contextmanager
def fast_server() -> Iterator[FastServer]:
    clock = Clock()
    replaced = [(time, "time", clock.time), (uptime, "monotonic", clock.monotonic)]
    for module in (absorbing, refitting):
        replaced += [(module, "time", clock), (module, "run_fitter", _fit_here)]
    with ExitStack() as stack:
        for module, name, value in replaced:
            stack.enter_context(patch.object(module, name, value))
        store = stack.enter_context(Store(stack.enter_context(tempfile.TemporaryDirectory())))
        loop = stack.enter_context(closing(asyncio.new_event_loop()))
        loop.set_default_executor(_AtOnce())
        yield stack.enter_context(closing(FastServer(store, clock, loop)))
