"""Reports on history: time and visits, and how many devices were present hour by hour.

Stays are a table with the columns device, room, start and end, sorted by device and start, and cut to the period.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import polars as pl
import sqlalchemy as sa
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.store.directory import Names
from roomprint.store.engine.schema import changes, device_id
from roomprint.store.site import Site

MAX_CHANGES = 5_000_000
HOUR = 3600.0

_OURS = changes.c.device == device_id(sa.bindparam("of"), sa.bindparam("name"))
_START = sa.bindparam("start", type_=sa.Double)
_IN_FORCE = sa.select(sa.func.max(changes.c.time)).where(_OURS, changes.c.time <= _START).scalar_subquery()
_CHANGES = (
    sa.select(changes.c.time, changes.c.room)
    .where(_OURS, changes.c.time.between(sa.func.coalesce(_IN_FORCE, _START), sa.bindparam("end")))
    .order_by(changes.c.time, changes.c.id)
)


@dataclass
class Total:
    name: Annotated[str | None, Field(description="Null for the devices that are in no group")]
    seconds: Annotated[float, Field(description="Summed over devices")]
    visits: int
    devices: int


@dataclass
class Hour:
    start: float
    mean: Annotated[float, Field(description="How many devices were present, on average")]
    peak: Annotated[int, Field(description="The most at one time")]


def stays(site: Site, devices: Sequence[str], start: float, end: float) -> pl.DataFrame:
    counts: list[int] = []
    times: list[float] = []
    rooms: list[str | None] = []
    with site.database.reading(snapshot=True) as connection:
        room_names = Names(connection, site.id).rooms.names
        for name in devices:
            rows = connection.execute(_CHANGES, {"of": site.id, "name": name, "start": start, "end": end}).all()
            counts.append(len(rows))
            times += [time for time, _ in rows]
            rooms += [room_names.get(room) for _, room in rows]
            if len(times) > MAX_CHANGES:
                raise RoomprintError(f"That is over {MAX_CHANGES:,} stays. Ask for a shorter period, or for one group.")
    device = pl.Series(devices, dtype=pl.String).gather(np.repeat(np.arange(len(counts)), counts))
    table = pl.DataFrame({"device": device, "room": pl.Series(rooms, dtype=pl.String), "start": np.array(times)})
    following = pl.when(pl.col("device") == pl.col("device").shift(-1)).then(pl.col("start").shift(-1))
    table = table.with_columns(start=pl.col("start").clip(start), end=following.otherwise(float(end)))
    return table.filter(pl.col("room").is_not_null(), pl.col("end") > pl.col("start"))


def in_zones(stays: pl.DataFrame, zones: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Each stay once for each zone of its room, which `zones` gives, and with the zone in the room's place."""
    pairs = [(room, zone) for room, its_zones in zones.items() for zone in its_zones]
    members = pl.DataFrame(pairs, {"room": pl.String, "zone": pl.String}, orient="row")
    joined = stays.join(members, "room", maintain_order="left").sort("zone", maintain_order=True)
    return joined.select("device", "start", "end", room="zone")


def totals(stays: pl.DataFrame, name: pl.Expr) -> list[Total]:
    """By `name`, the longest first. A visit lasts for as long as a device stays in a room without a break."""
    device, room, start, end = map(pl.col, ("device", "room", "start", "end"))
    goes_on = (device == device.shift()) & (room == room.shift()) & (start == end.shift())
    table = stays.with_columns(name=name, begins=~goes_on.fill_null(False)).group_by("name")
    summed = table.agg(seconds=(end - start).sum().round(3), visits=pl.col("begins").sum(), devices=device.n_unique())
    return [Total(*row) for row in summed.sort("seconds", "name", descending=[True, False]).iter_rows()]


def hours(stays: pl.DataFrame, first: float, start: float, end: float) -> list[Hour]:
    """For the hours from `first`, which holds `start`. An hour that the period cuts is averaged over what is left."""
    if end <= start:
        return []
    starts = np.arange(first, end, HOUR)
    edges = np.array([start, *starts[1:], end])
    # Every arrival, departure and edge is a step of the count. Steps at one moment add up, so a move counts once.
    moments, step = np.unique(np.concatenate([stays["start"], stays["end"], edges]), return_inverse=True)
    present = np.bincount(step, np.repeat([1, -1, 0], [len(stays), len(stays), len(edges)])).cumsum()[:-1]
    firsts = np.searchsorted(moments, edges[:-1])
    means = np.add.reduceat(present * np.diff(moments), firsts) / np.diff(edges)
    peaks = np.maximum.reduceat(present, firsts).astype(int)
    return [Hour(*hour) for hour in zip(starts.tolist(), means.round(3).tolist(), peaks.tolist(), strict=True)]
