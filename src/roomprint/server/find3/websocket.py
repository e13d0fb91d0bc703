"""FIND3's websocket. It carries pushes and nothing else, since any other JSON crashes the Android app."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect

from roomprint.core.errors import RoomprintError
from roomprint.server.find3 import wire
from roomprint.server.find3.base import enter_family, find3_router, named, refusal
from roomprint.server.find3.reads import latest
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import Access
from roomprint.server.live.hub import cancel
from roomprint.server.live.news import Moved, News

BACKLOG = 2000  # pushes; a slower client misses the oldest

router = find3_router()


@router.websocket("/ws")
async def subscribe(socket: WebSocket, family: str = "", device: str = "") -> None:
    device, everyone = device.strip().lower(), device.strip().lower() == "all"
    try:
        if not (family.strip() and device):
            raise Refused(400, "the websocket needs a family and a device")
        access = await enter_family(socket, family)
        if everyone:
            access.require("read")
        else:
            device = named(access, "read" if access.key.has("read") else "scan", device)
    except RoomprintError as error:
        await socket.send_denial_response(refusal(socket, error, 400))
        return
    backlog: deque[dict[str, Any]] = deque(maxlen=BACKLOG)
    woken, show = asyncio.Event(), wire.push if access.key.has("read") else wire.echo

    spelling = access.site.devices.spelling

    def note(news: News) -> None:
        if isinstance(news, Moved) and news.scan and (everyone or news.device.name == spelling(device)):
            backlog.append(show(news.site, news.device, news.scan))
            woken.set()

    with access.hub.subscribers.subscribed(note, access.site.name):
        await socket.accept()
        sending = asyncio.create_task(_send(socket, access, None if everyone else device, backlog, woken))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            await cancel(sending)


async def _send(
    socket: WebSocket, access: Access, device: str | None, backlog: deque[Any], woken: asyncio.Event
) -> None:
    if access.key.has("read") and device:
        with suppress(RoomprintError):
            stored = await asyncio.to_thread(latest, access, device)
            if stored and not backlog:
                backlog.append(wire.push(access.site.name, *stored[0]))
    with suppress(WebSocketDisconnect):
        while access.hub.gate.honours(access.key):
            if backlog:
                await socket.send_json(backlog.popleft())
                continue
            woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), 1)
        await socket.close(1008, "the key was revoked")
