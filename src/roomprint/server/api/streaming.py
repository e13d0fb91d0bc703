"""Replies that are sent as they are made, so that neither memory nor temporary space limits them."""

import asyncio
import codecs
import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray
from pydantic_core import to_json
from starlette.types import Message, Send

from roomprint import formats
from roomprint.core.scans import Scans
from roomprint.server.api.base import binary
from roomprint.server.http.web import Access, temporary_space

STALLED_SECONDS = 60.0  # an export holds a snapshot of the database, which no client may keep for ever

Format = Literal["csv", "xlsx"]
Readable = Annotated[
    bool, Query(description="For people: titles first, local dates, durations as H:MM:SS, and CSV marked for Excel")
]
Rows = Scans | Iterable[Mapping[str, NDArray[Any]]]
_MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
TABLE: dict[str, Any] = {"response_class": Response, "responses": {200: binary(*_MEDIA_TYPES.values())}}


class Streamed(StreamingResponse):
    """Make it in a thread. The first part is made at once, so that an early failure is a reply of its own."""

    def __init__(self, parts: Iterator[bytes], media_type: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(chain([next(parts)], parts), media_type=media_type, headers=headers)
        self._parts = parts

    async def stream_response(self, send: Send) -> None:
        async def send_soon(message: Message) -> None:
            async with asyncio.timeout(STALLED_SECONDS):
                await send(message)

        try:
            with suppress(TimeoutError):
                await super().stream_response(send_soon)
        finally:
            if isinstance(self._parts, Generator):
                self._parts.close()


def json_list(pages: Iterable[list[Any]]) -> Streamed:
    def parts() -> Iterator[bytes]:
        opening = b"["
        for page in filter(None, pages):
            yield opening + to_json(page)[1:-1]
            opening = b","
        yield b"[]" if opening == b"[" else b"]"

    return Streamed(parts(), "application/json")


def table(access: Access, name: str, rows: Rows, format: Format, readable: bool = False) -> Streamed:
    """Scans, or one or more blocks of columns, as a download in which text stays text."""
    headers = attachment(access, f"{name}.{format}")
    parts = formats.spreadsheet_parts(rows, format)
    with temporary_space("Free some, or download CSV, which needs none."):
        return Streamed(_marked(parts) if readable and format == "csv" else parts, _MEDIA_TYPES[format], headers)


def _marked(parts: Iterator[bytes]) -> Iterator[bytes]:
    """Without a byte order mark, Excel reads UTF-8 in the computer's own code page."""
    yield codecs.BOM_UTF8 + next(parts)
    yield from parts


def attachment(access: Access, name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{access.site.name}-{name}"'}


def layout_file(access: Access, name: str, media_type: str) -> Response:
    """The layout, in the format that the name ends in."""
    with temporary_space(), tempfile.TemporaryDirectory() as folder:
        formats.write_layout(access.site.store.layout(), path := Path(folder, name))
        return Response(path.read_bytes(), media_type=media_type, headers=attachment(access, name))
