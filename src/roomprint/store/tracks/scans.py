"""Writing and reading raw scans.

Each device has vocabularies of its own, which its lock guards, and which go when it is erased or its scans expire.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.core.readings import ByKind
from roomprint.store.directory import Basis, Names
from roomprint.store.edits import trail
from roomprint.store.engine.schema import devices, scans, vocabularies
from roomprint.store.knowledge.survey import DAY
from roomprint.store.tracks.packing import Contents, Vocabulary

_NEWEST = sa.select(sa.func.max(vocabularies.c.id)).where(vocabularies.c.device == devices.c.id).correlate(devices)
_IN_USE = (
    sa.select(devices.c.name, devices.c.id, *vocabularies.c["id", "until", "words"])
    .outerjoin(vocabularies, vocabularies.c.id == _NEWEST.scalar_subquery())
    .where(devices.c.site == sa.bindparam("of"), devices.c.name.in_(sa.bindparam("names", expanding=True)))
)
_BEGIN = vocabularies.insert().returning(vocabularies.c.id)
_GROW = vocabularies.update().where(vocabularies.c.id == sa.bindparam("vocabulary"))
_WORDS = sa.select(*vocabularies.c["id", "words"]).where(vocabularies.c.id.in_(sa.bindparam("ids", expanding=True)))
_ADD = scans.insert()

SELECT = sa.select(devices.c.name, scans).join_from(scans, devices)


class TrackedScan(NamedTuple):
    id: int
    device: str
    time: float
    received: float
    readings: ByKind
    fix: Fix | None
    offline: frozenset[str]
    digest: int
    ranges: dict[str, float] | None = None


@dataclass
class _Open:
    """The vocabulary that a device's next scan may use."""

    id: int
    until: float
    words: Vocabulary

    def takes(self, scan: Contents, time: float) -> bool:
        return self.until - 2 * DAY <= time <= self.until and self.words.has_space_for(scan)


def add(connection: sa.Connection, site: int, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has a device, time, received, digest, readings, fix and version, and perhaps `offline` and `ranges`."""
    names = Names(connection, site)
    device_ids: dict[str, int] = {}
    current: dict[str, _Open] = {}
    wanted = {"of": site, "names": list({row["device"] for row in rows})}
    for name, device_id, id, until, words in connection.execute(_IN_USE, wanted):
        device_ids[name] = device_id
        if id is not None:
            current[name] = _Open(id, until, Vocabulary.from_json(words))
    used = list(current.values())
    packed = []
    for row in rows:
        name, latest = row["device"], max(row["time"], row["received"])
        offline = frozenset(row.get("offline") or ())
        scan = Contents(row["readings"], offline, row["fix"], row["version"], row.get("ranges"))
        if name not in current or not current[name].takes(scan, latest):
            current[name] = _begin(connection, device_ids[name], latest + DAY)
            used.append(current[name])
        vocabulary = current[name]
        packed.append(
            {column: row[column] for column in ("time", "received", "digest")}
            | {"device": device_ids[name], "vocabulary": vocabulary.id}
            | {"packed": vocabulary.words.pack(scan, names.room_id)}
        )
    if grown := [{"vocabulary": one.id, "words": one.words.to_json()} for one in used if one.words.grown]:
        connection.execute(_GROW, grown)
    connection.execute(_ADD, packed)


def _begin(connection: sa.Connection, device: int, until: float) -> _Open:
    words = Vocabulary()
    id = connection.execute(_BEGIN, {"device": device, "until": until, "words": words.to_json()}).scalar_one()
    return _Open(id, until, words)


def of_site(site: int) -> sa.Select[Any]:
    """`SELECT`, for going by the scans' ids. The sum keeps SQLite from going device by device instead."""
    return SELECT.where(devices.c.site + 0 == site)


def read(connection: sa.Connection, site: int, query: sa.Select[Any]) -> list[TrackedScan]:
    """The scans of a query that begins with `SELECT`, with their fixes as they would be now."""
    return of_rows(connection, site, connection.execute(query).all())


def of_rows(connection: sa.Connection, site: int, rows: Sequence[Any]) -> list[TrackedScan]:
    """As `read`, for the rows of one or more such queries."""
    if not rows:
        return []
    _, edits = trail.current(connection, site)
    found = []
    for row, scan in unpacked(connection, rows, edits.rooms.names.__getitem__):
        fix = edits.fix(scan.fix, Basis(scan.version))
        filed = row.id, row.name, row.time, row.received
        found.append(TrackedScan(*filed, scan.readings, fix, scan.offline, row.digest, scan.ranges))
    return found


def unpacked(
    connection: sa.Connection, rows: Sequence[Any], room: Callable[[int], str]
) -> Iterable[tuple[Any, Contents]]:
    """Each row with what it holds. One that has just expired with its vocabulary is left out."""
    stored = connection.execute(_WORDS, {"ids": list({row.vocabulary for row in rows})})
    words = {id: Vocabulary.from_json(text) for id, text in stored}
    return ((row, words[row.vocabulary].unpack(row.packed, room)) for row in rows if row.vocabulary in words)
