"""The server's HTTP API, for the site that a key belongs to."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientTimeout
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from homeassistant.util.json import json_loads

_PATIENCE = ClientTimeout(connect=10, sock_read=30)  # the stream says something every five seconds


class Failure(HomeAssistantError):
    """The server was not reached, or could not do it now."""


class Refused(Failure):
    """The server said what is wrong with the request."""


class BadKey(Failure):
    """The key is unknown, or lacks a right."""


class Client:
    def __init__(self, hass: HomeAssistant, url: str, key: str) -> None:
        self.url, self._key, self._session = url, key, async_get_clientsession(hass)

    async def ask(self, method: str, path: str, body: object = None) -> Any:
        """A path is within the site unless it begins with a slash."""
        async with self._reply(method, path, body) as reply:
            return json_loads(await reply.read() or "null")

    async def stream(self, path: str) -> AsyncIterator[Any]:
        async with self._reply("GET", path) as reply:
            unfinished = b""
            async for chunk in reply.content.iter_any():  # a message can be longer than a line that aiohttp reads
                *messages, unfinished = (unfinished + chunk).split(b"\n\n")
                for message in messages:
                    yield json_loads(message.removeprefix(b"data: "))
        raise Failure(f"The roomprint server at {self.url} has closed the connection.")

    @asynccontextmanager
    async def _reply(self, method: str, path: str, body: object = None) -> AsyncIterator[ClientResponse]:
        url = self.url + (path if path.startswith("/") else f"/v1/sites/-/{path}".rstrip("/"))
        headers = {"Authorization": f"Bearer {self._key}"}
        try:
            async with self._session.request(
                method, url, json=body, headers=headers, timeout=_PATIENCE, allow_redirects=False
            ) as reply:
                if reply.status >= 300:
                    raise await _failure(reply)
                yield reply
        except (ClientError, TimeoutError, ValueError) as error:
            raise Failure(f"No roomprint server answers at {self.url} ({type(error).__name__}).") from error


async def _failure(reply: ClientResponse) -> Failure:
    with suppress(ClientError, LookupError, TypeError, ValueError):
        kind = BadKey if reply.status in (401, 403) else Refused if reply.status in (404, 412, 413, 422) else Failure
        return kind((await reply.json())["detail"])
    return Failure(f"The roomprint server answered with status {reply.status}.")
