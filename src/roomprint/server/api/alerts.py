"""What is wrong now. Events tell only when it began."""

import time
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from roomprint.server.api.base import Reader, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.live.alerts.counts import BREACHES, counts
from roomprint.server.live.alerts.visits import outlasted
from roomprint.server.live.site import LiveSite
from roomprint.store.alerts.zones import Zones, Zoning
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.tracks.devices import Device

router = keyed_router("events")


class Alert(Reply):
    """It has the type and the fields of the event that began it."""

    type: Literal["stayed", "too_few", "too_many", "battery_low", "receiver_silent"]
    since: float
    limit: str | None = None
    device: str | None = None
    title: str | None = Field(default=None, description="Of the device or the receiver")
    group: str | None = None
    room: str | None = None
    zone: str | None = None
    receiver: str | None = None
    count: int | None = Field(default=None, description="How many devices the limit finds now")
    volts: float | None = None


@router.get("/alerts")
def list_alerts(access: Reader) -> list[Alert]:
    """The broken limits, low batteries and silent receivers, oldest first. Needs read."""
    site = access.site
    zoning = Zones(site.store).get()
    devices = list(site.devices.values())
    alerts = [alert for device in devices if access.covers(device.name) for alert in _of_device(device, zoning)]
    if access.key.device is None:
        alerts += _of_counts(site, zoning, devices)
        alerts += _of_receivers(site)
    return sorted(alerts, key=lambda alert: alert.since)


def _of_device(device: Device, zoning: Zoning) -> Iterator[Alert]:
    def alert(type: Literal["stayed", "battery_low"], since: float, **details: object) -> Alert:
        who = {"device": device.name, "title": device.title, "group": device.group}
        return Alert.model_validate({"type": type, "since": since} | who | details)

    for visit in device.visits:
        for name, seconds in outlasted(device, visit, device.time or 0.0, zoning).items():
            yield alert("stayed", visit.since + seconds, limit=name, room=visit.room, zone=visit.zone)
    if device.battery and device.battery.low_since is not None:
        yield alert("battery_low", device.battery.low_since, room=device.whereabouts.room, volts=device.battery.volts)


def _of_counts(site: LiveSite, zoning: Zoning, devices: list[Device]) -> Iterator[Alert]:
    breaches = BREACHES.get(site.store).by_limit
    for name, count in counts(zoning, devices).items():
        if breach := breaches.get(name):
            scope = zoning.limits[name].model_dump(include={"group", "room", "zone"})
            yield Alert(type=breach.type, since=breach.since, limit=name, count=count, **scope)


def _of_receivers(site: LiveSite) -> Iterator[Alert]:
    now = time.time()
    if not (dead := site.listening.dead(now)):
        return
    titles = Emitters(site.store).titles()
    rooms = {emitter.id: emitter.room for emitter in site.store.layout().emitters}
    for receiver in dead:
        title = titles.get(receiver.name, receiver.title)
        room = rooms.get(receiver.name) or receiver.area
        yield Alert(type="receiver_silent", since=receiver.seen or now, receiver=receiver.name, title=title, room=room)
