"""Limits that count devices, such as a ward's par level of pumps."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import sqlalchemy as sa

from roomprint.core.names import identity
from roomprint.server.live.hub import Hub
from roomprint.server.live.news import News
from roomprint.server.live.site import LiveSite
from roomprint.store.alerts.events import Event, EventLog
from roomprint.store.alerts.zones import Limit, Zones, Zoning
from roomprint.store.states import State
from roomprint.store.tracks.devices import Device


@dataclass(frozen=True)
class Breach:
    type: Literal["too_few", "too_many"]
    since: float


@dataclass
class Breaches:
    by_limit: dict[str, Breach] = field(default_factory=dict)  # those that have had their event


BREACHES = State("counts", Breaches)


def counts(zoning: Zoning, devices: Iterable[Device]) -> dict[str, int]:
    """What each limit that counts finds. Without a room or a zone, that is all who are present."""
    limits = {name: limit for name, limit in zoning.limits.items() if limit.counts}
    if not limits:
        return {}
    present = Counter((d.whereabouts.room, d.group) for d in devices if d.status not in ("away", "waiting"))
    found = Counter[tuple[str | None, str | None, str | None]]()
    for (room, group), number in present.items():
        places: list[tuple[str | None, str | None]] = [(None, None)]
        if room:
            places += [(identity(room), None), *((None, zone) for zone in zoning.zones_of(room))]
        for place in places:
            for among in {None, group and identity(group)}:
                found[*place, among] += number
    return {
        name: found[limit.room and identity(limit.room), limit.zone, limit.group and identity(limit.group)]
        for name, limit in limits.items()
    }


def _breach(limit: Limit, count: int, before: Breach | None, now: float) -> Breach | None:
    if limit.at_least is not None and count < limit.at_least:
        new = Breach("too_few", now)
    elif limit.at_most is not None and count > limit.at_most:
        new = Breach("too_many", now)
    else:
        return None
    return before if before and before.type == new.type and before.since <= now else new


class Counting:
    """Logs an event when a count has been wrong for its limit's `seconds`, and when it is right again."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._wrong: dict[int, dict[str, Breach]] = {}
        self._told: dict[int, dict[str, Breach]] = {}

    async def review(self) -> None:
        for site in list(self._hub.sites.values()):
            if site.roster == site.status.roster:  # or else its devices are being read
                await self._review(site)

    async def _review(self, site: LiveSite) -> None:
        id = site.store.id
        if id not in self._told:
            self._told[id] = self._wrong[id] = (await asyncio.to_thread(BREACHES.get, site.store)).by_limit
        zoning = await asyncio.to_thread(Zones(site.store).get)
        found = counts(zoning, site.devices.values())
        now = time.time()
        told = self._told[id]
        self._wrong[id] = {
            name: breach
            for name, count in found.items()
            if (breach := _breach(zoning.limits[name], count, self._wrong[id].get(name), now))
        }
        due = {
            name: breach
            for name, breach in self._wrong[id].items()
            if name in told or now - breach.since >= (zoning.limits[name].seconds or 0.0)
        }
        if due != told:
            await self._hub.write(lambda connection: _tell(connection, site, zoning, found, due))
            self._told[id] = due


def _tell(
    connection: sa.Connection, site: LiveSite, zoning: Zoning, found: dict[str, int], due: dict[str, Breach]
) -> tuple[None, list[News]]:
    now = time.time()
    told = BREACHES.lock(connection, site.store).by_limit
    events = []
    for name, count in found.items():
        old, new = told.get(name), due.get(name)
        if (old and old.type) == (new and new.type):
            continue
        limit = zoning.limits[name]
        event = Event(new.type if new else "count_ok", now, None, None, limit.group, limit.room, limit.zone)
        event.limit = name
        event.count = count
        event.seconds = round(max(now - old.since, 0.0), 3) if old and not new else None
        events.append(event)
    BREACHES.write(connection, site.store, Breaches(due))
    EventLog(site.store).append(connection, events)
    return None, []
