"""A fitted model: scans in, fixes out."""

import io
import logging
import math
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Self

import numpy as np

from roomprint import formats, methods
from roomprint.core import modelfile
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.fix import Fix, Fixes
from roomprint.core.layout import Layout
from roomprint.core.pedometer import NO_PACES, NO_SAMPLES, Paces, Pedometer
from roomprint.core.readings import Scan, valid_readings
from roomprint.core.scans import Scans
from roomprint.evidence.sensors import states_at, states_now
from roomprint.inference.batches import Tracks, follow_each, follow_once, locate_each
from roomprint.inference.calibration import Calibration
from roomprint.inference.decoding import Legend
from roomprint.inference.encoding import Encoder
from roomprint.inference.locator import Locator, Mode
from roomprint.inference.phones import Paced, paced
from roomprint.inference.presets import Decoder, preset
from roomprint.inference.ranging import Metres, stood_in, tabled
from roomprint.places import Queries
from roomprint.tracking.state import LONG_GAP, TrackState
from roomprint.tracking.walk import ASSUMED_INTERVAL, Steps
from roomprint.validation.checkup import checkup
from roomprint.validation.drift import Profile
from roomprint.validation.health import Health

__all__ = ["Model", "Step", "TrackState", "Tracker", "load"]

log = logging.getLogger(__name__)

MOST_PACES = 2000  # that a tracker keeps: a quarter of an hour's walking


