"""Server-sent events, for every route that streams."""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from roomprint.server.http.web import Access

HEARTBEAT_SECONDS = 5.0

COMMENT = b":\n\n"


def message(data: Any, id: int | None = None) -> bytes:
    named = b"" if id is None else b"id: %d\n" % id
    return named + b"data: %b\n\n" % to_json(data)


class EventStream(StreamingResponse):
    """Sends `messages` for as long as the key, the site and the server last.

    `messages` yields b"" now and then while it has nothing to say. A quiet stream is kept alive with `heartbeat`.
    """

    media_type = "text/event-stream"

    def __init__(
        self,
        access: Access,
        messages: AsyncGenerator[bytes],
        heartbeat: Callable[[], bytes] = lambda: COMMENT,
        status_code: int = 200,  # FastAPI reads its default
    ) -> None:
        super().__init__(_kept_alive(access, messages, heartbeat), status_code, {"X-Accel-Buffering": "no"})


async def _kept_alive(
    access: Access, messages: AsyncGenerator[bytes], heartbeat: Callable[[], bytes]
) -> AsyncIterator[bytes]:
    hub = access.hub
    heartbeat_due = 0.0
    async with aclosing(messages):
        async for said in messages:
            if hub.closing or not hub.gate.honours(access.key) or access.site.store.id not in hub.by_id:
                return
            if said or time.monotonic() >= heartbeat_due:
                heartbeat_due = time.monotonic() + HEARTBEAT_SECONDS
                yield said or heartbeat()
