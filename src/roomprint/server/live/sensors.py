"""The present state of a site's motion sensors. It is in memory only, so it is unknown after a start."""

from collections.abc import Sequence
from dataclasses import replace

from roomprint.core.layout import Sensor
from roomprint.core.names import identity
from roomprint.server.live.news import Sensed, SensorState

MAX_SENSORS = 2000
REPEATED_SECONDS = 60.0  # within which a source that sends complete lists says each state again


class Sensors:
    def __init__(self) -> None:
        self.known: dict[str, SensorState] = {}  # replaced, not changed, so that any thread may read it

    def apply(self, sensed: Sensed) -> None:
        known = {id: sensor for id, sensor in self.known.items() if id not in sensed.removed}
        for new in sensed.sensors:
            if old := known.get(new.id):
                known[new.id] = _after(old, new)
            elif len(known) < MAX_SENSORS:
                known[new.id] = new
        self.known = known

    def available(self, now: float) -> dict[str, SensorState]:
        """Those whose state is evidence."""
        return {
            id: sensor
            for id, sensor in self.known.items()
            if sensor.on is not None and not (sensor.repeats and now - sensor.seen > REPEATED_SECONDS)
        }

    def of(self, placed: Sequence[Sensor], now: float) -> dict[str, SensorState]:
        """The available ones among a layout's, under its spelling."""
        if not placed:
            return {}
        states = {identity(id): state for id, state in self.available(now).items()}
        return {sensor.id: state for sensor in placed if (state := states.get(identity(sensor.id)))}


def _after(old: SensorState, new: SensorState) -> SensorState:
    """A repeat and a late report leave the state, and since when it has held, as they are."""
    late = new.since < old.since <= new.seen
    state = old if late or new.on == old.on else new
    return replace(state, title=new.title or old.title, seen=new.seen, repeats=new.repeats or old.repeats)
