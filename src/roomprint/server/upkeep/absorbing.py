"""When each site learns from use: often while there is something new to learn, and then ever more rarely."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from roomprint.inference.presets import preset
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.upkeep.checking import come_or_gone, misleads
from roomprint.server.upkeep.refitting import run_fitter
from roomprint.store.knowledge.survey import DAY

log = logging.getLogger(__name__)

# The pause doubles after each round. It starts at the first, and falls to the shortest when an emitter comes or goes.
SHORTEST_PAUSE, FIRST_PAUSE, LONGEST_PAUSE = 60.0, 600.0, 6 * 3600.0
REST = 10  # times as long as a round took, before the next of any site
FEWEST_SCANS = 100  # that are worth a round
WATCH_SECONDS, WATCHED_SCANS = 30.0, 600
MOST_NOTICED = 10_000
AWAITED_SECONDS = DAY  # for which a receiver that is down holds learning up

News = tuple[str, str]  # the kind of a finding, and an emitter


@dataclass
class Pace:
    """Of one site. Times are monotonic."""

    last: float  # the last round
    watched: float
    pause: float = FIRST_PAUSE
    scans: int = 0  # that its devices had sent by the last round
    noticed: set[News] = field(default_factory=set)  # each hurries it only once, since some emitters flap

    def notice(self, news: set[News]) -> None:
        if len(self.noticed) < MOST_NOTICED and not news <= self.noticed:
            self.pause, self.noticed = SHORTEST_PAUSE, self.noticed | news

    def due(self, now: float, scan_days: float) -> bool:
        return now - self.last >= min(self.pause, scan_days * DAY / 2)

    def learned(self, now: float, scans: int) -> None:
        self.last, self.scans, self.pause = now, scans, min(2 * self.pause, LONGEST_PAUSE)


def _awaits_receiver(site: LiveSite, now: float) -> bool:
    """Whether one of the model's receivers is down and may yet come back, with no stranger there to succeed it.

    A round would drop it, and learn the devices in its room as the neighbour's.
    """
    used = site.model.emitters if site.model else ()
    receivers = site.receivers.known.values()
    missed = any(r.name in used and r.is_down(now) and now - (r.seen or 0.0) < AWAITED_SECONDS for r in receivers)
    return missed and all(r.name in used for r in receivers if r.listening(now))


class Absorber:
    """One round at a time, in a process of its own at the lowest priority. A lesson or an edit goes first."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._paces: dict[int, Pace] = {}

    async def absorb_due(self) -> None:
        for id, site in list(self._hub.by_id.items()):
            now, settings = time.monotonic(), site.status.settings
            scans = sum(device.scans for device in site.devices.values())
            pace = self._paces.setdefault(id, Pace(now, now))
            learning = settings.learn_from_use and preset(settings.method).adapts and site.model
            if not learning or abs(scans - pace.scans) < FEWEST_SCANS:
                continue
            if now - pace.watched >= WATCH_SECONDS:
                pace.watched = now
                pace.notice(await asyncio.to_thread(come_or_gone, site, WATCHED_SCANS))
            if site.status.stale or _awaits_receiver(site, time.time()):
                continue
            if pace.due(now, settings.scan_days) and await self._round(site):
                pace.learned(time.monotonic(), scans)
                await asyncio.sleep(REST * (time.monotonic() - now))

    async def _round(self, site: LiveSite) -> bool:
        """False if it was given up, since the site changed."""
        hub, version = self._hub, site.status.version
        if await asyncio.to_thread(misleads, site):  # its rooms would be learned as each other, and the move hidden
            return True
        running = asyncio.create_task(run_fitter(hub, site, from_use=True))
        try:
            while not running.done():
                if site.status.version != version or not site.status.settings.learn_from_use:
                    return False
                await asyncio.wait([running], timeout=0.2)
        finally:
            running.cancel()
        code, said = running.result()
        if code:
            log.error("Site %s could not learn from use, and keeps its model: %s", site.name, said or "it was killed")
        await hub.refresh()
        await hub.load_model(site)
        return True
