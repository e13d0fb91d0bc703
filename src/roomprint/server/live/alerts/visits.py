"""From a device's whereabouts to events: it visits its room, and each zone that holds that room."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from roomprint.core.names import identity
from roomprint.store import Site
from roomprint.store.alerts.events import Event, EventLog, EventType
from roomprint.store.alerts.zones import Limit, Zones, Zoning
from roomprint.store.tracks.devices import Device, Visit, Whereabouts


def log_visits(
    connection: sa.Connection, site: Site, changes: Sequence[tuple[Device, Whereabouts, float]], seen: Sequence[Device]
) -> None:
    """Store the events of a transaction, in which whereabouts changed and devices were `seen` in new scans."""
    staying = [(device, device.whereabouts, device.time or 0.0) for device in seen if device.status != "away"]
    if moves := [*changes, *staying]:
        zoning = Zones(site).read(connection)
        EventLog(site).append(connection, [event for move in moves for event in visit(*move, zoning)])


def visit(device: Device, where: Whereabouts, time: float, zoning: Zoning) -> list[Event]:
    """Bring the device's visits up to `time`, from when it is at `where`. Returns what that causes, in order."""

    def event(type: EventType, visit: Visit, limit: str | None = None) -> Event:
        seconds = None if type == "enter" else round(max(time - visit.since, 0.0), 3)
        return Event(type, time, device.name, device.title, device.group, visit.room, visit.zone, seconds, limit)

    places = [(where.room, None), *((None, zone) for zone in zoning.zones_of(where.room))] if where.room else []
    events: list[Event] = []
    visits: dict[tuple[str | None, str | None], Visit] = {}
    for old in device.visits:
        if where.status != "away":  # silence is no sign that it stayed
            for name in outlasted(device, old, time, zoning):
                if name not in old.outlasted:
                    events.append(event("stayed", old, name))
                    old = replace(old, outlasted=(*old.outlasted, name))
        visits[old.room, old.zone] = old
    left = [old for place, old in visits.items() if place not in places]
    events += [event("leave", old) for old in left]
    if where.status == "away":
        nowhere = Event("silent", time, device.name, device.title, device.group)
        events += [event("silent", old) for old in left] or [nowhere]
    for place in reversed(places):  # a zone is entered before its room, as it is left after it
        if place not in visits:
            visits[place] = Visit(*place, time)
            events.append(event("enter", visits[place]))
    device.visits = tuple(visits[place] for place in places)
    return events


def outlasted(device: Device, visit: Visit, time: float, zoning: Zoning) -> dict[str, float]:
    """The seconds of each limit on stays that the visit has outlasted by this time."""
    return {
        name: limit.seconds
        for name, limit in zoning.limits.items()
        if limit.seconds and time - visit.since > limit.seconds and not limit.counts and _holds(limit, device, visit)
    }


def _holds(limit: Limit, device: Device, visit: Visit) -> bool:
    if limit.zone != visit.zone or limit.device not in (None, device.name):
        return False
    named = (limit.room, visit.room), (limit.group, device.group)
    return all(wanted is None or identity(wanted) == identity(actual or "") for wanted, actual in named)
