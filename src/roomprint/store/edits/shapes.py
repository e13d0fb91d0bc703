"""A layout as a request may give it."""

from typing import Annotated

from pydantic import Field

from roomprint.store.edits.moves import Level
from roomprint.store.values import Degrees, Floor, Metres, Name, Strict, Text

Ring = Annotated[list[tuple[Metres, Metres]], Field(min_length=3, max_length=10_000)]


class OnFloor(Strict):
    floor: Floor = 0
    building: Text = ""

    @property
    def level(self) -> Level:
        return Level(self.floor, self.building)


class OutlineShape(OnFloor):
    room: Name
    points: Ring
    holes: list[Ring] = Field(default=[], max_length=1000)


class DoorwayShape(OnFloor):
    x: Metres
    y: Metres
    width: float = Field(default=1.0, gt=0, le=1000, description="Metres")


class PlanShape(OnFloor):
    image: Name = Field(description="The name of an uploaded picture")
    metres_per_pixel: float = Field(gt=0, le=1000)
    x: Metres = Field(default=0, description="Of the picture's bottom left corner; y points up the picture")
    y: Metres = 0


class PlaceShape(OnFloor):
    room: Text = ""
    x: Metres | None = None
    y: Metres | None = None


class EmitterShape(PlaceShape):
    id: Name


class SensorShape(Strict):
    id: Name
    room: Name


class FloorShape(OnFloor):
    name: Text = ""


class AnchorShape(Strict):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    bearing: Degrees = Field(default=0, description="Of the y axis, clockwise from north")
    x: Metres = 0
    y: Metres = 0


class LayoutShape(Strict):
    doors: list[tuple[Name, Name]] = Field(default=[], max_length=50_000)
    doorways: list[DoorwayShape] = Field(default=[], max_length=50_000, description="Where doors are")
    outlines: list[OutlineShape] = Field(default=[], max_length=20_000)
    plans: list[PlanShape] = Field(default=[], max_length=200)
    emitters: list[EmitterShape] = Field(default=[], max_length=20_000)
    sensors: list[SensorShape] = Field(default=[], max_length=20_000)
    floors: list[FloorShape] = Field(default=[], max_length=2000)
    anchor: AnchorShape | Annotated[list[AnchorShape], Field(min_length=2, max_length=100)] | None = Field(
        default=None, description="Where the plan lies on the earth; or two known points, from which that follows"
    )
