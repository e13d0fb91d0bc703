"""What a device's clock is worth. An old time may be that of a buffered scan, or of a clock that is slow."""

from dataclasses import dataclass, replace

from pydantic import ConfigDict

EARLIEST = 1.2e9  # 2008: a clock that says less counts its uptime
SLACK = 5.0  # seconds that a clock may run ahead
JITTER = 15.0  # seconds by which the delay of live scans varies
STEADY = 30.0  # a delay that stays the same for this long is the clock's: a buffer empties much faster


def plausible(time: float, now: float) -> bool:
    return EARLIEST < time <= now + SLACK


@dataclass(frozen=True, slots=True)
class Run:
    """Old scans in a row with the same delay. They are filed as buffered, in a way that can be taken back."""

    delay: float
    began: float  # when the first came
    first: float  # the time under which it was filed
    added: tuple[int, ...] = ()  # the ids of the changes that they put into the history
    retracted: tuple[float, ...] = ()  # the times of the absences that they took out


@dataclass(frozen=True, slots=True)
class DeviceClock:
    __pydantic_config__ = ConfigDict(extra="ignore")  # fields that earlier versions had

    behind: float = 0.0  # seconds, once a run has shown it
    run: Run | None = None

    def read(self, time: float, now: float) -> "DeviceClock":
        """The clock after a scan that gave this time."""
        delay, run = now - time, self.run
        if delay <= self.behind + JITTER:
            return DeviceClock(min(self.behind, delay) if delay > JITTER else 0.0)
        if run is None or abs(delay - run.delay) > JITTER or now < run.began:
            return replace(self, run=Run(delay, now, time + self.behind))
        return DeviceClock(min(delay, run.delay)) if now - run.began >= STEADY else self
