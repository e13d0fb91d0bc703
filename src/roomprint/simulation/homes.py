"""A simulated home or ward with fixed receivers, and the tags that they hear.

Rooms are squares on a grid, with doors between neighbours. A tag is carried from one spot to the next and lies there
for a while. It has its own gain, its wearer's body shades it, and receivers miss some of its packets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomprint.arrays import Floats, Ints
from roomprint.core.layout import Emitter, Layout
from roomprint.core.scans import Scans

SIDE, HEIGHT = 4.0, 1.2  # metres: of a room, and from a receiver to a tag beneath it
SPEED = 1.0  # metres a second
# In dB
POWER, PER_DECADE, PER_WALL = -52.0, 24.0, 5.0
PER_RECEIVER, FADING, PER_SPOT, PER_READING = 2.5, 2.5, 2.0, 2.5
SENSITIVITY = -96.0
BODY_SECONDS = 8.0  # over which a wearer turns
WAVES = 4
START = 1_767_603_600.0  # 2026-01-05 09:00 UTC


class Tag(NamedTuple):
    name: str = "tag"
    gain: float = 0.0  # dB
    missed: float = 0.1  # the share of its packets that a receiver within reach misses; most, for a slow advertiser
    body: float = 2.5  # dB by which its wearer shades it; 0 for one that lies on a shelf


WORN = Tag()


class Stay(NamedTuple):
    room: str
    seconds: float


@dataclass(frozen=True)
class Receiver:
    id: str
    room: str
    x: float
    y: float
    offset: float  # dB


class Home:
    """`receivers` of its `rooms` have one each. The list may be changed, as when one dies, moves or is added."""

    def __init__(self, rooms: int = 8, receivers: int = 6, seed: int = 0) -> None:
        self._random = np.random.default_rng((6, seed))
        self._columns = int(np.ceil(np.sqrt(rooms)))
        self.rooms = tuple(f"room {number + 1}" for number in range(rooms))
        self._waves = self._random.normal(0, 0.8, (rooms, WAVES, 2))
        chosen = np.sort(self._random.permutation(rooms)[:receivers])
        self.receivers = [self.receiver(f"receiver-{number + 1}", self.rooms[number]) for number in chosen]

    def receiver(self, id: str, room: str) -> Receiver:
        """One at a random spot of the room."""
        x, y = self._spot(room, self._random)
        return Receiver(id, room, x, y, float(self._random.normal(0, PER_RECEIVER)))

    @property
    def layout(self) -> Layout:
        """What a smart home knows: each receiver's room, and no doors."""
        return Layout(emitters=tuple(Emitter(receiver.id, receiver.room) for receiver in self.receivers))

    def survey(self, rooms: Sequence[str] | None = None, spots: int = 5, scans: int = 4, seed: int = 0) -> Scans:
        """A session in each room, of a few scans at each of a few spots."""
        random, names = np.random.default_rng((7, seed)), np.repeat(rooms or self.rooms, spots)
        spot = np.array([self._spot(room, random) for room in names]).repeat(scans, axis=0)
        time = START + seed * 86_400 + 2.0 * np.arange(len(spot))
        return self._hear(WORN, spot, time, random).with_columns(session=np.char.add(names, f" {seed}").repeat(scans))

    def day(self, seconds: float, stay: float = 120.0, seed: int = 0) -> list[Stay]:
        """Stays in random rooms, of `stay` seconds on average."""
        random, stays = np.random.default_rng((8, seed)), list[Stay]()
        while sum(done.seconds for done in stays) < seconds:
            stays.append(Stay(str(random.choice(self.rooms)), stay * random.lognormal(-0.32, 0.8)))
        return stays

    def live(
        self, stays: Sequence[Stay], tag: Tag = WORN, interval: float = 2.0, start: float | None = None, seed: int = 0
    ) -> Scans:
        """The labelled scans of a tag that makes these stays, and is carried in a straight line between them."""
        random, times, spots = np.random.default_rng((9, seed)), list[float](), list[tuple[float, float]]()
        for room, seconds in stays:
            spot = self._spot(room, random)
            arrival = times[-1] + float(np.hypot(*np.subtract(spot, spots[-1]))) / SPEED if times else 0.0
            times += [arrival, arrival + seconds]
            spots += [spot, spot]
        time = np.arange(0, times[-1], interval)
        path = np.column_stack([np.interp(time, times, axis) for axis in np.array(spots).T])
        return self._hear(tag, path, time + (START + 30 * 86_400 if start is None else start), random)

    def _spot(self, room: str, random: np.random.Generator) -> tuple[float, float]:
        row, column = divmod(self.rooms.index(room), self._columns)
        x, y = SIDE * (np.array([column, row]) + random.uniform(0.1, 0.9, 2))
        return float(x), float(y)

    def _room_numbers(self, spot: Floats) -> Ints:
        column, row = (spot // SIDE).astype(int).T
        return np.asarray(np.minimum(row * self._columns + column, len(self.rooms) - 1))

    def _hear(self, tag: Tag, spot: Floats, time: Floats, random: np.random.Generator) -> Scans:
        hung = np.array([(receiver.x, receiver.y) for receiver in self.receivers])
        distance = np.hypot(np.linalg.norm(spot[:, None] - hung, axis=2), HEIGHT)
        walls = np.abs(spot[:, None] // SIDE - hung // SIDE).sum(axis=2)
        level = (
            POWER
            + tag.gain
            + np.array([receiver.offset for receiver in self.receivers])
            - PER_DECADE * np.log10(distance)
        )
        level -= PER_WALL * walls
        phase = np.einsum("sa,rwa->srw", spot, self._waves[self._room_numbers(hung)]) + np.arange(WAVES)
        level += FADING * np.sqrt(2 / WAVES) * np.cos(phase).sum(axis=2)
        stay = np.cumsum(np.diff(spot, axis=0, prepend=np.nan).any(axis=1)) - 1
        level += PER_SPOT * random.standard_normal((stay[-1] + 1, len(hung)))[stay]
        turn = ((time - time[0]) // BODY_SECONDS).astype(int)
        level += tag.body * random.standard_normal((turn[-1] + 1, len(hung)))[turn]
        level += PER_READING * random.standard_normal(level.shape)
        scan, receiver = np.nonzero((level > SENSITIVITY) & (random.random(level.shape) > tag.missed))
        return Scans.from_readings(
            len(spot),
            scan,
            receiver,
            level[scan, receiver].round(),
            [receiver.id for receiver in self.receivers],
            np.ones(len(hung), np.int8),
            room=np.array(self.rooms, object)[self._room_numbers(spot)],
            time=time,
            device=tag.name,
        )
