"""Edits of a whole floor: its name, number, picture and scale."""

from dataclasses import replace
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Doorway, Emitter, Layout, Outline, Plan, Storey
from roomprint.core.names import identity
from roomprint.store.edits.draft import Draft, Edit
from roomprint.store.edits.moves import Level, Point, Renumbering, Scaling
from roomprint.store.edits.shapes import FloorShape, OnFloor, PlanShape
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import changes, plans, survey
from roomprint.store.records import Label
from roomprint.store.values import Metres


class SetFloor(Edit, FloorShape):
    """Add a floor. Or give one another name or number, which all that is on it follows."""

    do: Literal["floor"] = "floor"
    was: OnFloor | None = Field(default=None, description="The floor to change")

    def apply(self, draft: Draft) -> str:
        old, layout = self.was.level if self.was else None, draft.layout
        drawn = any(map(self.level.holds, _on_floors(layout)))
        if old != self.level and (drawn or (old and any(map(self.level.holds, draft.labels())))):
            raise RoomprintError(f"That number belongs to {floor_name(layout, self.level)}. Choose another.")
        draft.level = old or self.level
        others = [storey for storey in layout.floors if not draft.level.holds(storey)]
        taken = {identity(storey.name) for storey in others if storey.building == self.building}
        if self.name.strip() and identity(self.name) in taken:
            raise RoomprintError(f"Another floor is called {self.name} already. Choose another name.")
        draft.layout = replace(layout, floors=(*others, Storey(*self.level, self.name)))
        if old and old != self.level:

            def moved(entries: tuple[Any, ...]) -> tuple[Any, ...]:
                return tuple(
                    replace(e, floor=self.floor, building=self.building) if old.holds(e) else e for e in entries
                )

            draft.layout = replace(
                draft.layout,
                outlines=moved(layout.outlines),
                doorways=moved(layout.doorways),
                plans=moved(layout.plans),
            )
            here, there = ({"floor": level.floor, "building": level.building or None} for level in (self.level, old))
            draft.spare(changes, here, there)
            draft.move(Renumbering(old, self.level))
        name = floor_name(draft.layout, self.level)
        return f"Added {name}" if not old else f"Named {name}" if old == self.level else f"Renumbered {name}"


class RemoveFloor(Edit, OnFloor):
    """Remove a floor with its picture, its outlines, and the scans and emitters that are placed on it."""

    do: Literal["remove floor"] = "remove floor"

    def apply(self, draft: Draft) -> str:
        layout, here = draft.layout, self.level.holds
        given = sa.or_(survey.c.floor.is_not(None), survey.c.x.is_not(None))
        floor, building = sa.func.coalesce(survey.c.floor, 0), sa.func.coalesce(survey.c.building, "")
        emptied = {place.room for place in layout.outlines if here(place)}
        emptied |= {label.room or "" for label in draft.labels() if here(label)}
        emptied |= {emitter.room for emitter in layout.emitters if here(emitter)}
        draft.remove_scans(given, floor == self.floor, building == self.building)
        draft.stop_lessons(here)
        draft.set_plans(plan for plan in layout.plans if not here(plan))
        outlines = tuple(outline for outline in layout.outlines if not here(outline))
        gone = emptied - {outline.room for outline in outlines} - draft.taught() - {""}
        emitters = tuple(emitter for emitter in layout.emitters if not here(emitter))
        gone -= {emitter.room for emitter in emitters if emitter.x is not None}
        draft.layout = replace(
            draft.layout,
            outlines=outlines,
            doors=tuple(door for door in layout.doors if gone.isdisjoint(door)),
            doorways=tuple(way for way in layout.doorways if not here(way)),
            emitters=tuple(emitter for emitter in emitters if emitter.room not in gone),
            sensors=tuple(sensor for sensor in layout.sensors if sensor.room not in gone),
            floors=tuple(storey for storey in layout.floors if not here(storey)),
        )
        draft.level, draft.undo.replaces_ground = self.level, True
        return f"Removed {floor_name(layout, self.level)}"


