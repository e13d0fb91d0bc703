"""The ids of a site's rooms and groups. Tables hold ids, and all outside the store speaks in names."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, count
from typing import Any, NamedTuple

import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.core.names import identity
from roomprint.store.engine.schema import groups, rooms, sites

_NAMING = sa.select(sites.c.naming).where(sites.c.id == sa.bindparam("site"))


class Entry(NamedTuple):
    id: int
    name: str
    key: str


@dataclass(frozen=True)
class Directory:
    """Rooms, or groups. Of the entries that share a name, the first stands for all."""

    entries: tuple[Entry, ...] = ()

    @cached_property
    def names(self) -> dict[int, str]:
        return {entry.id: entry.name for entry in self.entries}

    @cached_property
    def ids(self) -> dict[str, int]:
        return {entry.name: entry.id for entry in reversed(self.entries)}

    @cached_property
    def keys(self) -> dict[str, str]:
        return {entry.name: entry.key for entry in reversed(self.entries)}

    def all_ids(self, *names: str) -> list[int]:
        """Including those of what was merged into them."""
        wanted = set(names)
        return [entry.id for entry in self.entries if entry.name in wanted]


@dataclass(frozen=True)
class Basis:
    """The state of a site on which something was made that holds rooms' names and positions, such as a model."""

    version: int = 0
    rooms: Mapping[str, int] = field(default_factory=dict)  # the id of each name


class Translation(NamedTuple):
    """For JSON, in which an id takes a name's place as text."""

    room: Callable[[str], str]
    group: Callable[[str], str]


@dataclass(frozen=True)
class Snapshot:
    """A site's directories at one moment. It can be a cache's key."""

    naming: str
    rooms: Directory = field(compare=False)
    groups: Directory = field(compare=False)

    @property
    def to_names(self) -> Translation:
        return Translation(lambda id: self.rooms.names[int(id)], lambda id: self.groups.names[int(id)])


class Names:
    """A site's directories as one connection sees them. Asking for the id of a new name adds it."""

    def __init__(self, connection: sa.Connection, site: int, naming: str | None = None) -> None:
        """`naming` is that column of the site, if the caller has just read it."""
        self._connection, self._site = connection, site
        self._load(naming)

    @property
    def rooms(self) -> Directory:
        return self._directories[rooms]

    @property
    def groups(self) -> Directory:
        return self._directories[groups]

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(self._naming, self.rooms, self.groups)

    @property
    def to_ids(self) -> Translation:
        return Translation(lambda room: str(self.id(rooms, room)), lambda group: str(self.id(groups, group)))

    @property
    def to_names(self) -> Translation:
        return Translation(lambda id: self.name(rooms, int(id)), lambda id: self.name(groups, int(id)))

    def room(self, id: int | None) -> str | None:
        return None if id is None else self.name(rooms, id)

    def group(self, id: int | None) -> str | None:
        return None if id is None else self.name(groups, id)

    def room_id(self, name: str | None) -> int | None:
        return self.id(rooms, name) if name else None

    def group_id(self, name: str | None) -> int | None:
        return self.id(groups, name) if name else None

    def name(self, table: sa.Table, id: int) -> str:
        if id not in self._directories[table].names:  # another transaction has just added it
            self._load()
        return self._directories[table].names[id]

    def id(self, table: sa.Table, name: str) -> int:
        if name not in self._directories[table].ids:
            self.add(table, [name])
        return self._directories[table].ids[name]

    def add(self, table: sa.Table, names: Iterable[str], keys: Mapping[str, str] | None = None) -> None:
        """Give ids to those that have none, and if possible these `keys`."""
        wanted = [name for name in dict.fromkeys(names) if name not in self._directories[table].ids]
        if not wanted:
            return
        self.renew()  # which locks the site, and so shows what others have added
        directory = self._directories[table]
        taken = {identity(entry.key) for entry in directory.entries}
        new = [name for name in wanted if name not in directory.ids]
        rows = [{"name": name, "key": _free_key(name, (keys or {}).get(name, name), taken)} for name in new]
        if rows:
            self._connection.execute(table.insert().values(site=self._site, merged=False), rows)
            self.renew()

    def rename(self, table: sa.Table, old: str, new: str, keeps_key: bool) -> None:
        """Whatever has the new name already is one with it afterwards, under the key of one of the two."""
        ours = table.update().where(table.c.site == self._site)
        if new in self._directories[table].ids and new != old:
            self._connection.execute(ours.where(table.c.name == (new if keeps_key else old)).values(merged=True))
        self._connection.execute(ours.where(table.c.name == old).values(name=new))
        self.renew()

    def renew(self) -> None:
        """To be called after any change to the directories."""
        naming = new_naming()
        self._connection.execute(sites.update().where(sites.c.id == self._site).values(naming=naming))
        self._load(naming)

    def _load(self, naming: str | None = None) -> None:
        self._naming: str = naming or self._connection.scalar(_NAMING, {"site": self._site}) or new_naming()
        self._directories = _remembered(self._naming)
        for table in (rooms, groups):
            if table not in self._directories:
                query = sa.select(*table.c[Entry._fields]).where(table.c.site == self._site)
                found = self._connection.execute(query.order_by(table.c.merged, table.c.id))
                self._directories[table] = Directory(tuple(map(Entry._make, found)))


def new_naming() -> str:
    """Random, so that what a transaction saw before it was rolled back is never taken for a later state."""
    return secrets.token_hex(8)


@lru_cache(maxsize=256)  # every transaction of scans needs them
def _remembered(naming: str) -> dict[sa.Table, Directory]:
    return {}


def _free_key(name: str, wanted: str, taken: set[str]) -> str:
    candidates = chain([wanted, name], (f"{name} {number}" for number in count(2)))
    key = next(key for key in candidates if identity(key) not in taken)
    taken.add(identity(key))
    return key


def translated_fix(fix: Fix, room: Callable[[str], str | None]) -> Fix:
    """The fix under other names. A room that gets None is no more, and rooms that get one name are one."""
    if fix.room is None and not fix.rooms:
        return fix
    likeliest = None if fix.room is None else room(fix.room)
    if likeliest is None and fix.room is not None:
        return Fix(False) if fix.x is None else replace(fix, room=None, probability=None, rooms=())
    chances: dict[str, float] = {}
    for old, chance in fix.rooms:
        if (new := room(old)) is not None:
            chances[new] = min(chances.get(new, 0) + chance, 1.0)
    probability = chances.get(likeliest or "", fix.probability)
    return replace(fix, room=likeliest, probability=probability, rooms=tuple(chances.items()))


def translated_layout(layout: Mapping[str, Any], room: Callable[[str], str]) -> dict[str, Any]:
    """A layout's `to_dict` under other names. Rooms that get one name have no door between them."""

    def translated(entry: Any) -> Any:
        return entry | {"room": room(entry["room"])} if isinstance(entry, dict) and entry.get("room") else entry

    parts = {
        name: list(map(translated, part)) if isinstance(part, list | tuple) else part for name, part in layout.items()
    }
    doors: dict[frozenset[str], tuple[str, str]] = {}
    for first, second in layout.get("doors", ()):
        door = room(first), room(second)
        if door[0] != door[1]:
            doors.setdefault(frozenset(door), door)
    return parts | {"doors": list(doors.values())}
