"""Not heard, or not listened for? Silence counts only while somebody who could have heard was listening."""

from functools import reduce

from roomprint.server.live.receivers import Receivers
from roomprint.server.live.receivers.receiver import Receiver
from roomprint.server.live.silence import outages
from roomprint.server.live.silence.outages import Outage
from roomprint.server.live.silence.uptime import Uptime
from roomprint.store.tracks.devices import Device


class Listening:
    """Of one site. It only reads, so any thread may ask."""

    def __init__(self, uptime: Uptime, receivers: Receivers) -> None:
        self._uptime = uptime
        self._receivers = receivers

    def outages(self, device: Device, now: float) -> list[Outage]:
        """Those since the device's newest scan: of the server, or of all the receivers that heard it best."""
        if device.seen is None:
            return []
        since = [Outage(max(device.seen, device.arrived or 0.0))]  # scans from a buffer leave no doubt of their time
        known = self._receivers.known
        each = [receiver.outages() for name in device.heard_by if (receiver := known.get(name))]
        of_receivers = reduce(outages.intersection, each, since) if each else []
        return outages.union([*outages.intersection(self._uptime.outages(now), since), *of_receivers])

    def silence(self, device: Device, now: float) -> float:
        """For how long it has been listened for in vain."""
        if device.seen is None:
            return 0.0
        return _observed(device.seen, now, self.outages(device, now))

    def is_down(self, device: Device, now: float) -> bool:
        """Whether it is certain that nobody listens for the device, beyond the pause between two reports."""
        known = self._receivers.known
        receivers = [receiver for name in device.heard_by if (receiver := known.get(name))]
        return bool(receivers) and all(receiver.is_down(now) for receiver in receivers)

    def is_silent(self, receiver: Receiver, now: float) -> bool:
        """Whether to tell the owner."""
        if receiver.online is False or receiver.seen is None:
            return True
        if now - receiver.seen <= receiver.tolerance:
            return False
        return _observed(receiver.seen, now, self._uptime.outages(now)) > receiver.tolerance

    def dead(self, now: float) -> list[Receiver]:
        """The silent receivers, but for those that may just have nobody near."""
        return [r for r in list(self._receivers.known.values()) if r.is_down(now) and self.is_silent(r, now)]


def _observed(start: float, end: float, known: list[Outage]) -> float:
    return end - start - outages.seconds(outages.within(known, start, end))