class SetPicture(Edit, OnFloor):
    """Put an uploaded picture under a floor, move it, or take it away."""

    do: Literal["picture"] = "picture"
    plan: PlanShape | None = None

    def apply(self, draft: Draft) -> str:
        others = [plan for plan in draft.layout.plans if not self.level.holds(plan)]
        draft.level, name = self.level, floor_name(draft.layout, self.level)
        if not self.plan:
            draft.set_plans(others)
            return f"Removed the picture of {name}"
        uploaded = sa.select(plans.c.name).where(plans.c.site == draft.site.id, plans.c.name == self.plan.image)
        if not draft.connection.scalar(uploaded):
            raise Missing(f"There is no picture {self.plan.image!r}. Upload it first.")
        draft.set_plans([*others, Plan(**self.plan.model_dump() | self.level._asdict())])
        return f"{'Set' if draft.undo.added_pictures else 'Moved'} the picture of {name}"


class Scale(Edit, OnFloor):
    """Enlarge a floor's picture about a point, and with it the outlines, the emitters and the survey's positions."""

    do: Literal["scale"] = "scale"
    factor: float = Field(ge=1e-4, le=1e4)
    origin: tuple[Metres, Metres] | None = Field(
        default=None,
        description="The point that stays. On a site's only floor that is the anchor's, if it has one, or else by "
        "default (0, 0). Among other floors the default is the floor's south-west corner, which stays above theirs.",
    )
    only_picture: bool = Field(default=False, description="The rest was measured, not traced from the picture")

    def apply(self, draft: Draft) -> str:
        layout, here = draft.layout, self.level.holds
        move = Scaling(self.level, self._fixed_point(layout), self.factor)

        def plan(old: Plan) -> Plan:
            x, y = move.point((old.x, old.y))
            return replace(old, x=x, y=y, metres_per_pixel=old.metres_per_pixel * self.factor)

        def outline(old: Outline) -> Outline:
            points, *holes = (tuple(map(move.point, ring)) for ring in (old.points, *old.holes))
            return replace(old, points=points, holes=tuple(holes))

        def doorway(old: Doorway) -> Doorway:
            x, y = move.point((old.x, old.y))
            return replace(old, x=x, y=y)

        draft.level = self.level
        draft.set_plans(plan(old) if here(old) else old for old in layout.plans)
        if not self.only_picture:
            draft.layout = replace(draft.layout, outlines=tuple(outline(o) if here(o) else o for o in layout.outlines))
            draft.layout = replace(draft.layout, doorways=tuple(doorway(w) if here(w) else w for w in layout.doorways))
            draft.move(move, survey.c.x.is_not(None))
        return f"Scaled {'the picture of ' * self.only_picture}{floor_name(layout, self.level)}"

    def _fixed_point(self, layout: Layout) -> Point:
        placed = [emitter for emitter in layout.emitters if emitter.x is not None]
        if all(map(self.level.holds, (*layout.plans, *layout.outlines, *placed))):
            anchor = None if self.only_picture else layout.anchor
            return (anchor.x, anchor.y) if anchor else self.origin or (0, 0)
        points = [point for outline in layout.outlines if self.level.holds(outline) for point in outline.points]
        points += [(plan.x, plan.y) for plan in layout.plans if self.level.holds(plan)]
        points += [(emitter.x or 0, emitter.y or 0) for emitter in placed if self.level.holds(emitter)]
        return self.origin or (min((x for x, _ in points), default=0), min((y for _, y in points), default=0))


def floor_name(layout: Layout, level: Level) -> str:
    name = next((storey.name for storey in layout.floors if level.holds(storey)), "")
    name = name or (f"floor {level.floor}" if level.floor else "the ground floor")
    return f"{name} of {level.building}" if level.building else name


def offer_floors(draft: Draft, labels: list[Label]) -> None:
    """Add the floors on which these lie, where the layout has others but lacks them."""
    known = {Level(entry.floor, entry.building) for entry in _on_floors(draft.layout)}
    needed = {Level(label.floor or 0, label.building or "") for label in labels if label.x is not None}
    if known or needed != {Level(0)}:
        added = (Storey(*level) for level in sorted(needed - known))
        draft.layout = replace(draft.layout, floors=(*draft.layout.floors, *added))


def _on_floors(layout: Layout) -> list[Storey | Plan | Outline | Emitter]:
    """All in the layout that makes a floor exist."""
    placed = [emitter for emitter in layout.emitters if Level(emitter.floor, emitter.building).holds(emitter)]
    return [*layout.floors, *layout.plans, *layout.outlines, *placed]
