"""Zones, which are named sets of rooms, and limits on how long a stay may last."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import ConfigDict, Field, model_validator

from roomprint.core.errors import RoomprintError
from roomprint.core.names import identity
from roomprint.store.directory import Names, Snapshot, Translation
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import sites, zoning
from roomprint.store.names import Spellings
from roomprint.store.site import Site
from roomprint.store.values import Name, Strict

MAX_ZONES = MAX_LIMITS = 200

Rooms = Annotated[list[Name], Field(max_length=2000)]

_OURS = zoning.c.site == sa.bindparam("of")
_READ = sa.select(zoning.c.state, sites.c.naming).join(sites).where(_OURS)
_LOCK = sa.select(zoning.c.state).where(_OURS).with_for_update()


class Scope(Strict):
    """Where, and who. What is left out means any."""

    room: Name | None = None
    zone: Name | None = None
    device: Name | None = None
    group: Name | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.room and self.zone:
            raise ValueError("give a room or a zone, not both")
        return self

    def translated(self, to: Translation) -> Self:
        room, group = self.room and to.room(self.room), self.group and to.group(self.group)
        return self.model_copy(update={"room": room, "group": group})


class Limit(Scope):
    """On how long a stay may last, or on how many devices are in a place.

    A stay that outlasts it causes one `stayed` event. Without a room or a zone, that holds in every room.
    """

    seconds: float | None = Field(
        default=None, ge=1, le=31_622_400, description="The longest stay; or for how long a count may be wrong"
    )
    at_least: int | None = Field(default=None, ge=1, le=20_000, description="Devices")
    at_most: int | None = Field(default=None, ge=0, le=20_000, description="Devices")

    @property
    def counts(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    @model_validator(mode="after")
    def _can_be_kept(self) -> Self:
        if self.seconds is None and not self.counts:
            raise ValueError("give seconds, at_least or at_most")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("the minimum must not be above the maximum")
        if self.counts and self.device:
            raise ValueError("a limit that counts takes a group, not one device")
        return self


class Zoning(Strict):
    model_config = ConfigDict(frozen=True)

    zones: dict[Name, Rooms] = Field(default={}, max_length=MAX_ZONES, description="The rooms of each zone")
    limits: dict[Name, Limit] = Field(default={}, max_length=MAX_LIMITS)

    def translated(self, to: Translation) -> "Zoning":
        zones = {zone: list(dict.fromkeys(map(to.room, rooms))) for zone, rooms in self.zones.items()}
        limits = {name: limit.translated(to) for name, limit in self.limits.items()}
        return Zoning.model_construct(zones=zones, limits=limits)

    def zones_of(self, room: str) -> list[str]:
        return self._zones_by_room.get(identity(room), [])

    def zone(self, name: str) -> str:
        """The zone's own spelling."""
        if (known := Spellings(self.zones).of(name)) not in self.zones:
            raise Missing(f"There is no zone {name!r}. Zones: {', '.join(self.zones) or 'none yet'}.")
        return known

    @cached_property
    def _zones_by_room(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for zone, rooms in self.zones.items():
            for room in set(map(identity, rooms)):
                found.setdefault(room, []).append(zone)
        return found


class Zones:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site.id, site.database

    def read(self, connection: sa.Connection) -> Zoning:
        state, naming = connection.execute(_READ, {"of": self._site}).first() or ("{}", None)
        return _parsed(state, Names(connection, self._site, naming).snapshot)

    def get(self) -> Zoning:
        with self._database.reading() as connection:
            return self.read(connection)

    def put_zone(self, name: str, rooms: list[str]) -> None:
        if not rooms:
            raise RoomprintError("A zone needs at least one room. Choose some, or remove the zone.")
        self._edit(lambda new: new.zones.update({Spellings(new.zones).of(name): list(dict.fromkeys(rooms))}))

    def remove_zone(self, name: str) -> None:
        def remove(new: Zoning) -> None:
            del new.zones[zone := new.zone(name)]
            if used := [title for title, limit in new.limits.items() if limit.zone == zone]:
                raise RoomprintError(f"The limit {used[0]!r} is on this zone. Remove or change it first.")

        self._edit(remove)

    def put_limit(self, name: str, limit: Limit) -> None:
        def put(new: Zoning) -> None:
            new.limits[Spellings(new.limits).of(name)] = limit.model_copy(
                update={"zone": limit.zone and new.zone(limit.zone)}
            )

        self._edit(put)

    def remove_limit(self, name: str) -> None:
        def remove(new: Zoning) -> None:
            if new.limits.pop(Spellings(new.limits).of(name), None) is None:
                raise Missing(f"There is no limit {name!r}.")

        self._edit(remove)

    def hand_over(self, connection: sa.Connection, device: str, heir: str | None) -> None:
        """The limits on this one device become the heir's, or go."""

        def hand_over(new: Zoning) -> None:
            for name in [name for name, limit in new.limits.items() if limit.device == device]:
                if heir:
                    new.limits[name] = new.limits[name].model_copy(update={"device": heir})
                else:
                    del new.limits[name]

        self.change(connection, hand_over)

    def change(self, connection: sa.Connection, edit: Callable[[Zoning], object]) -> None:
        connection.execute(self._database.insert_new(zoning).values(site=self._site, state="{}"))
        stored = Zoning.model_validate_json(connection.execute(_LOCK, {"of": self._site}).scalar_one())
        names = Names(connection, self._site)
        old, new = stored.translated(names.to_names), stored.translated(names.to_names)
        edit(new)
        if len(new.zones) > MAX_ZONES or len(new.limits) > MAX_LIMITS:
            raise RoomprintError(f"A site holds at most {MAX_ZONES} zones and {MAX_LIMITS} limits. Remove one first.")
        changed = new.translated(names.to_ids)
        # What is unchanged keeps its own ids, which undoing a merge of rooms tells apart again.
        changed.zones.update({name: stored.zones[name] for name in new.zones if new.zones[name] == old.zones.get(name)})
        changed.limits.update(
            {name: stored.limits[name] for name in new.limits if new.limits[name] == old.limits.get(name)}
        )
        connection.execute(zoning.update().where(zoning.c.site == self._site).values(state=changed.model_dump_json()))

    def _edit(self, edit: Callable[[Zoning], object]) -> None:
        with self._database.writing() as connection:
            self.change(connection, edit)


@lru_cache(maxsize=64)  # every transaction of scans reads it
def _parsed(state: str, names: Snapshot) -> Zoning:
    return Zoning.model_validate_json(state).translated(names.to_names)
