"""One fixed receiver: what it is, and when it was listening."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from roomprint.server.live.silence import outages
from roomprint.server.live.silence.outages import Outage

OVERDUE_GAPS = 2.5  # usual gaps, after which two messages in a row are missing
SHORTEST_PATIENCE = 5.0  # networks delay a message by this much
LONGEST_GAP = 300.0  # a longer silence is an absence, not a pace
SAME_REPORT_SECONDS = 0.5  # gateways split a long report into several messages
REMEMBERED_GAPS = 8
HABIT = 3  # long ones among them make the pace; fewer are outages
SILENT_SECONDS = 60.0  # at least, before the owner is told
TRUSTED_SECONDS = 600.0  # of one that only said once that it is online: its broker tells when it is gone
PAUSE_SECONDS = 15.0  # that any receiver may make
CROWD = 8  # devices, which do not all leave within such a pause


@dataclass(slots=True)
class Receiver:
    name: str
    title: str | None = None
    area: str | None = None  # the room that it says it is in
    source: str | None = None
    seen: float | None = None  # its latest sign of life
    online: bool | None = None  # as it says itself, if it does
    reported: float | None = None  # when it last sent all that it had heard, if it sends such reports
    beaten: Annotated[float | None, Field(exclude=True)] = None  # its latest heartbeat or report since the start
    gaps: tuple[float, ...] = ()  # between those
    pace: float | None = None  # the usual gap
    crowded: bool = False  # it was hearing a crowd when it was last seen
    past: tuple[Outage, ...] = ()
    lately: Annotated[dict[str, float], Field(exclude=True)] = field(default_factory=dict)  # the latest devices

    @property
    def patience(self) -> float | None:
        """The silence that shows it to be down. None if it may just have nobody near."""
        if self.pace is not None:
            return max(SHORTEST_PATIENCE, OVERDUE_GAPS * self.pace)
        return SILENT_SECONDS if self.crowded else None

    @property
    def tolerance(self) -> float:
        """The silence after which the owner is told."""
        if (patience := self.patience) is not None:
            return max(SILENT_SECONDS, patience)
        return TRUSTED_SECONDS if self.online else SILENT_SECONDS

    def listening(self, now: float) -> bool:
        """Whether its not hearing a device means anything."""
        if self.online is False or self.seen is None:
            return False
        return now - self.seen <= (self.patience or (TRUSTED_SECONDS if self.online else PAUSE_SECONDS))

    def is_down(self, now: float) -> bool:
        """Whether more than a report or two are missing."""
        if self.online is False:
            return True
        patience = self.patience
        return patience is not None and now - (self.seen or 0.0) > max(patience, PAUSE_SECONDS)

    def outages(self) -> list[Outage]:
        """The time since its last sign of life is one, until the next sign shows that it was not."""
        if self.online is False or self.patience is not None:
            return [*self.past, Outage(self.seen or 0.0)]
        return list(self.past)

    def show_life(self, now: float) -> None:
        if self.seen == now and self.online is not False:
            return
        patience = self.patience
        overdue = patience is not None and now - (self.seen or now) > patience
        if overdue or self.online is False:
            self.past = outages.added(self.past, Outage(self.seen or 0.0, now))
        if self.online is False:
            self.online = True
        self.seen = now

    def beat(self, now: float, usual_gap: float) -> None:
        """Take a sign of life that comes at a steady pace. Only gaps that recur are the pace."""
        self.show_life(now)
        if self.beaten is None:
            self.beaten = now
            self.pace = self.pace or usual_gap
        elif now - self.beaten >= SAME_REPORT_SECONDS:
            self.gaps = (*self.gaps, min(now - self.beaten, LONGEST_GAP))[-REMEMBERED_GAPS:]
            self.beaten = now
            self.pace = sorted(self.gaps)[-min(HABIT, len(self.gaps) // 2 + 1)]

    def hear(self, device: str, now: float) -> None:
        self.show_life(now)
        if self.pace is not None:
            return
        self.lately.pop(device, None)
        self.lately[device] = now
        if len(self.lately) > CROWD:
            del self.lately[next(iter(self.lately))]
        self.crowded = len(self.lately) == CROWD and now - next(iter(self.lately.values())) <= PAUSE_SECONDS

    def shift(self, seconds: float) -> None:
        """Follow a step of the server's clock."""
        self.seen = self.seen and self.seen + seconds
        self.reported = self.reported and self.reported + seconds
        self.beaten = self.beaten and self.beaten + seconds
        self.past = tuple(Outage(start + seconds, end + seconds) for start, end in self.past)
