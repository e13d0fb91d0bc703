"""A layout as GeoJSON features, in the terms of IMDF."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID, uuid5

import numpy as np
import shapely
from shapely.geometry import mapping

from roomprint.core.earth import Anchor
from roomprint.core.layout import Layout
from roomprint.core.shapes import polygon

LANGUAGE = "en"  # IMDF labels must name one
TOUCHING = 0.3  # metres between two rooms that share a wall
Storey = tuple[int, str]


class Features:
    def __init__(self, layout: Layout, anchor: Anchor) -> None:
        self._layout, self._anchor = layout, anchor
        self._polygons = [polygon(outline) for outline in layout.outlines]
        self._of_room = defaultdict[str, list[int]](list)
        for number, outline in enumerate(layout.outlines):
            self._of_room[outline.room].append(number)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        yield from self._levels()
        for number, outline in enumerate(self._layout.outlines):
            drawn = shapely.Polygon(outline.points, outline.holes)
            name = {LANGUAGE: outline.room}
            yield self._feature("unit", number, drawn, category="room", name=name, **self._on(outline))
        for door in self._layout.doors:
            yield self._door(*door)
        for emitter in self._layout.emitters:
            point = None if emitter.x is None or emitter.y is None else shapely.Point(emitter.x, emitter.y)
            yield self._feature(
                "emitter", emitter.id, point, emitter=emitter.id, room=emitter.room, **self._on(emitter)
            )

    def _levels(self) -> Iterator[dict[str, Any]]:
        layout = self._layout
        names = {(storey.floor, storey.building): storey.name for storey in layout.floors}
        rooms: dict[Storey, list[Any]] = {
            key: [] for key in [*names, *((e.floor, e.building) for e in layout.emitters)]
        }
        for outline, area in zip(layout.outlines, self._polygons, strict=True):
            rooms.setdefault((outline.floor, outline.building), []).append(area)
        for (floor, building), areas in rooms.items():
            name, short = {LANGUAGE: names.get((floor, building), str(floor))}, {LANGUAGE: str(floor)}
            tags = {"category": "unspecified", "outdoor": False, "ordinal": floor, "name": name, "short_name": short}
            yield self._feature("level", (floor, building), shapely.union_all(areas), building=building, **tags)

    def _door(self, one: str, other: str) -> dict[str, Any]:
        """A layout does not say where a door is: its opening is the longest wall that the rooms share."""
        outlines = self._layout.outlines
        for a, b in ((a, b) for a in self._of_room[one] for b in self._of_room[other]):
            if self._on(outlines[a]) == self._on(outlines[b]):
                near = shapely.buffer(self._polygons[b], TOUCHING)
                walls = shapely.get_parts(
                    shapely.line_merge(shapely.intersection(shapely.boundary(self._polygons[a]), near))
                )
                if len(walls):
                    wall, tags = walls[shapely.length(walls).argmax()], self._on(outlines[a])
                    return self._feature(
                        "opening", (one, other), wall, category="pedestrian", rooms=[one, other], **tags
                    )
        ends = {
            end: {"id": self._id("unit", self._of_room[room][0]), "feature_type": "unit"}
            for end, room in (("origin", one), ("destination", other))
            if self._of_room[room]
        }
        tags = {"category": "traversal", "direction": "undirected", "rooms": [one, other]}
        return self._feature("relationship", (one, other), None, **tags, **ends)

    def _on(self, entry: Any) -> dict[str, Any]:
        return {"level_id": self._id("level", (entry.floor, entry.building)), "floor": entry.floor}

    def _id(self, kind: str, key: object) -> str:
        """The same in every export. IMDF asks for version 4."""
        return str(UUID(bytes=uuid5(UUID(int=0), repr((self._anchor, kind, key))).bytes, version=4))

    def _feature(self, kind: str, key: object, geometry: Any, **properties: Any) -> dict[str, Any]:
        drawn = None
        if geometry is not None and not geometry.is_empty:
            upright = shapely.orient_polygons(geometry)
            drawn = mapping(
                shapely.transform(upright, lambda at: np.round(self._anchor.degrees(*at.T), 9)[::-1].T.astype(float))
            )
        head = {"type": "Feature", "id": self._id(kind, key), "feature_type": kind}
        return head | {"geometry": drawn, "properties": properties}
