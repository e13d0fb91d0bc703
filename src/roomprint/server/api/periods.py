"""The parameters that choose a period, devices and rooms."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
from fastapi import Depends, Query, Request
from numpy.typing import NDArray

from roomprint.core.errors import RoomprintError
from roomprint.server.api.base import Reader
from roomprint.server.http.web import Access
from roomprint.store.alerts.zones import Scope, Zones
from roomprint.store.knowledge.survey import DAY
from roomprint.store.names import Spellings
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History
from roomprint.store.values import Name

UTC = ZoneInfo("UTC")
_MOMENT = "Seconds since 1970, or an ISO 8601 date or time"


@dataclass
class Period:
    device: str | None
    start: float
    end: float
    timezone: ZoneInfo

    def by_the_clock(self, times: Iterable[float]) -> NDArray[np.datetime64]:
        """Seconds since 1970 as local dates, which a spreadsheet understands."""
        local = [datetime.fromtimestamp(round(t), self.timezone).replace(tzinfo=None) for t in times]
        return np.array(local, "datetime64[ms]")


async def _period(
    request: Request,
    access: Reader,
    device: Name | None = None,
    start: Annotated[Name | None, Query(description=f"{_MOMENT}. A day before `end` unless given.")] = None,
    end: Annotated[Name | None, Query(description=f"{_MOMENT}. A date counts whole. Now unless given.")] = None,
    timezone: Annotated[ZoneInfo, Query(description="Of dates, and of times without an offset")] = UTC,
) -> Period:
    until = time.time() if end is None else moment(end, timezone, days_later=1)
    since = until - DAY if start is None else moment(start, timezone)
    if end is None:  # after the clock has stepped back, the newest stays lie ahead of it
        until = max([until, *(max(known.time or 0, known.since or 0) for known in access.site.devices.values())]) + 60
    period = Period(own_device(access, device), since, until, timezone)
    request.scope["period"] = period  # for the audit log
    return period


Asked = Annotated[Period, Depends(_period)]


def moment(text: str, timezone: ZoneInfo, days_later: int = 0) -> float:
    """Seconds since 1970. A date stands for its midnight, or for that of `days_later`."""
    try:
        if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", text, re.I) and abs(seconds := float(text)) <= 1e15:
            return seconds
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            text = str(date.fromisoformat(text) + timedelta(days_later))
        given = datetime.fromisoformat(re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text))  # a URL's + is a space
        return given.replace(tzinfo=given.tzinfo or timezone).timestamp()
    except (ValueError, OverflowError) as error:
        raise RoomprintError(
            f"{text!r:.40} is no time. Give seconds since 1970, 2030-01-31 or 2030-01-31T08:00."
        ) from error


def own_device(access: Access, asked: str | None) -> str | None:
    """The device as it is spelt here. A key that is bound to one gets that one, or is refused."""
    return access.device("read", device) if (device := asked or access.key.device) else None


def spelt_room(access: Access, name: str) -> str:
    """A room of today's model, or of the survey, the plan or the history."""
    site = access.site
    if (room := Spellings(site.rooms).of(name)) in site.rooms:
        return room
    with site.store.database.reading() as connection:
        stored = site.store.survey.room_spellings(connection)
    if (room := stored.of(name)) in stored or (room := Spellings(past := History(site.store).rooms()).of(name)) in past:
        return room
    raise _unknown("room", name)


def spelt(access: Access, scope: Scope) -> dict[str, str | None]:
    """The scope's names as they are spelt here. A slip in one is refused, or it would pass for "nobody was there"."""
    site = access.site
    groups = Spellings(device.group for device in list(site.devices.values()) if device.group)
    if scope.group and groups.of(scope.group) not in groups:
        raise _unknown("group", scope.group)
    return {
        "room": scope.room and spelt_room(access, scope.room),
        "zone": scope.zone and Zones(site.store).get().zone(scope.zone),
        "device": own_device(access, scope.device),
        "group": scope.group and groups.of(scope.group),
    }


def existing(access: Access, scope: Scope) -> dict[str, str | None]:
    """As `spelt`, but the device must exist too."""
    if scope.device and not Devices(access.site.store).named(scope.device):
        raise _unknown("device", scope.device)
    return spelt(access, scope)


def _unknown(kind: str, name: str) -> RoomprintError:
    return RoomprintError(f"There is no {kind} {name!r}. Check its spelling, or add it first.")


@dataclass
class Extent:
    """What history or a report is about."""

    period: Period
    scope: Scope
    devices: list[str]
    rooms: list[str] | None  # None for anywhere


def _extent(
    access: Reader, period: Asked, room: Name | None = None, zone: Name | None = None, group: Name | None = None
) -> Extent:
    scope = scope_of(access, room, zone, period.device, group)
    known = list(access.site.devices.values())
    devices = [d.name for d in known if scope.device in (None, d.name) and scope.group in (None, d.group)]
    rooms = Zones(access.site.store).get().zones[scope.zone] if scope.zone else [scope.room] if scope.room else None
    return Extent(period, scope, sorted(devices), rooms and list(map(Spellings(access.site.rooms).of, rooms)))


Within = Annotated[Extent, Depends(_extent)]


def scope_of(
    access: Reader,
    room: Name | None = None,
    zone: Name | None = None,
    device: Name | None = None,
    group: Name | None = None,
) -> Scope:
    if room and zone:
        raise RoomprintError("Give a room or a zone, not both.")
    return Scope(**spelt(access, Scope(room=room, zone=zone, device=device, group=group)))
