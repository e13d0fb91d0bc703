"""Running as an add-on of Home Assistant: its Supervisor offers the broker, passes on the page, and is told of us."""

import asyncio
import json
import socket
import time
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlsplit

import httpx
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from websockets import WebSocketException
from websockets.asyncio.client import connect

from roomprint.core.errors import RoomprintError
from roomprint.server.live.hub import Hub
from roomprint.server.mqtt.address import Address
from roomprint.server.mqtt.choice import BrokerChoice
from roomprint.store.engine.facts import Facts

NAME = "Home Assistant"  # of the keys that are made for it
FIRST_SITE = "home"
ROLES_SECONDS = 10.0  # for which Home Assistant's list of administrators is believed

_ASKING = (b"authorization", b"Bearer ingress")  # what the page sends in place of a key


@dataclass(frozen=True)
class Supervisor:
    url: str
    token: str = field(repr=False)
    ip: str = ""

    def resolved(self) -> Self:
        """With the `ip` that its requests come from."""
        try:
            return replace(self, ip=socket.gethostbyname(urlsplit(self.url).hostname or self.url))
        except (OSError, ValueError) as error:
            raise RoomprintError(f"There is no Supervisor at {self.url}. Leave --supervisor out.") from error

    async def ask(self, path: str, body: object = None) -> Any:
        """The reply's data. None for a service that no add-on provides."""
        headers = {"Authorization": f"Bearer {self.token}"}
        try:
            async with httpx.AsyncClient(base_url=self.url, headers=headers, trust_env=False) as http:
                reply = await http.request("POST" if body else "GET", path, json=body)
            if path.startswith("/services") and reply.status_code == 400:
                return None
            return reply.raise_for_status().json()["data"]
        except httpx.HTTPError as error:
            raise RoomprintError(f"The Supervisor did not answer {path}: {error!r}. Still trying.") from error

    async def administrators(self) -> set[str]:
        """Their ids in Home Assistant, which tells them only over its WebSocket."""
        url = f"{self.url.replace('http', 'ws', 1)}/core/websocket"
        try:
            async with asyncio.timeout(10), connect(url, proxy=None) as core:
                for message in {"type": "auth", "access_token": self.token}, {"id": 1, "type": "config/auth/list"}:
                    await core.recv()
                    await core.send(json.dumps(message))
                users = json.loads(await core.recv())["result"]
            return {u["id"] for u in users if u["is_owner"] or (u["is_active"] and "system-admin" in u["group_ids"])}
        except (LookupError, OSError, ValueError, WebSocketException) as error:
            raise RoomprintError(f"Home Assistant did not say who its administrators are: {error!r}.") from error


class AddOn:
    """A companion, which is run again every few seconds: the broker may be installed later."""

    def __init__(self, supervisor: Supervisor, broker: BrokerChoice, port: int, addresses: list[str]) -> None:
        self._supervisor, self._broker, self._port, self._addresses = supervisor, broker, port, addresses
        self._introduced: str | None = None  # the key that Home Assistant was given

    async def __call__(self, hub: Hub) -> None:
        mqtt = await self._supervisor.ask("/services/mqtt")
        self._broker.offered = mqtt and Address(
            mqtt["host"], int(mqtt["port"]), bool(mqtt.get("ssl")), mqtt.get("username"), mqtt.get("password")
        )
        if not self._introduced:
            await self._introduce(hub)
        await asyncio.sleep(25)

    async def _introduce(self, hub: Hub) -> None:
        host, own = await self._supervisor.ask("/info"), await self._supervisor.ask("/addons/self/info")
        opened = next(filter(None, (own.get("network") or {}).values()), None)
        self._addresses[:] = [f"http://{host['hostname']}.local:{opened}"] if opened else []
        key = await asyncio.to_thread(_integration_key, hub)
        await hub.refresh()
        config = {"url": f"http://{own['hostname']}:{self._port}", "key": key}
        await self._supervisor.ask("/discovery", {"service": "roomprint", "config": config})
        self._introduced = key


def _integration_key(hub: Hub) -> str:
    """The same at each start, unless it was revoked: the Supervisor holds on to it."""
    facts = Facts(hub.database)
    if (secret := facts.get("integration key")) and hub.gate.keys.find(secret):
        return secret
    site = min((status.id for status in hub.store.sites()), default=None) or hub.store.add_site(FIRST_SITE).id
    facts.set("integration key", secret := hub.gate.keys.add(site, ["admin"], NAME)[1])
    return secret


class Ingress:
    """An administrator of Home Assistant who comes through the Supervisor counts as the owner.

    The Supervisor names the user, but one sign-in opens the pages of all add-ons, so the role is checked here.
    The key for that never leaves this process. The page must ask for it by a header, which no other site can set
    along with Home Assistant's cookie.
    """

    def __init__(self, app: ASGIApp, hub: Hub, supervisor: Supervisor) -> None:
        self._app, self._hub, self._supervisor = app, hub, supervisor
        self._secret, self._lock = "", asyncio.Lock()
        self._administrators, self._believed_until = set[str](), 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_for_a_frame(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    (name, value.replace(b"frame-ancestors 'none'", b"frame-ancestors 'self'"))
                    for name, value in message["headers"]
                ]
            await send(message)

        if (scope.get("client") or [None])[0] != self._supervisor.ip:
            return await self._app(scope, receive, send)
        if scope["type"] == "http" and _ASKING in scope["headers"]:
            if refusal := await self._refusal(Headers(scope=scope).get("x-remote-user-id")):
                return await refusal(scope, receive, send)
            others = [header for header in scope["headers"] if header[0] != _ASKING[0]]
            scope["headers"] = [*others, (_ASKING[0], f"Bearer {await self._owner_key()}".encode())]
        return await self._app(scope, receive, send_for_a_frame)

    async def _refusal(self, user: str | None) -> JSONResponse | None:
        async with self._lock:
            if time.monotonic() >= self._believed_until:
                try:
                    self._administrators = await self._supervisor.administrators()
                except RoomprintError as error:
                    return JSONResponse({"detail": str(error)}, 503)
                self._believed_until = time.monotonic() + ROLES_SECONDS
        if user not in self._administrators:
            return JSONResponse({"detail": "Only an administrator of Home Assistant may use this page."}, 403)
        return None

    async def _owner_key(self) -> str:
        async with self._lock:
            if not await self._hub.gate.find(self._secret):
                self._secret = await asyncio.to_thread(self._hub.gate.keys.replace_owner, NAME)
            return self._secret
