"""What only one of the processes does: refits, timers, clearing out and MQTT."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from roomprint.server.live import control
from roomprint.server.live.alerts.batteries import store_batteries
from roomprint.server.live.alerts.counts import Counting
from roomprint.server.live.alerts.watching import ReceiverWatch
from roomprint.server.live.commits import GROUP
from roomprint.server.live.hub import Hub, cancel, every
from roomprint.server.live.site import LiveSite
from roomprint.server.upkeep.absorbing import Absorber
from roomprint.server.upkeep.placing import Placer
from roomprint.server.upkeep.refitting import Refitter
from roomprint.store import Record, Unavailable
from roomprint.store.edits import Edits
from roomprint.store.tracks import retention
from roomprint.store.tracks.history import History

PURGE_SECONDS = 3600.0
RETRY_SECONDS = 1.0
REST_PER_DEVICE = 0.0004  # seconds, so that looking for silent devices takes a small share of a large site's time

Companion = Callable[[Hub], Awaitable[object]]


async def lead(hub: Hub, companions: Sequence[Companion]) -> None:
    """Run the duties and the companions whenever this process leads."""
    while True:
        while not hub.leading:
            await asyncio.sleep(0.1)
        tasks = [asyncio.create_task(every(seconds, duty)) for seconds, duty in duties(hub)]
        tasks += [asyncio.create_task(every(5, partial(companion, hub))) for companion in companions]
        try:
            while hub.leading:
                await asyncio.sleep(0.1)
        finally:
            await cancel(*tasks)


def duties(hub: Hub) -> list[tuple[float, Callable[[], Awaitable[object]]]]:
    """Each with the seconds between its turns."""
    return [
        (0.1, partial(_build_scans, hub)),
        (0.5, partial(_expire, hub)),
        (1.0, ReceiverWatch(hub).review),
        (1.0, Counting(hub).review),
        (1.0, Placer(hub).place_due),
        (0.2, Refitter(hub).refit_due),
        (1.0, Absorber(hub).absorb_due),
        (2.0, partial(asyncio.to_thread, retention.keep_space, hub.database)),
        (PURGE_SECONDS, partial(asyncio.to_thread, Purger(hub).purge)),
    ]


async def _expire(hub: Hub) -> None:
    for site in list(hub.sites.values()):
        await control.expire(hub, site)
        await control.drop_lost_rooms(hub, site)
        await store_batteries(hub, site)
        await asyncio.sleep(REST_PER_DEVICE * len(site.devices))


async def _build_scans(hub: Hub) -> None:
    for site in list(hub.sites.values()):
        emitters = site.model.emitters if site.model else ()
        records = site.receivers.build(site.status.settings, emitters, time.time())
        # Small transactions are quicker, let events out sooner, and give other writers their turn.
        for first in range(0, len(records), GROUP):
            await _store(hub, site, records[first : first + GROUP])


async def _store(hub: Hub, site: LiveSite, records: list[Record]) -> None:
    """Try until they are stored, since their readings have been acknowledged."""
    while True:
        try:
            await hub.submit(site, records)
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
        else:
            return


class Purger:
    """A clock that has jumped ahead would make everything look old, so a jump counts only if it lasts."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._last = hub, time.time()

    def purge(self) -> None:
        now, self._last = min(time.time(), self._last + PURGE_SECONDS), time.time()
        for site in list(self._hub.sites.values()):
            site.store.survey.purge(now)
            Edits(site.store).purge(now)
            History(site.store).purge(site.status.settings, now)
