"""Surveying by walking: the scans that a device made between the surveyor's taps join the survey, as one edit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import Field, field_validator

from roomprint.arrays import Floats
from roomprint.core.errors import RoomprintError
from roomprint.core.pedometer import SLOWEST
from roomprint.core.waypoints import COVERED, between_waypoints
from roomprint.store.edits.draft import Draft, Edit
from roomprint.store.edits.floors import offer_floors
from roomprint.store.edits.journal import Outdated
from roomprint.store.edits.moves import Level, Outlined
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import survey, taps
from roomprint.store.knowledge.survey import row
from roomprint.store.knowledge.walks import Tap, Walk, Walks
from roomprint.store.records import Label, Record
from roomprint.store.settings import Settings
from roomprint.store.tracks import paces
from roomprint.store.tracks.devices import Device, Devices
from roomprint.store.tracks.history import History
from roomprint.store.values import Id, Metres, Name
from roomprint.store.words import counted

MOST_TAPS = 2000
MOST_SCANS = 20_000
LONGEST_HOURS = 3
SAME_SPOT = 2.0  # metres between two taps, for a surveyor who stood still
# A leg that took longer than this allows had a stop in it, and only steps can tell where.
SLOWEST_SPEED, SPARE_SECONDS = 0.3, 15.0  # metres a second, and seconds
LOOKED_BACK = 600.0  # seconds before the walk, from which a phone may still repeat a cached scan


class AddWalk(Edit):
    """Put into the survey the scans that a device has made, or that receivers made of it, between these taps."""

    device: Name
    version: Id | None = Field(
        default=None, description="From `GET edits`, as the walk began. If the plan has moved since, the reply is 412."
    )
    taps: list[Tap] = Field(
        min_length=2,
        max_length=MOST_TAPS,
        description="The start, each turn and the end, timed by the server's clock. The way between two is straight.",
    )

    @field_validator("taps")
    @classmethod
    def _in_order(cls, taps: list[Tap]) -> list[Tap]:
        if any(later.time <= earlier.time for earlier, later in pairwise(taps)):
            raise ValueError("each tap must be later than the one before")
        if taps[-1].time - taps[0].time > LONGEST_HOURS * 3600:
            raise ValueError(f"a walk lasts at most {LONGEST_HOURS} hours, so give the times in seconds, or split it")
        return [tap.model_copy(update={"building": tap.building or None}) for tap in taps]

    def apply(self, draft: Draft) -> str:
        site, connection = draft.site, draft.connection
        if self.version is not None and site.column(connection, "moved") > self.version:
            raise Outdated("The plan was scaled or moved during this walk, so it was not saved. Walk it again.")
        device = Devices(site).lock(connection, [self.device], ()).find(self.device)
        if device is None:
            raise Missing(f"There is no device {self.device!r}. A device appears with its first scan.")
        start, end = self.taps[0].time, self.taps[-1].time
        walk = Walk(self.taps, paces.between(connection, site.id, device, start, end + SLOWEST))
        made = list(self._made(draft, device))
        if not made:
            raise RoomprintError(
                "The device made no new scan during this walk. Check that it is scanning, and that its clock is right."
            )
        placed = _placed(walk, made, Outlined(draft.layout.outlines))
        if not placed:
            raise RoomprintError(
                "No scan could be placed, since the taps are on different floors or too long apart. "
                "Tap at each turn, and both when you stop and when you go on."
            )
        same = survey.c.device == device.name, survey.c.time.between(start, end), survey.c.deleted.is_(None)
        taught = set(connection.scalars(sa.select(survey.c.digest).where(survey.c.site == site.id, *same)))
        if not (new := [(record, digest) for record, digest in placed if digest not in taught]):
            raise RoomprintError("The scans of this walk are in the survey already.")

        session = site.survey.open_session(connection, device.name)
        site.survey.insert(connection, [row(session, record) | {"digest": digest} for record, digest in new])
        Walks(site).add(connection, session, walk)
        offer_floors(draft, [record.label for record, _ in new])
        draft.undo.added_sessions.append(session)
        draft.scans, draft.level = len(new), _level(self.taps[-1])
        return _summary(walk, len(new), left_out=len(made) - len(placed))

    def _made(self, draft: Draft, device: Device) -> Iterator[tuple[Record, int]]:
        """The scans of the walk with their digests, each under the time at which it was measured."""
        start, end = self.taps[0].time, self.taps[-1].time
        # A scan by receivers is the mean since the one before, so it belongs half a window earlier.
        window = Settings.model_construct(**draft.site.column(draft.connection, "settings")).window_seconds
        lag = window / 2 if device.by_receivers else 0.0
        history = History(draft.site)
        before = history.between(draft.connection, device.name, start - LOOKED_BACK, start + lag, 1)
        during = history.between(draft.connection, device.name, start + lag, end + lag, MOST_SCANS + 1)
        if len(during) > MOST_SCANS:
            raise RoomprintError(f"A walk holds at most {MOST_SCANS:,} scans. Split it into shorter ones.")
        last = None
        for scan in [*(scan for scan in before if scan.time < start + lag), *reversed(during)]:
            record = Record(device.name, scan.time - lag, scan.readings, offline=scan.offline, ranges=scan.ranges)
            is_cached = record.content() == last  # and so was taken somewhere else
            last = record.content()
            if scan.time >= start + lag and not (is_cached or record.is_empty):
                yield record, scan.digest


class MoveTap(Edit):
    """Put one tap of a walk where it belongs. The scans on its two legs follow."""

    do: Literal["move tap"] = "move tap"
    session: Id
    tap: int = Field(ge=0, description="Its place among the walk's taps, from 0")
    x: Metres
    y: Metres

    def apply(self, draft: Draft) -> str:
        walks = Walks(draft.site)
        old = walks.read(draft.connection, self.session).taps
        if self.tap >= len(old):
            raise Missing(f"That walk has {len(old)} taps, which are numbered from 0.")
        moved = old[self.tap]
        draft.update(taps, {"x": self.x, "y": self.y}, taps.c.session == self.session, taps.c.time == moved.time)

        start, end = old[max(self.tap - 1, 0)].time, old[min(self.tap + 1, len(old) - 1)].time
        which = survey.c.session == self.session, survey.c.time.between(start, end), survey.c.x.is_not(None)
        times = draft.connection.scalars(sa.select(survey.c.time).where(*which)).all()
        points = _points(walks.read(draft.connection, self.session), np.array(times, float))
        point_at = dict(zip(times, points.tolist(), strict=True))
        outlined, names = Outlined(draft.layout.outlines), draft.names

        def follow(stored: dict[str, Any]) -> dict[str, Any]:
            before = Label(names.room(stored["room"]), stored["x"], stored["y"], stored["floor"], stored["building"])
            x, y = point_at[stored["time"]]
            after = outlined.moved(before, replace(before, x=x, y=y))
            room = stored["room"] if after.room == before.room else names.room_id(after.room)
            return stored | {"room": room, "x": x, "y": y}

        draft.overwrite(survey, ("time", *vars(Label())), follow, which)
        draft.level = _level(moved)
        return f"Moved a tap and {counted(draft.scans, 'scan')}"


def _level(tap: Tap) -> Level:
    return Level(tap.floor or 0, tap.building or "")


def _metres(start: Tap, end: Tap) -> float:
    return math.dist((start.x, start.y), (end.x, end.y))


def _points(walk: Walk, times: Floats) -> Floats:
    """To the centimetre."""
    tap_times, tapped = np.array([tap.time for tap in walk.taps]), np.array([(tap.x, tap.y) for tap in walk.taps])
    return between_waypoints(times.clip(tap_times[0], tap_times[-1]), tap_times, tapped, walk.paces).round(2)


def _is_followed(walk: Walk, start: Tap, end: Tap) -> bool:
    """Whether it is known where on this leg the surveyor was at each moment."""
    if _level(start) != _level(end):
        return False
    metres, seconds = _metres(start, end), end.time - start.time
    if metres <= SAME_SPOT or seconds <= SPARE_SECONDS + metres / SLOWEST_SPEED:
        return True
    own = walk.paces[(walk.paces["time"] > start.time) & (walk.paces["time"] <= end.time)]
    return bool(own["seconds"][np.isfinite(own["length"])].sum() >= COVERED * seconds)


def _placed(walk: Walk, scans: Sequence[tuple[Record, int]], outlined: Outlined) -> list[tuple[Record, int]]:
    """Those on legs that can be followed, with their labels."""
    times = np.array([record.time for record, _ in scans], float)
    followed = [_is_followed(walk, *leg) for leg in pairwise(walk.taps)]
    legs = np.searchsorted([tap.time for tap in walk.taps[1:-1]], times).tolist()
    placed = []
    for (record, digest), leg, (x, y) in zip(scans, legs, _points(walk, times).tolist(), strict=True):
        if followed[leg]:
            label = Label(None, x, y, walk.taps[leg].floor, walk.taps[leg].building)
            label = replace(label, room=outlined.room_of(label) or None)
            placed.append((replace(record, label=label), digest))
    return placed


def _summary(walk: Walk, scans: int, left_out: int) -> str:
    metres = sum(_metres(start, end) for start, end in pairwise(walk.taps) if _level(start) == _level(end))
    summary = f"Walked {metres:,.0f} m, with {counted(scans, 'scan')}"
    if walk.steps:
        summary += f" and {counted(walk.steps, 'step')}"
    return f"{summary}, leaving out {left_out:,} from a stop or between floors" if left_out else summary
