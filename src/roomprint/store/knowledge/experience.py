"""What a site has learned from use, kept as the file that the library makes of it, and the scans to learn from next."""

import random
import time
from dataclasses import asdict, dataclass, field
from functools import partial

import numpy as np
import sqlalchemy as sa
from pydantic import TypeAdapter

from roomprint.core.scans import Scans
from roomprint.store.directory import Basis, Names
from roomprint.store.edits import trail
from roomprint.store.edits.moves import Move
from roomprint.store.engine.schema import device_id, experience_parts, experiences, scans, sites, survey
from roomprint.store.records import to_scans
from roomprint.store.site import Site
from roomprint.store.tracks import scans as raw
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.scans import TrackedScan

BATCH = 8000  # scans that are learned from at once, however many came
MOST_DEVICES = 40  # that share a batch
STRETCH = 100  # consecutive scans, which tracking can label better than single ones
PART = 8_000_000  # bytes


@dataclass(frozen=True)
class Loss:
    """A dead emitter that was placed, or that the survey heard loudly, and so is probably the owner's."""

    emitter: str
    room: str  # in which it was loudest
    noticed: float


@dataclass(frozen=True)
class Summary:
    """What use has added to the taught survey."""

    scans: int = 0
    rooms: dict[str, int] = field(default_factory=dict)  # of those scans, how many are in each
    new: tuple[str, ...] = ()  # emitters
    dead: tuple[str, ...] = ()
    travelling: tuple[str, ...] = ()
    replaced: tuple[tuple[str, str], ...] = ()  # each new emitter with its predecessor
    losses: tuple[Loss, ...] = ()


_SUMMARY = TypeAdapter(Summary)


@dataclass(frozen=True)
class Progress:
    through: float = 0.0  # no scan up to this time will be learned from, or from again
    summary: Summary = field(default_factory=Summary)


class Experiences:
    def __init__(self, site: Site) -> None:
        self._site, self._ours = site, experiences.c.site == site.id
        self._our_parts = experience_parts.c.site == site.id

    def progress(self) -> Progress:
        with self._site.database.reading() as connection:
            row = connection.execute(sa.select(*experiences.c["through", "summary"]).where(self._ours)).first()
        # A time in the future was noted while the clock was wrong, and must not stop learning until then.
        through = row.through if row and row.through <= time.time() else 0.0
        return Progress(through, _SUMMARY.validate_python(row.summary if row else {}))

    def file(self) -> tuple[bytes, list[Move]]:
        """The stored file, which is empty if there is none, and the edits' moves that it has yet to follow."""
        parts = sa.select(experience_parts.c.data).where(self._our_parts).order_by(experience_parts.c.part)
        with self._site.database.reading(snapshot=True) as connection:
            data = b"".join(connection.scalars(parts))
            if not data:
                return b"", []
            basis = connection.execute(sa.select(*experiences.c["version", "rooms"]).where(self._ours)).one()
            _, edits = trail.current(connection, self._site.id)
        return data, edits.moves(Basis(*basis))

    def save(self, version: int, data: bytes, progress: Progress) -> bool:
        """Store a file that was made from this version of the site. If the site has changed since, do nothing."""
        with self._site.database.writing() as connection:
            same = sites.update().where(sites.c.id == self._site.id, sites.c.version == version)
            if current := connection.execute(same.values(version=version)).rowcount > 0:  # also locks the site
                self._put(connection, data, progress)
        return current

    def forget(self) -> None:
        """Go back to the taught survey. The scans that are still kept are not learned from again."""
        with self._site.database.writing() as connection:
            self._site.survey.touch(connection)
            self._put(connection, b"", Progress(time.time()))

    def batch(self, start: float, end: float) -> Scans:
        """Up to BATCH of the period's scans that no lesson has, with the same share for each device."""
        devices = [device for device in Devices(self._site).all() if device.time and device.time > start]
        # Half of the shares go to the longest known, so that a flood of new names cannot crowd them out.
        names = [device.name for device in sorted(devices, key=lambda device: device.first_seen or end)]
        known, others = names[: MOST_DEVICES // 2], names[MOST_DEVICES // 2 :]
        names = known + random.Random(start).sample(others, min(len(others), MOST_DEVICES // 2))
        rows = [row for name in names for row in self._share(name, start, end, BATCH // len(names))]
        columns = {"device": [row.device for row in rows], "time": [row.time for row in rows]}
        return to_scans([row.readings for row in rows], **columns)

    def _share(self, device: str, start: float, end: float, most: int) -> list[TrackedScan]:
        """A device's scans of the period, or if they are too many, stretches spread evenly over it."""
        theirs = scans.c.device == device_id(self._site.id, device), scans.c.time <= end
        query = raw.SELECT.where(*theirs).order_by(scans.c.time)
        with self._site.database.reading() as connection:
            read = partial(raw.read, connection, self._site.id)
            extent = sa.select(sa.func.count(), sa.func.min(scans.c.time), sa.func.max(scans.c.time))
            count, first, last = connection.execute(extent.where(*theirs, scans.c.time > start)).one()
            if count <= most:
                rows = read(query.where(scans.c.time > start).limit(most))
            else:
                begins = np.linspace(first, last, most // STRETCH, endpoint=False).tolist()
                stretches = (read(query.where(scans.c.time >= t).limit(STRETCH)) for t in begins)
                rows = list({row.id: row for stretch in stretches for row in stretch}.values())
            lessons = survey.c.site == self._site.id, survey.c.device == device, survey.c.time > start
            taught = set(connection.scalars(sa.select(survey.c.digest).where(*lessons)))
        return [row for row in rows if row.digest not in taught]

    def _put(self, connection: sa.Connection, data: bytes, progress: Progress) -> None:
        site, summary = self._site.id, asdict(progress.summary)
        connection.execute(experiences.delete().where(self._ours))
        connection.execute(experience_parts.delete().where(self._our_parts))
        basis = Basis(self._site.column(connection, "version"), Names(connection, site).rooms.ids)
        connection.execute(
            experiences.insert().values(site=site, through=progress.through, summary=summary, **vars(basis))
        )
        for part, start in enumerate(range(0, len(data), PART)):
            connection.execute(experience_parts.insert().values(site=site, part=part, data=data[start : start + PART]))