class Step(NamedTuple):
    """The arguments of `Model.step`, with the time in seconds."""

    state: TrackState | None
    scan: Scan
    time: float
    device: str | None = None
    heading: float | None = None
    offline: Collection[str] = ()
    sensors: Mapping[str, float | None] | None = None
    ranges: Metres | None = None
    paces: Paces | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `roomprint.fit` or `roomprint.load`. It never changes, so threads may share it."""

    id: str
    method_name: str
    emitters: tuple[str, ...]
    calibration: Calibration
    layout: Layout
    locator: Locator
    health: Health
    profile: Profile

    @property
    def method(self) -> methods.Method:
        return self.locator.method

    @property
    def rooms(self) -> tuple[str, ...]:
        return self.method.places.rooms

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of a fix that the survey supports."""
        return self._legend.columns

    def __repr__(self) -> str:
        return f"<Model {self.method_name}: {len(self.rooms)} rooms, {len(self.emitters)} emitters>"

    def locate(
        self,
        scan: Scan | Sequence[Scan],
        device: str | None = None,
        heading: float | None = None,
        always_guess: bool = False,
        ranges: Metres | None = None,
    ) -> Fix:
        """Locate one `{emitter: dBm}` scan, or a burst of them taken in one spot, perhaps with `{anchor: metres}`."""
        burst: Sequence[Any] = scan if isinstance(scan, list | tuple) else [scan]
        queries = self._encoder.burst([stood_in(one, ranges) for one in burst] if ranges else burst, device, heading)
        if ranges:
            queries = queries._replace(ranges=self.locator.ranging.encoded(tabled([ranges])))
        return self._legend.fix(self.locator.locate(queries), 0, always_guess)

    def locate_all(self, scans: Any, by: Literal["session"] | None = None, always_guess: bool = False) -> Fixes:
        """Locate each scan alone, or each session as one burst. `scans` is anything that `read` takes."""
        if by not in (None, "session"):
            raise RoomprintError(f"Scans can be located by session, not by {by!r}.")
        table = formats.read(scans)
        if by is None:
            return self._legend.fixes(table, locate_each(self.locator, self._encoder.singly(table)), always_guess)
        bursts, burst = self._encoder.by_session(table)
        return self._legend.fixes(table, locate_each(self.locator, bursts).take(burst), always_guess)

    def track(
        self,
        scans: Any,
        live: bool = False,
        decoder: Decoder | None = None,
        always_guess: bool = False,
        detections: Any = None,
        inertial: Any = None,
    ) -> Fixes:
        """Follow each device and session over time. With `live`, no answer uses a later scan.

        `detections` are those of the layout's room sensors, as anything that `read_detections` takes.
        `inertial` is a table of the phones' own sensors, or their paces by device and session.
        """
        return next(self.track_chunks([formats.read(scans)], live, decoder, always_guess, detections, inertial))

    def track_chunks(
        self,
        chunks: Iterable[Scans],
        live: bool = False,
        decoder: Decoder | None = None,
        always_guess: bool = False,
        detections: Any = None,
        inertial: Any = None,
    ) -> Iterator[Fixes]:
        """As `track`, for a table in pieces. Each walk goes on from the pieces before, but looks into none ahead."""
        if decoder not in (None, "marginal", "viterbi"):
            raise RoomprintError(f"There is no decoder {decoder!r}. Use marginal or viterbi.")
        if live and decoder == "viterbi":
            raise RoomprintError("The viterbi decoder needs later scans, so it cannot track live. Drop one of the two.")
        mode: Mode = "live" if live else decoder or preset(self.method_name).decoder
        tracks: Tracks = {}
        paces = read_paces(inertial)
        sensors, detected = self.locator.sensors, None if detections is None else formats.read_detections(detections)
        if detected is not None and sensors is None:
            raise RoomprintError(
                "This model has no room sensors. List them as [[sensors]] in its layout, and fit it again."
            )
        for number, scans in enumerate(chunks):
            if number == 0 and not scans.given("time").all():
                log.warning("Scans without a time are taken in row order, %g s apart.", ASSUMED_INTERVAL)
            queries = self._encoder.singly(scans)
            if sensors and detected:
                queries = queries._replace(sensed=states_at(sensors.ids, detected, scans.time))
            decisions = follow_each(self.locator, scans, queries, tracks, mode, paces)
            yield self._legend.fixes(scans, decisions, always_guess)

    def step(
        self,
        state: TrackState | None,
        scan: Scan,
        time: float | datetime,
        device: str | None = None,
        heading: float | None = None,
        offline: Collection[str] = (),
        sensors: Mapping[str, float | None] | None = None,
        ranges: Metres | None = None,
        paces: Paces | None = None,
    ) -> tuple[TrackState, Fix]:
        """One step of live tracking. A late scan leaves the state as it is, and is answered by itself.

        The silence of the `offline` emitters, such as receivers that are down, is held against no place.
        `paces` are the phone's recent ones, from a `Pedometer`. Any used already, or after the scan, are ignored.
        `sensors` gives, for each room sensor that works, the time since which it is on, or None if it is off.
        """
        seconds = time.timestamp() if isinstance(time, datetime) else time
        if not isinstance(seconds, int | float | np.number) or not math.isfinite(seconds):
            raise RoomprintError(f"The time of a scan is a datetime or a number of seconds, not {time!r}.")
        return self.step_all([Step(state, scan, seconds, device, heading, offline, sensors, ranges, paces)])[0]

    def step_all(self, steps: Sequence[Step]) -> list[tuple[TrackState, Fix]]:
        """As `step`, for many tracks at once, which is several times quicker."""
        before = [state if state and state.belongs_to(self._tag) else TrackState() for state, *_ in steps]
        alike = defaultdict[tuple[bool, tuple[int, ...]], list[int]](list)
        steps = [self._bridged(step, state) for step, state in zip(steps, before, strict=True)]
        for row, step in enumerate(steps):
            late = step.time < before[row].time
            alike[late, self._encoder.silent(step.scan, step.offline)].append(row)
        results: list[Any] = [None] * len(steps)
        for (late, down), rows in alike.items():
            _, scans, times, devices, headings, *_, ranges, paces = zip(*[steps[row] for row in rows], strict=True)
            if ranged := tabled(ranges):
                scans = tuple(map(stood_in, scans, ranges))
            states, each = [before[row] for row in rows], np.arange(len(rows) + 1)
            queries = Queries(self._encoder.readings(scans, devices), each, np.array(headings, float), down)
            if (known := self.locator.sensors) and any(steps[row].sensors for row in rows):
                sensed = [states_now(known.ids, steps[row].sensors or {}, steps[row].time) for row in rows]
                queries = queries._replace(sensed=np.array(sensed, np.int8))
            if ranged:
                queries = queries._replace(ranges=self.locator.ranging.encoded(ranged))
            if late:
                decisions = self.locator.locate(queries)
            else:
                spans = zip(scans, pairwise(queries.readings.start.tolist()), strict=True)
                silent = np.array([a == b and not valid_readings(scan) for scan, (a, b) in spans])
                taken = Steps.of(np.array(times, float), queries, silent)
                decisions, states = follow_once(self.locator, self._tag, states, taken, queries, paces)
            for number, row in enumerate(rows):
                results[row] = states[number], self._legend.fix(decisions, number)
        return results

    def _bridged(self, step: Step, state: TrackState) -> Step:
        """While a device lies still, a receiver that has gone offline would still read what it did."""
        if not (step.offline and step.scan) or not 0 <= step.time - state.time <= LONG_GAP:
            return step
        if not len(self._encoder.readings([step.scan], ()).value):
            return step
        resting = {self.emitters[number]: level for number, level in state.resting_levels().items()}
        slope, offset = self.calibration.line(step.device or "")
        held = {name: (level - offset) / slope for name, level in resting.items() if name in step.offline}
        return step._replace(scan=held | dict(step.scan))

    def tracker(self, device: str | None = None) -> "Tracker":
        return Tracker(self, device)

    def check(self, recent: Any = None) -> Health:
        """What limits accuracy and, given recent scans, which emitters have changed and which places lack a name."""
        table = Scans.from_dicts([]) if recent is None else formats.read(recent)
        queries, places = self._encoder.singly(table), self.method.places
        fixes = self._legend.fixes(table, locate_each(self.locator, queries), always_guess=True)
        return checkup(self.health, self.profile, places, self.layout, self.emitters, table, queries.readings, fixes)

    def warm_up(self) -> None:
        """Compile or load the kernels now, so that the first scan does not wait for them."""
        self.step(None, {self.emitters[0]: -60.0}, 0.0)
        if self.locator.reckoner.paths:
            Pedometer().count(NO_SAMPLES)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.method.check_saveable()
        with replacing(path) as scratch, scratch.open("wb") as file:
            modelfile.write(self, file)

    def to_bytes(self) -> bytes:
        self.method.check_saveable()
        modelfile.write(self, file := io.BytesIO())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls._read(io.BytesIO(data), "The stored model")

    @classmethod
    def _read(cls, file: IO[bytes], name: str) -> Self:
        def method_class(stored: Mapping[str, Any]) -> dict[Any, type]:
            method = stored["method_name"]
            if spelled := re.fullmatch(r"<class '(.+)\.(\w+)'>", method):  # as 0.2.0 named a class
                method = ":".join(spelled.groups())
            module = method.partition(":")[0]
            if method not in methods.BUILT_IN and module not in sys.modules:
                raise RoomprintError(f"{name} uses the method {method}. Load it from Python, after importing {module}.")
            return {methods.Method: methods.find(method)}

        return modelfile.read(cls, file, name, method_class)

    @cached_property
    def _tag(self) -> int:
        """By which a track's state knows this model."""
        return int.from_bytes(blake2b(self.id.encode(), digest_size=7).digest())

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(
            self.emitters,
            self.calibration,
            float(self.profile.chance.sum()) / len(self.profile.zones),
            self.locator.ranging,
        )

    @cached_property
    def _legend(self) -> Legend:
        return Legend(self.method.places, self.layout)


