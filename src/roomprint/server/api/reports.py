"""Time, visits and occupancy over a period."""

import time
from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from fastapi import Query, Response
from pydantic import Field

from roomprint.core.errors import RoomprintError
from roomprint.server.api.base import Reader, keyed_router
from roomprint.server.api.periods import Period, Within, existing
from roomprint.server.api.readable import durations, titles
from roomprint.server.api.schemas.base import Reply
from roomprint.server.api.streaming import TABLE, Format, Readable, table
from roomprint.server.http.web import Access
from roomprint.store.alerts.zones import Zones
from roomprint.store.knowledge.survey import DAY
from roomprint.store.tracks import visits
from roomprint.store.tracks.visits import Hour, Total

MAX_DAYS = 732

By = Literal["room", "zone", "device", "group"]

router = keyed_router("reports")


class Report(Reply):
    start: float
    end: float = Field(description="No later than now")
    rooms: list[Total]
    zones: list[Total]
    devices: list[Total]
    groups: list[Total]
    hours: list[Hour] = Field(description="The clock's hours in `timezone`")


@router.get("/report")
def get_report(access: Reader, extent: Within) -> Report:
    """Time and visits by room, zone, device and group, the longest first, and occupancy by hour. Needs read."""
    period, store = extent.period, access.site.store
    start, end = period.start, min(period.end, time.time())
    if not (end - MAX_DAYS * DAY <= start and 0 <= start <= period.end and start < 1e11):
        raise RoomprintError(f"A report needs a start that is before its end, by at most {MAX_DAYS} days.")
    if period.device and not access.key.device:
        existing(access, extent.scope)  # or a slip would pass for a device that was nowhere
    stays, zoning = visits.stays(store, extent.devices, start, end), Zones(store).get()
    rooms = [room for room in stays["room"].unique() if extent.rooms is None or room in extent.rooms]
    stays = stays.filter(pl.col("room").is_in(rooms))
    zones = {room: [extent.scope.zone] if extent.scope.zone else zoning.zones_of(room) for room in rooms}
    in_zones = visits.in_zones(stays, zones)
    visited = in_zones if extent.scope.zone else stays  # to walk within the chosen zone is one visit
    groups = {device.name: device.group for device in list(access.site.devices.values())}
    first = datetime.fromtimestamp(start, period.timezone).replace(minute=0, second=0, microsecond=0).timestamp()
    return Report(
        start=start,
        end=end,
        rooms=visits.totals(stays, pl.col("room")),
        zones=visits.totals(in_zones, pl.col("room")),
        devices=visits.totals(visited, pl.col("device")),
        groups=visits.totals(visited, pl.col("device").replace_strict(groups, default=None, return_dtype=pl.String)),
        hours=visits.hours(stays, first, start, end),
    )


@router.get("/tables/report", **TABLE)
def download_report(
    access: Reader,
    extent: Within,
    by: Annotated[By | Literal["hour"], Query()] = "room",
    format: Format = "csv",
    readable: Readable = False,
) -> Response:
    """One part of the report as a table. Needs read."""
    report = get_report(access, extent)
    if by == "hour":
        columns = _hour_columns(report.hours, extent.period)
    else:
        columns = (_readable_totals if readable else _total_columns)(access, getattr(report, f"{by}s"), by)
    return table(access, f"report-by-{by}", [columns], format, readable)


def _hour_columns(hours: list[Hour], period: Period) -> dict[str, Any]:
    counts = {name: np.array([getattr(hour, name) for hour in hours], float) for name in ("mean", "peak")}
    return {"time": period.by_the_clock(hour.start for hour in hours), **counts}


def _total_columns(access: Access, totals: list[Total], by: By) -> dict[str, Any]:
    columns: dict[str, Any] = {by: np.array([total.name or "" for total in totals], object)}
    if by == "device":
        known = [access.site.devices.get(total.name or "") for total in totals]
        columns["title"] = np.array([(device and device.title) or "" for device in known], object)
    return columns | {name: np.array([getattr(t, name) for t in totals]) for name in ("seconds", "visits", "devices")}


def _readable_totals(access: Access, totals: list[Total], by: By) -> dict[str, Any]:
    names = np.array([total.name or "No group" for total in totals], object)
    amounts = {
        "duration": durations(total.seconds for total in totals),
        "visits": np.array([total.visits for total in totals], int),
    }
    if by == "device":
        return {by: titles(access, names), **amounts, "id": names}
    return {by: names, **amounts, "devices": np.array([total.devices for total in totals], int)}
