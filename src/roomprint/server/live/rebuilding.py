"""A track's state belongs to one model. Under a new model it is made again from a few stored scans."""

from collections.abc import Collection

import sqlalchemy as sa

from roomprint.server.live.site import LiveSite
from roomprint.store.tracks.devices import Device
from roomprint.store.tracks.history import History
from roomprint.store.tracks.scans import TrackedScan

REBUILT_FROM = 3  # scans


def scans_to_replay(
    connection: sa.Connection, site: LiveSite, devices: Collection[Device], emitters: Collection[str], now: float
) -> dict[str, list[TrackedScan]]:
    """Each device's last scans, oldest first. `emitters` are the model's.

    A track remembers what a receiver read before it went down, for as long as the device lies still. So scans from
    before such an outage come first, as if they had been taken just before the others.
    """
    history = History(site.store)
    latest = history.last_until(connection, {device.name: device.time or now for device in devices}, REBUILT_FROM)
    receivers = site.receivers.known.copy().values()
    outages = [one.seen for one in receivers if one.seen and one.is_down(now) and one.name in emitters]
    began = {device.name: start for device in devices if (start := _first_outage_at_rest(device, outages))}
    earlier = history.last_until(connection, began, REBUILT_FROM)
    window = site.status.settings.window_seconds
    return {name: _joined(earlier.get(name, []), scans, window) for name, scans in latest.items()}


def _first_outage_at_rest(device: Device, outages: list[float]) -> float | None:
    if not device.by_receivers:
        return None
    resting_since = max(device.since or 0.0, device.moved or 0.0)
    return min((start for start in outages if start >= resting_since), default=None)


def _joined(earlier: list[TrackedScan], latest: list[TrackedScan], gap: float) -> list[TrackedScan]:
    earlier = [scan for scan in earlier if scan.time < latest[0].time]
    skipped = latest[0].time - gap - earlier[-1].time if earlier else 0.0
    return [*(scan._replace(time=scan.time + skipped) for scan in earlier), *latest]
