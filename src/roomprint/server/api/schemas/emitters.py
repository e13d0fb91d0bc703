"""Emitters, corrections, and what use has taught."""

from typing import Literal, Self

from pydantic import Field, model_validator

from roomprint.server.api.schemas.base import Reply
from roomprint.store.knowledge.experience import Summary
from roomprint.store.values import Name, Seconds, Strict


class EmitterState(Reply):
    id: str
    title: str | None = Field(description="A name to show: the owner's, or else the one that a receiver gives itself")
    receiver: bool = Field(description="It is a fixed receiver, not something that devices hear")
    placed: bool = Field(description="The layout gives it a room or a position")
    loudest: str | None = Field(description="The room in which the model hears it best")
    use: Literal["used", "unused", "dead", "travelling", "replaced"] = Field(description="What the model makes of it")
    rssi: float | None = Field(description="In the newest of the latest scans that has it")
    replaces: str | None = Field(description="The emitter whose map the owner has said that it takes over")


class EmitterChange(Strict):
    """A field that is left out keeps its value."""

    id: Name
    title: Name | None = None
    replaces: Name | None = None
    moved: Seconds | None = Field(None, description="When it was carried elsewhere; its earlier readings are not used")


class NewCorrection(Strict):
    device: Name
    room: Name
    start: Seconds | None = Field(None, description="With `end`, a past stay instead of the one in progress")
    end: Seconds | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.start is None) != (self.end is None):
            raise ValueError("a past stay needs both start and end")
        return self


class ExperienceState(Reply):
    learning: bool = Field(description="The setting `learn_from_use`")
    through: float | None = Field(description="Scans up to this time have been learned from, or passed over")
    learned: Summary