class Tracker:
    """Follows one device live, in constant memory."""

    def __init__(self, model: Model, device: str | None = None) -> None:
        self.model, self.device = model, device
        self.state: TrackState | None = None
        self.fix: Fix | None = None
        self._pedometer, self._paces = Pedometer(), NO_PACES

    def sense(self, samples: Any) -> None:
        """Take the next piece of the phone's inertial table. Its steps move the device at the next `update`."""
        self._pedometer, paces = self._pedometer.count(formats.read_inertial(samples))
        self._paces = np.concatenate((self._paces, paces))[-MOST_PACES:]

    def update(
        self,
        scan: Scan,
        time: float | datetime,
        heading: float | None = None,
        sensors: Mapping[str, float | None] | None = None,
        ranges: Metres | None = None,
    ) -> Fix:
        """Where the device is now. A scan older than the last one does not move it."""
        state, fix = self.model.step(self.state, scan, time, self.device, heading, (), sensors, ranges, self._paces)
        if self.fix is None or state is not self.state:
            self.state, self.fix = state, fix
        return self.fix


def read_paces(inertial: Any) -> Paced | None:
    """From anything that `read_inertial` takes, or paces by device and session."""
    if inertial is None or (isinstance(inertial, Mapping) and all(isinstance(key, tuple) for key in inertial)):
        return inertial
    return paced(formats.read_inertial(inertial))


def load(path: str | os.PathLike[str]) -> Model:
    try:
        with Path(path).open("rb") as file:
            return Model._read(file, str(path))
    except OSError as error:
        raise RoomprintError(f"Cannot read the model {path}: {error.strerror}. `roomprint fit` makes one.") from error
