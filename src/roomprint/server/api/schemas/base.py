"""What many bodies share."""

from dataclasses import dataclass, field, fields
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from roomprint.core.fix import Fix
from roomprint.store import Label
from roomprint.store.records import NO_LABEL
from roomprint.store.tracks.devices import FixStatus, status_of
from roomprint.store.values import Floor, Metres, Name, Strict, Text

_FIX_FIELDS = tuple(entry.name for entry in fields(Fix))


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


@dataclass(frozen=True, slots=True)
class FixState(Fix):
    """The fix for one scan. It is `unlearned` while the site has no model."""

    status: FixStatus = field(kw_only=True)

    @classmethod
    def of(cls, fix: Fix | None) -> Self:
        shown = fix or Fix(False)
        return cls(*(getattr(shown, name) for name in _FIX_FIELDS), status=status_of(fix))


class Labelled(Strict):
    room: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    latitude: float | None = Field(None, ge=-90, le=90, description="With `longitude`, in place of x and y")
    longitude: float | None = Field(None, ge=-180, le=180)
    floor: Floor | None = None
    building: Text | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("a position needs both x and y")
        if (self.latitude is None) != (self.longitude is None) or self.latitude == self.longitude == 0:
            raise ValueError("a position needs both latitude and longitude, and 0, 0 is a receiver without a fix")
        return self

    @property
    def label(self) -> Label:
        if self.room is None and self.x is None:
            return NO_LABEL
        return Label(self.room, self.x, self.y, self.floor, self.building or None)
