"""Devices, their lessons and who is where."""

from pydantic import Field, ValidationInfo, field_validator

from roomprint.core.fix import Fix
from roomprint.core.readings import ENOUGH_SCANS
from roomprint.server.api.schemas.base import FixState, Labelled, Reply
from roomprint.store.tracks.devices import Battery, DeviceStatus, Learning
from roomprint.store.values import Id, Name, Strict


class DeviceState(Reply):
    name: str
    title: str | None = Field(description="A name to show instead")
    group: str | None = Field(description="By which events and reports can be chosen")
    enrolled: bool = Field(description="Fixed receivers track it")
    person: str | None = Field(description="Who carries it")
    thing: bool = Field(description="It makes no room occupied")
    status: DeviceStatus = Field(description="`waiting` before its first scan, `unlearned` while there is no model")
    time: float | None = Field(description="Of its newest scan")
    fix: FixState | None = Field(description="For that scan, even when it is away")
    seen: float | None = Field(description="When that scan was taken, by the server's clock")
    heard: int = Field(description="How many emitters that scan heard")
    since: float | None = Field(description="When its status or room last changed")
    scans: int = Field(description="How many it has sent")
    interval: float | None = Field(description="The usual seconds between its scans")
    away_at: float | None = Field(description="When it will be away, if it stays silent")
    unobserved_since: float | None = Field(description="Since when nobody listens who could hear it")
    battery: Battery | None = Field(description="As it last advertised it")
    learning: Learning | None = Field(description="The running or latest spell of learning")

    @field_validator("fix", mode="before")
    @classmethod
    def _once_it_has_scanned(cls, fix: Fix | None, so_far: ValidationInfo) -> FixState | None:
        return None if so_far.data["time"] is None else FixState.of(fix)


class Update(Reply):
    """One message of the live stream. The first has every device; the others only what has changed."""

    now: float
    devices: list[DeviceState]
    erased: list[str]
    site_changed: bool = Field(description="The survey, layout, settings or model changed: fetch them again")


class Enrolment(Strict):
    """A field that is left out keeps its value."""

    name: Name
    title: Name | None = None
    group: Name | None = None
    irk: Name | None = Field(None, description="Its identity resolving key, in hex or base64. It is never shown again.")
    enrolled: bool = False
    person: Name | None = None
    thing: bool = False


class NewLearning(Labelled):
    device: Name
    scans: int = Field(ENOUGH_SCANS, ge=1, le=10_000, description="Stop after this many different scans")
    seconds: float = Field(900, ge=1, le=14_400, description="Stop after this long in any case")
    version: Id | None = Field(None, description="Of the plan on which the position was chosen, from `GET edits`")


class Occupancy(Reply):
    rooms: dict[str, list[str]] = Field(description="The devices in each room that the model knows")
    elsewhere: list[str] = Field(description="Present, but in no known room")
    away: list[str]


class NearbyDevice(Reply):
    device: str
    name: str | None = Field(description="The name that it advertises")
    receiver: str = Field(description="The one that hears it best")
    rssi: float
    seen: float
