"""The detection table, and the history that Home Assistant exports."""

import logging
from collections.abc import Mapping
from typing import Any

import polars as pl

from roomprint.core.detections import Detections
from roomprint.core.names import emitter_id
from roomprint.formats.cells import Cells
from roomprint.formats.names import SYNONYMS, plain
from roomprint.formats.options import Options
from roomprint.formats.sources import read_each
from roomprint.formats.table import Table, counted, listed
from roomprint.formats.times import Clock

log = logging.getLogger(__name__)

TITLES = {
    "time": (*SYNONYMS["time"], "lastchanged", "lastupdated", "date"),
    "sensor": ("sensor", "sensorid", "entityid", "entity"),
    "state": ("state", "status", "value"),
}
ON = ["on", "true", "1", "yes", "detected", "occupied"]
OFF = ["off", "false", "0", "no", "clear"]
SILENT = ["unavailable", "unknown"]  # Home Assistant's; such a sensor detects nobody


def read_detections(source: Any, **options: Any) -> Detections:
    """Read `time, sensor, state` from a path, a frame or dicts, or from a list of paths."""
    if isinstance(source, Detections):
        return source
    changes = read_each(source, Options.parse(options), _changes).unique(maintain_order=True)
    log.info("Found %s of %s.", counted(len(changes), "detection"), counted(changes["sensor"].n_unique(), "sensor"))
    return Detections.of(changes["time"].to_numpy(), changes["sensor"].to_numpy(), changes["on"].to_numpy())


def _changes(table: Table, options: Options) -> pl.DataFrame:
    titles = _titles(table)
    clock = Clock(table, options, titles["time"], titles.get("date"))
    cells = Cells.whole(table, options)
    if not len(cells):
        raise table.error("There are no detections in it. Export or save it again.")
    sensor = cells.texts(titles["sensor"])
    cells.refuse(sensor.is_null(), titles["sensor"], "but every row needs its sensor.")
    state = cells.texts(titles["state"]).str.to_lowercase().fill_null("")

    # Home Assistant exports whatever its history shows, and a light meter's 0 is no "off".
    binary = ["on", "off"] if plain(titles["sensor"]) == "entityid" else ON + OFF
    wanted = sensor.is_in(sensor.filter(state.is_in(binary)).unique().implode())
    strange = ~state.is_in(ON + OFF + SILENT) & wanted if wanted.any() else state.is_not_null()
    cells.refuse(strange, titles["state"], "which is not on or off. Give the states of motion or presence sensors.")
    if others := sensor.filter(~wanted).unique(maintain_order=True).to_list():
        table.say(f"Left out {listed(others)}, whose states are not on or off.")

    time = clock.seconds(cells)
    cells.refuse(time.is_null(), titles["time"], "but every row needs its time.")
    spelled = sensor.replace({name: emitter_id(name) for name in sensor.unique()})  # as a layout spells it
    return pl.DataFrame({"time": time, "sensor": spelled, "on": state.is_in(ON)}).filter(wanted)


def _titles(table: Table) -> Mapping[str, str]:
    own = {plain(title): title for title in reversed(table.titles)}
    titles = {"date": own["date"]} if "date" in own else {}
    for meaning, names in TITLES.items():
        if not (found := [own[name] for name in names if name in own]):
            raise table.error(
                f"The column {meaning!r} is missing; the columns are {listed(table.titles)}. "
                "A detection table has time, sensor and state."
            )
        titles[meaning] = found[0]
    return titles
