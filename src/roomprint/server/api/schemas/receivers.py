"""Fixed receivers, and what they hear."""

from pydantic import Field

from roomprint.server.api.schemas.base import Reply
from roomprint.server.live.receivers import MAX_RECEIVERS
from roomprint.store.values import MAX_READINGS, Kind, Name, Strict


class ReceiverReport(Strict):
    id: Name = Field(description="What its readings are learned under, so it must not change")
    name: Name | None = Field(None, description="To show instead")
    area: Name | None = Field(None, description="The room that it is in. Needs learn.")
    online: bool = Field(True, description="If not, its silence is no evidence")
    kind: Kind = "bluetooth"
    readings: dict[Name, float] = Field({}, max_length=MAX_READINGS, description="dBm by device, as heard just now")


class NewReadings(Strict):
    receivers: list[ReceiverReport] = Field(max_length=MAX_RECEIVERS)
    names: dict[Name, str] = Field(  # anybody can advertise any name, so one that is unfit must not cost the batch
        {}, max_length=MAX_READINGS, description="What devices call themselves, for the list of nearby ones"
    )
    volts: dict[Name, float] = Field({}, max_length=MAX_READINGS, description="Of devices' batteries")
    removed: list[Name] = Field([], max_length=MAX_RECEIVERS, description="Receivers that have been taken away")


class Taken(Reply):
    readings: int
    dropped_readings: int = Field(description="Levels that no radio measures")


class ReceiverListing(Reply):
    name: str = Field(description="Its id")
    title: str | None
    area: str | None
    source: str | None
    seen: float | None
    silent: bool
