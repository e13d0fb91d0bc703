"""Posting events to a webhook's receiver, signed as standardwebhooks.com specifies."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from functools import cache
from ssl import SSLContext
from typing import NamedTuple

import httpx
import standardwebhooks
from pydantic_core import to_json

from roomprint.server.sinks import addresses
from roomprint.store.alerts.events import PresenceEvent
from roomprint.store.alerts.webhooks import Webhook

LANES = 8  # requests under way to one receiver
TIMEOUT_SECONDS = 15.0
MOST_DRAINED = 65_536  # bytes of a reply that are skipped to keep its connection
_BUSY = (408, 429, 502, 503, 504)


class Failure(NamedTuple):
    why: str  # in words that hold nothing of the reply but its status
    refusal: bool = False  # the receiver is there, and might take another event


Outcomes = dict[int, Failure | None]  # by the ids of the events that were tried


def message(site: str, event: PresenceEvent) -> bytes:
    moment = datetime.fromtimestamp(event.time, UTC)
    return to_json({"type": event.type, "timestamp": moment, "site": site, "data": event})


@asynccontextmanager
async def sending(site: str, hook: Webhook) -> AsyncIterator["Sender"]:
    async with httpx.AsyncHTTPTransport(verify=await asyncio.to_thread(_tls)) as transport:
        yield Sender(site, hook, transport)


class Sender:
    def __init__(self, site: str, hook: Webhook, transport: httpx.AsyncHTTPTransport) -> None:
        self._site, self._stem = site, hook.stem
        self._transport = transport  # unlike a client, it follows no redirect, uses no proxy and logs no address
        self._url, self._signer = httpx.URL(hook.url), standardwebhooks.Webhook(hook.secret)

    async def offer(self, events: Collection[PresenceEvent]) -> Outcomes:
        """Post them, several at once, until a failure that any event would meet."""
        outcomes, queue = Outcomes(), list(events)[::-1]

        async def lane(hosts: list[str]) -> None:
            while queue:
                event = queue.pop()
                outcomes[event.id] = failure = await self._post(hosts, event)
                if failure and not failure.refusal:
                    queue.clear()

        try:
            hosts = await addresses.resolve(self._url.raw_host.decode()) if events else []
        except addresses.Forbidden as error:
            return {queue[-1].id: Failure(str(error))}
        except (OSError, UnicodeError):
            return {queue[-1].id: Failure("The receiver's name cannot be looked up.")}
        await asyncio.gather(*(lane(hosts) for _ in range(min(LANES, len(events)))))
        return outcomes

    async def _post(self, hosts: list[str], event: PresenceEvent) -> Failure | None:
        id, now, body = f"msg_{self._stem}_{event.id}", datetime.now(UTC), message(self._site, event)
        headers = {
            "host": self._url.netloc.decode(),
            "content-type": "application/json",
            "user-agent": "roomprint",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body.decode()),
        }
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                status = await self._send(hosts, headers, body)
        except (TimeoutError, httpx.TimeoutException):
            return Failure(f"The receiver did not answer within {TIMEOUT_SECONDS:g} seconds.")
        except httpx.ConnectError as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return Failure("The receiver" + ("'s certificate is not trusted." if untrusted else " cannot be reached."))
        except (httpx.TransportError, OSError):
            return Failure("The receiver broke off, or does not speak HTTP.", refusal=True)
        if 300 <= status < 400:
            return Failure(f"The receiver answered {status}, and redirects are not followed. Give the final address.")
        return None if 200 <= status < 300 else Failure(f"The receiver answered {status}.", status not in _BUSY)

    async def _send(self, hosts: list[str], headers: dict[str, str], body: bytes) -> int:
        extensions = {"sni_hostname": self._url.raw_host.decode(), "timeout": {"connect": TIMEOUT_SECONDS / 3}}
        url = self._url.copy_with(host=hosts[0])
        try:
            request = httpx.Request("POST", url, headers=headers, content=body, extensions=extensions)
            reply = await self._transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if len(hosts) == 1:
                raise
            return await self._send(hosts[1:], headers, body)
        async with aclosing(reply):
            async for _ in reply.aiter_raw():
                if reply.num_bytes_downloaded > MOST_DRAINED:
                    break
        return reply.status_code


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()
