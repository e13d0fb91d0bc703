"""Scans as they are sent, and as they were stored."""

from typing import Annotated

from pydantic import BeforeValidator, Discriminator, Field, Tag

from roomprint.core.names import emitter_id
from roomprint.core.readings import ByKind, valid_readings
from roomprint.server.api.schemas.base import FixState, Labelled, Reply
from roomprint.store import Record
from roomprint.store.records import RANGE_DECIMALS
from roomprint.store.values import Degrees, Levels, Name, Ranges, Seconds

MAX_BATCH = 1000


class NewScan(Labelled):
    """With a room or a position it joins the survey, which needs the learn right."""

    device: Name
    time: Seconds | None = Field(None, description="Give it, and a retry is stored once. Milliseconds work too.")
    wifi: Levels = Field(default_factory=dict)
    bluetooth: Levels = Field(default_factory=dict)
    ranges: Ranges = Field(default_factory=dict, description="Metres to each anchor, by Wi-Fi RTT or UWB")
    heading: Degrees | None = None
    session: Name | None = Field(None, description="Labelled scans with the same name form one survey session")

    def record(self) -> Record:
        parts = ("wifi", self.wifi), ("bluetooth", self.bluetooth)
        time = self.time / 1000 if self.time and self.time >= 1e11 else self.time
        readings = {kind: valid_readings(levels) for kind, levels in parts if levels}
        ranges = {emitter_id(anchor): round(metres, RANGE_DECIMALS) for anchor, metres in self.ranges.items()}
        return Record(self.device, time, readings, self.label, self.heading, self.session, ranges=ranges or None)


NewScans = Annotated[
    Annotated[NewScan, Tag("scan")] | Annotated[list[NewScan], Field(max_length=MAX_BATCH), Tag("scans")],
    Discriminator(lambda body: "scans" if isinstance(body, list) else "scan"),
]


class Submitted(Reply):
    stored: int
    repeated: int = Field(description="Retries of scans that were already stored")
    learned: int = Field(description="Of the labelled scans, how many joined the survey")
    dropped_readings: int = Field(description="Readings outside -127 to 0 dBm")
    fixes: list[FixState] | None = Field(description="One for each scan, if the key may read")
    advice: str | None


class PastFix(Reply):
    device: str
    time: float
    fix: Annotated[FixState, BeforeValidator(FixState.of)]


class PastScan(PastFix):
    readings: ByKind
    ranges: dict[str, float] | None
