"""Tables for spreadsheets, the layout, and a whole site as one file."""

import asyncio
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from roomprint.core.errors import RoomprintError
from roomprint.core.fix import ANSWERS, Fix
from roomprint.core.scans import TEXT_COLUMNS
from roomprint.server.api.base import Admin, Reader, binary, keyed_router
from roomprint.server.api.devices import stays
from roomprint.server.api.periods import Asked, Period, Within
from roomprint.server.api.readable import durations, titles
from roomprint.server.api.streaming import TABLE, Format, Readable, Streamed, attachment, layout_file, table
from roomprint.server.http.web import Access, chunks, temporary_space
from roomprint.store import archive
from roomprint.store.tracks.history import History, Stay, TrackedFix

MAX_IMPORT = 2_000_000_000
MAX_TABLE_ROWS = 200_000

_GZIP, _TOML = "application/gzip", "application/toml"

router = keyed_router("downloads")


@router.get("/tables/survey", **TABLE)
def download_survey(access: Admin, format: Format = "csv", readable: Readable = False) -> Response:
    """The survey as a long scan table, which `roomprint fit` and `evaluate` read. Needs admin."""
    return table(access, "survey", access.site.store.survey.scans(), format, readable)


@router.get("/tables/history", **TABLE)
def download_history(access: Reader, extent: Within, format: Format = "csv", readable: Readable = False) -> Response:
    """A row for each stay: the `time` when it began, and the `seconds` that it lasted if it is over. Needs read.

    If `readable`, stays are cut to the period, and have a `start`, an `end`, a `duration` and `duration_minutes`.
    """
    found = stays(access, extent, MAX_TABLE_ROWS)
    if readable:
        return table(access, "history", [_readable_stays(access, found, extent.period)], format, readable)
    rows = [
        vars(stay) | {"time": stay.start, "seconds": stay.end and round(stay.end - stay.start, 3)} for stay in found
    ]
    columns = _columns(rows, ("device", "time", "seconds", "status", "room", "floor", "building"))
    return table(access, "history", [columns], format)


@router.get("/tables/fixes", **TABLE)
def download_fixes(access: Reader, period: Asked, format: Format = "csv", readable: Readable = False) -> Response:
    """A fix table of the raw scans that are still kept. Needs read."""
    history = History(access.site.store)
    ids = history.scan_ids(period.device, period.start, period.end, MAX_TABLE_ROWS + 1)
    if len(ids) > MAX_TABLE_ROWS:
        raise RoomprintError(f"That is over {MAX_TABLE_ROWS:,} fixes. Ask for a shorter period, or for one device.")
    blocks = map(_fix_columns, history.fixes(ids))
    shown = (_readable_fixes(access, block, period) for block in blocks) if readable else blocks
    return table(access, "fixes", shown, format, readable)


@router.get("/layout.toml", response_class=Response, responses={200: binary(_TOML)})
def download_layout(access: Reader) -> Response:
    """The layout as a file, which `roomprint fit --layout` reads. Needs read."""
    return layout_file(access, "layout.toml", _TOML)


@router.get("/export", response_class=Response, responses={200: binary(_GZIP)})
def export_site(access: Admin) -> StreamingResponse:
    """The whole site, except its keys. Needs admin."""
    return Streamed(archive.export(access.site.store), _GZIP, attachment(access, "site.jsonl.gz"))


@router.post("/import", status_code=204, openapi_extra={"requestBody": binary("application/octet-stream")})
async def import_site(access: Admin, request: Request) -> None:
    """Fill a site that has no scans or devices from an export. Needs admin."""
    with temporary_space(), tempfile.TemporaryFile() as file:
        async for chunk in chunks(request, MAX_IMPORT):
            file.write(chunk)
        file.seek(0)
        await asyncio.to_thread(archive.restore, access.site.store, file)
    await access.hub.refresh()


def _readable_stays(access: Access, found: list[Stay], period: Period) -> dict[str, Any]:
    rows, last = [], min(period.end, time.time())
    for stay in found:
        start, end = max(stay.start, period.start), min(stay.end or last, last)
        if start < end:
            rows.append(vars(stay) | {"start": start, "end": end})
    stored = _columns(rows, ("device", "room", "start", "end", "status", "floor", "building"))
    return {
        "device": titles(access, stored["device"]),
        "room": stored["room"],
        "start": period.by_the_clock(stored["start"]),
        "end": period.by_the_clock(stored["end"]),
        "duration": durations(stored["end"].round() - stored["start"].round()),
        "duration_minutes": ((stored["end"] - stored["start"]) / 60).round(2),
        **{name: stored[name] for name in ("status", "floor", "building")},
        "id": stored["device"],
    }


def _readable_fixes(access: Access, stored: dict[str, Any], period: Period) -> dict[str, Any]:
    return {
        "device": titles(access, stored["device"]),
        "time": period.by_the_clock(stored["time"]),
        **{name: stored[name] for name in (*ANSWERS, "scan")},
        "id": stored["device"],
    }


def _fix_columns(page: list[TrackedFix]) -> dict[str, Any]:
    rows = [
        {name: getattr(past.fix or Fix(False), name) for name in ANSWERS}
        | {"scan": str(past.id), "time": past.time, "device": past.device}
        for past in page
    ]
    return _columns(rows, ("scan", *ANSWERS, "time", "device"))


def _columns(rows: list[dict[str, Any]], names: Sequence[str]) -> dict[str, Any]:
    types = dict.fromkeys(("scan", "status", *TEXT_COLUMNS), object) | {"known": bool}
    return {name: np.array([row[name] for row in rows], types.get(name, float)) for name in names}
