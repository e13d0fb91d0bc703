"""Tags' batteries. A lithium coin cell holds its voltage for years, and falls within weeks at the end."""

import time

import sqlalchemy as sa

from roomprint.server.live.hub import Hub
from roomprint.server.live.news import News
from roomprint.server.live.presence import Presence
from roomprint.server.live.site import LiveSite
from roomprint.store.alerts.events import Event, EventLog
from roomprint.store.tracks.devices import Battery

LOW_VOLTS = 2.5
RENEWED_VOLTS = 2.8  # which a cell that is low does not regain when it warms up
STEP_VOLTS = 0.05  # a smaller change is stored only now and then
STORED_SECONDS = 3600.0


def after(old: Battery | None, volts: float, now: float) -> Battery:
    """A battery that was good is low after two low readings in a row, since the voltage dips under load."""
    if old and old.low_since is not None:
        return Battery(volts, now, old.low_since if volts < RENEWED_VOLTS else None)
    low = volts < LOW_VOLTS and (old is None or old.volts < LOW_VOLTS)
    return Battery(volts, now, now if low else None)


def _is_news(old: Battery | None, new: Battery) -> bool:
    if old is None or old.low_since != new.low_since or abs(new.time - old.time) >= STORED_SECONDS:
        return True
    return abs(new.volts - old.volts) >= STEP_VOLTS or (new.volts < LOW_VOLTS) != (old.volts < LOW_VOLTS)


async def store_batteries(hub: Hub, site: LiveSite) -> None:
    """Store what receivers have read of them, and warn once of each that is low."""
    now = time.time()
    due = {
        name: volts
        for name, volts in site.receivers.take_volts().items()
        if (device := site.devices.get(name)) and _is_news(device.battery, after(device.battery, volts, now))
    }

    def work(connection: sa.Connection) -> tuple[None, list[News]]:
        presence = Presence(connection, site, now, due)
        events = []
        for name, device in presence.devices.items():
            was_low = device.battery and device.battery.low_since is not None
            device.battery = after(device.battery, due[name], now)
            if device.battery.low_since is not None and not was_low:
                room = device.whereabouts.room
                events.append(Event("battery_low", now, name, device.title, device.group, room, volts=due[name]))
        news = presence.record()
        EventLog(site.store).append(connection, events)
        return None, news

    if due:
        await hub.write(work)
