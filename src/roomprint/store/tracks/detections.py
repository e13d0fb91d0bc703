"""The changes of state of a site's motion sensors. They go when raw scans do."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from roomprint.core.detections import Detections
from roomprint.store.engine.schema import detections
from roomprint.store.site import Site

_OF_SENSOR = (detections.c.site == sa.bindparam("of")) & (detections.c.sensor == sa.bindparam("id"))
_IN_FORCE = (
    sa.select(detections.c.time, detections.c.on)
    .where(_OF_SENSOR, detections.c.time <= sa.bindparam("at"))
    .order_by(detections.c.time.desc())
    .limit(1)
)


class Detection(NamedTuple):
    time: float
    sensor: str
    on: bool


class DetectionLog:
    def __init__(self, site: Site) -> None:
        self._site = site

    def add(self, connection: sa.Connection, states: Iterable[Detection]) -> int:
        """Store those that are changes. Returns how many they are."""
        stored = 0
        for state in sorted(states, key=lambda state: state.time):
            key = {"of": self._site.id, "id": state.sensor, "at": state.time}
            before = connection.execute(_IN_FORCE, key).first()
            if before is None or before.on != state.on:
                connection.execute(detections.delete().where(_OF_SENSOR, detections.c.time == state.time), key)
                row = {"site": self._site.id} | state._asdict()
                connection.execute(self._site.database.insert_new(detections), row)
                stored += 1
        return stored

    def between(self, start: float, end: float) -> Detections:
        """The changes of the period, and each sensor's last one before it."""
        ours = detections.c.site == self._site.id
        last = sa.select(detections.c.sensor, sa.func.max(detections.c.time)).where(ours, detections.c.time < start)
        in_force = sa.tuple_(detections.c.sensor, detections.c.time).in_(last.group_by(detections.c.sensor))
        query = sa.select(*detections.c[*Detection._fields]).where(
            ours, detections.c.time.between(start, end) | in_force
        )
        with self._site.database.reading() as connection:
            return Detections.of(*zip(*connection.execute(query), strict=True))
