"""The way out: decisions become fixes, with names for numbers and each position within its room's outline."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.core.fix import Fix, Fixes
from roomprint.core.layout import Layout
from roomprint.core.scans import Scans
from roomprint.inference.decision import Decisions
from roomprint.places import Places


class Legend:
    def __init__(self, places: Places, layout: Layout) -> None:
        self._layout = layout
        # A last entry stands for the number -1.
        self._rooms, self._buildings = (np.array([*names, ""], object) for names in (places.rooms, places.buildings))
        self._floors = np.append(places.floors, np.nan)
        positions, rooms = bool(places.positioned.any()), bool(places.rooms)
        supported = {"room": rooms, "probability": rooms, "x": positions, "y": positions}
        supported["floor"] = positions and not np.isnan(places.floors).all()
        supported |= {"building": positions and any(places.buildings), "radius": positions, "known": True}
        supported |= dict.fromkeys(("latitude", "longitude"), positions and layout.anchor is not None)
        self.columns = tuple(name for name, present in supported.items() if present)

    def fix(self, decisions: Decisions, row: int = 0, always_guess: bool = False) -> Fix:
        known, storey = decisions.known.item(row), decisions.storey.item(row)
        if not (known or always_guess):
            return Fix(False)
        rooms: tuple[tuple[str, float], ...] = ()
        if len(self._rooms) > 1:
            chances = zip(decisions.rooms[row].tolist(), decisions.probabilities[row].tolist(), strict=True)
            rooms = tuple([(self._rooms[room], chance) for room, chance in chances if room >= 0])
        room, probability = rooms[0] if rooms else (None, None)
        if storey < 0:
            return Fix(known, room, probability, rooms=rooms)
        floor = None if math.isnan(level := self._floors.item(storey)) else int(level)
        building, anchor = self._buildings[storey], self._layout.anchor
        x, y = self._layout.confine_one(room or "", decisions.x.item(row), decisions.y.item(row), floor, building)
        degrees = map(float, anchor.degrees(x, y)) if anchor else ()
        return Fix(known, room, probability, x, y, floor, building or None, decisions.radius.item(row), rooms, *degrees)

    def fixes(self, scans: Scans, decisions: Decisions, always_guess: bool = False) -> Fixes:
        shown = decisions.known | always_guess
        room, storey = np.where(shown, decisions.rooms[:, 0], -1), np.where(shown, decisions.storey, -1)
        answered: dict[str, NDArray[Any]] = {
            "room": self._rooms[room],
            "probability": np.where(room >= 0, decisions.probabilities[:, 0], np.nan),
            "floor": self._floors[storey],
            "building": self._buildings[storey],
            "known": decisions.known,
        }
        answered |= {name: np.where(storey >= 0, column, np.nan) for name, column in self._positions(decisions).items()}
        given = {name: getattr(scans, name) for name in ("time", "device") if scans.has(name)}
        return Fixes({"scan": scans.id_as_given, **{name: answered[name] for name in self.columns}, **given})

    def _positions(self, decisions: Decisions) -> dict[str, NDArray[Any]]:
        rooms, _, storey, x, y, radius, _ = decisions
        if self._layout.outlines:
            x, y = self._layout.confine(self._rooms[rooms[:, 0]], x, y, self._floors[storey], self._buildings[storey])
        columns = {"x": x, "y": y, "radius": radius}
        if self._layout.anchor:
            columns["latitude"], columns["longitude"] = self._layout.anchor.degrees(x, y)
        return columns
