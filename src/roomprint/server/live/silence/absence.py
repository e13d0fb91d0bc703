"""When a silent device is away."""

from dataclasses import dataclass

from roomprint.server.live.silence import outages
from roomprint.server.live.silence.listening import Listening
from roomprint.store import Settings
from roomprint.store.tracks.devices import Device

HABIT = 3  # long gaps that make them the device's habit, as Android's pauses are; fewer are absences


@dataclass(frozen=True, slots=True)
class Absence:
    settings: Settings
    listening: Listening
    now: float

    def patience(self, device: Device) -> float:
        """The silence that is long for this device. Phones scan in bursts, so it goes by the longer gaps."""
        if not (gaps := sorted(device.gaps)):
            return self.settings.away_seconds
        return max(self.settings.away_seconds, 3 * gaps[-min(HABIT, len(gaps) // 2 + 1)])

    def overdue(self, device: Device) -> bool:
        if device.seen is None or device.status == "away":
            return False
        patience = self.patience(device)
        return self.now - device.seen > patience and self.listening.silence(device, self.now) > patience

    def outlook(self, device: Device) -> tuple[float | None, float | None]:
        """The device's `away_at` and `unobserved_since`."""
        if device.seen is None or device.status == "away":
            return device.away_at, None
        known = self.listening.outages(device, self.now)
        if known and known[-1].lasts and self.listening.is_down(device, self.now):
            return None, known[-1].start
        excused = outages.seconds(outage for outage in known if not outage.lasts)
        return device.seen + excused + self.patience(device), None
