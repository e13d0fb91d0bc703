"""The running server's centre: its sites in memory, and the one way by which devices change.

Everything here belongs to the event loop's thread. The database has the truth; memory follows it through news.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.learning.sites import stored_model
from roomprint.model import Model
from roomprint.server.http.gate import Gate
from roomprint.server.live.commits import Commits
from roomprint.server.live.intake import Intake, Receipt
from roomprint.server.live.metrics import Metrics
from roomprint.server.live.news import MESSAGE, Changed, Erased, Heard, Moved, News, Sensed, Subscribers
from roomprint.server.live.receivers.resolver import Resolver
from roomprint.server.live.silence.uptime import TICK_SECONDS, Uptime
from roomprint.server.live.site import RECEIVERS
from roomprint.server.live.site import LiveSite as LiveSite
from roomprint.store import Missing, Record, Site, Store, Unavailable
from roomprint.store.access.keys import Keys
from roomprint.store.engine import peers
from roomprint.store.engine.facts import Facts
from roomprint.store.records import Sampled
from roomprint.store.site import Status
from roomprint.store.tracks import irks
from roomprint.store.tracks.devices import Devices

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Work = Callable[[sa.Connection], tuple[Result, list[News]]]

DEFAULT_RATE = 3000.0  # requests a second for each key


class Hub:
    def __init__(self, store: Store, rate: float = DEFAULT_RATE) -> None:
        self.store, self.database = store, store.database
        self.id = Facts(store.database).server_id()
        self.sites: dict[str, LiveSite] = {}
        self.by_id: dict[int, LiveSite] = {}
        self.subscribers, self.gate, self.metrics = Subscribers(), Gate(Keys(store.database), rate), Metrics()
        self.uptime = Uptime(store.database)
        self.leading = not self.database.shared
        self.closing = False
        self._troubles: dict[str, str] = {}  # by the chore that has one
        self._writer = ThreadPoolExecutor(1, "writer")  # one thread, so that news keeps the order of commits
        self._inbox: asyncio.Queue[list[News] | None] = asyncio.Queue()  # None: some may have been missed
        self._commits = Commits(self._take)
        self._refreshing, self._loading = asyncio.Lock(), asyncio.Lock()

    @property
    def trouble(self) -> str | None:
        """Why the server cannot do its work now, in words for anybody."""
        if self.uptime.failure:
            return self.uptime.failure.public
        return next(iter(self._troubles.values()), None)

    def require_storage(self) -> None:
        """For requests that are answered before what they bring is stored."""
        if failure := self.uptime.failure:
            raise Unavailable(str(failure), failure.public)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On entry every site is loaded and its kernels are ready."""
        self.loop = asyncio.get_running_loop()
        await self._catch_up()
        await self._read_devices()
        chores = (
            every(1.0, self._commits.run),
            every(1.0, self._relay),
            every(TICK_SECONDS, self.uptime.tick),
            every(1.0, self._catch_up),
            every(0.1, self._pass_on_readings),
            every(1.0, self.gate.store_use),
        )
        tasks = [asyncio.create_task(chore) for chore in chores]
        listener = self._listen() if self.database.shared else None
        try:
            yield
        finally:
            await cancel(*tasks)
            with suppress(Unavailable):
                await self.uptime.note()
            if listener:
                listener.stopping.set()
                await asyncio.to_thread(listener.join, 5)
            await asyncio.to_thread(self._writer.shutdown)

    async def submit(self, site: LiveSite, records: list[Record]) -> list[Receipt]:
        """Store and locate scans. They are on disk when this returns."""
        began = time.perf_counter()
        receipts = await self._commits.submit(site, records)
        scans = sum(not isinstance(record, Sampled) for record in records)
        self.metrics.count(site.name, scans, time.perf_counter() - began)
        return receipts

    async def write(self, work: Work[Result], urgent: bool = False) -> Result:
        """Do work on devices in a transaction, and tell every process of the news once it has committed."""
        return await self.loop.run_in_executor(self._writer, self._write, work, urgent)

    async def refresh(self) -> None:
        """Notice what has changed in sites and keys, here or in another process."""
        async with self._refreshing:
            statuses = {status.id: status for status in await asyncio.to_thread(self.store.sites)}
            for id in self.by_id.keys() - statuses.keys():
                gone = self.sites.pop(self.by_id.pop(id).name)
                for name in gone.devices:
                    self.subscribers.publish(Erased(gone.name, name))
            for id, status in statuses.items():
                if id not in self.by_id:
                    await self._add_site(status)
                site = self.by_id[id]
                if site.roster != status.roster:
                    self._inbox.put_nowait([])
                if site.status != status:
                    site.status = status
                    self.subscribers.publish(Changed(site.name))
        await self.gate.refresh()

    async def load_model(self, site: LiveSite) -> None:
        """Swap in the stored model, if it is new. Requests go on with the old one meanwhile."""
        async with self._loading:
            status = site.status
            if status.fitted == site.loaded:
                return
            try:
                site.model, site.trouble = await asyncio.to_thread(_ready_model, site.store), None
                site.fitted_on = status.fitted_on
            except Unavailable:
                raise
            except Exception as error:
                if site.trouble is None:  # as after an upgrade: the survey is all that a new model needs
                    with suppress(Unavailable):
                        await asyncio.to_thread(site.store.hurry, even_if_fresh=True)
                site.trouble = f"The stored model could not be loaded: {error}"
                log.error("Site %s: %s", site.name, site.trouble)
            site.loaded = status.fitted
            self.subscribers.publish(Changed(site.name))

    async def _add_site(self, status: Status) -> None:
        stored = Site(self.database, status.id, status.name)
        receivers = await asyncio.to_thread(RECEIVERS.get, stored)
        self.by_id[status.id] = self.sites[status.name] = LiveSite(stored, status, self.uptime, receivers.known)

    async def _catch_up(self) -> None:
        try:
            await self.refresh()
        except Unavailable:
            self._troubles["database"] = "The server cannot reach its database."
            raise
        self._troubles.pop("database", None)
        for site in list(self.sites.values()):
            await self.load_model(site)

    async def _take(self, site: LiveSite, records: list[Record]) -> list[Receipt]:
        if site.store.id not in self.by_id:
            raise Missing(f"The site {site.name!r} has been removed.")
        model, basis = site.model, site.fitted_on
        try:
            receipts = await self.write(lambda c: Intake(c, site, model, time.time(), basis).take(records))
        except Unavailable as error:
            self.uptime.fail(error)
            raise
        self.uptime.succeed()
        return receipts

    def _write(self, work: Work[Result], urgent: bool) -> Result:
        with self.database.writing(urgent) as connection:
            result, news = work(connection)
            if news and self.database.shared:
                peers.send(connection, MESSAGE.dump_json(news).decode())
        if news and not self.database.shared:
            self.loop.call_soon_threadsafe(self._inbox.put_nowait, news)
        return result

    async def _pass_on_readings(self) -> None:
        news: list[News] = [heard for site in self.sites.values() if (heard := site.receivers.take_pending())]
        if news and self.database.shared:
            await self.write(lambda _: (None, news))
        elif news:
            self._inbox.put_nowait(news)

    def _listen(self) -> peers.Listener:
        soon = self.loop.call_soon_threadsafe
        listener = peers.Listener(
            self.database,
            on_connect=partial(soon, self._inbox.put_nowait, None),
            on_message=lambda message: soon(self._inbox.put_nowait, MESSAGE.validate_json(message)),
            on_lead=lambda leading: soon(setattr, self, "leading", leading),
        )
        listener.start()
        return listener

    async def _relay(self) -> None:
        """Apply news in order. After a fault it is started again, and first reads what it may have missed."""
        try:
            while True:
                await self._apply_all(await self._inbox.get())
                self._troubles.pop("relay", None)
        except Exception:
            self._troubles["relay"] = "The server fails to pass on live updates. Its log says why."
            self._inbox.put_nowait(None)
            raise

    async def _apply_all(self, news: list[News] | None) -> None:
        """Devices are read again only between messages, so nothing newer is overwritten."""
        if news is None:
            for site in self.sites.values():
                site.roster = -1
        with suppress(Unavailable):  # the next refresh asks again
            if any(item.site not in self.sites for item in news or ()):
                await self.refresh()
            await self._read_devices()
        for item in news or ():
            if item.site in self.sites:
                self._apply(self.sites[item.site], item)

    async def _read_devices(self) -> None:
        for site in [site for site in self.sites.values() if site.roster != site.status.roster]:
            roster = site.status.roster
            stored = {device.name: device for device in await asyncio.to_thread(Devices(site.store).all)}
            if (keys := await asyncio.to_thread(irks.read, site.store)) != site.resolver.irks:
                site.resolver = Resolver(keys)
            site.roster = roster
            for name in site.devices.keys() - stored.keys():
                self._apply(site, Erased(site.name, name))
            for name, device in stored.items():
                if (old := site.devices.get(name)) != device:
                    self._apply(site, Moved(site.name, device, None, not old or old.whereabouts != device.whereabouts))

    def _apply(self, site: LiveSite, item: News) -> None:
        match item:
            case Moved():
                site.devices[item.device.name] = item.device
            case Erased() if item.device in site.devices:
                del site.devices[item.device]
            case Heard():
                site.receivers.apply(item, time.time())
                return
            case Sensed():
                site.sensors.apply(item)
                return
        self.subscribers.publish(item)


async def every(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    """Repeat a chore whatever goes wrong, and say each trouble once."""
    said = None
    while True:
        try:
            await chore()
            said = None
        except Exception as error:
            if said != (said := str(error)):
                log.error("%s", error, exc_info=not isinstance(error, RoomprintError))
        await asyncio.sleep(seconds)


async def cancel(*tasks: asyncio.Task[None]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _ready_model(site: Site) -> Model | None:
    if (model := stored_model(site)) is not None:
        model.warm_up()
    return model
