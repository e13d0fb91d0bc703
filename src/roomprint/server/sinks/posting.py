"""Posting events to a webhook's receiver, signed as standardwebhooks.com specifies."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from ssl import SSLContext
from typing import NamedTuple

import httpx
import standardwebhooks
from pydantic_core import to_json

from roomprint.server.sinks import addresses
from roomprint.store.alerts.events import Event
from roomprint.store.alerts.webhooks import Webhook

LANES = 8  # requests under way to one receiver
TIMEOUT_SECONDS = 15.0
MOST_DRAINED = 65_536  # bytes of a reply that are skipped to keep its connection
LONGEST_PAUSE = 86_400.0  # seconds that a receiver may ask for
_BUSY = (408, 429, 502, 503, 504)


class Failure(NamedTuple):
    why: str  # in words that hold nothing of the reply but its status
    refusal: bool = False  # the receiver is there, and might take another event
    pause: float = 0.0  # seconds for which it asks to be left alone
    gone: bool = False  # it wants no more events


Outcomes = dict[int, Failure | None]  # by the ids of the events that were tried


def message(site: str, event: Event) -> bytes:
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
        self.gone = False  # the receiver wants no more events
        self.quiet_until = 0.0  # monotonic time, before which it wants none

    async def offer(self, events: Collection[Event]) -> Outcomes:
        """Post them, several at once, until a failure that any event would meet."""
        if self.gone or time.monotonic() < self.quiet_until:
            return {}
        outcomes, queue = Outcomes(), list(events)[::-1]

        async def lane(hosts: list[str]) -> None:
            while queue:
                event = queue.pop()
                outcomes[event.id] = failure = await self._post(hosts, event)
                if failure and not failure.refusal:
                    self.gone |= failure.gone
                    self.quiet_until = max(self.quiet_until, time.monotonic() + failure.pause)
                    queue.clear()

        try:
            hosts = await addresses.resolve(self._url.raw_host.decode()) if events else []
        except addresses.Forbidden as error:
            return {queue[-1].id: Failure(str(error))}
        except (OSError, UnicodeError):
            return {queue[-1].id: Failure("The receiver's name cannot be looked up.")}
        await asyncio.gather(*(lane(hosts) for _ in range(min(LANES, len(events)))))
        return outcomes

    async def _post(self, hosts: list[str], event: Event) -> Failure | None:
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
                reply = await self._send(hosts, headers, body)
        except (TimeoutError, httpx.TimeoutException):
            return Failure(f"The receiver did not answer within {TIMEOUT_SECONDS:g} seconds.")
        except httpx.ConnectError as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return Failure("The receiver" + ("'s certificate is not trusted." if untrusted else " cannot be reached."))
        except (httpx.TransportError, OSError):
            return Failure("The receiver broke off, or does not speak HTTP.", refusal=True)
        return _failure(reply)

    async def _send(self, hosts: list[str], headers: dict[str, str], body: bytes) -> httpx.Response:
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
        return reply


def _failure(reply: httpx.Response) -> Failure | None:
    status = reply.status_code
    if reply.is_success:
        return None
    if 300 <= status < 400:
        return Failure(f"The receiver answered {status}, and redirects are not followed. Give the final address.")
    if status == httpx.codes.GONE:
        return Failure("The receiver answered 410 Gone, so the webhook is paused. Resume or remove it.", gone=True)
    pause = _pause(reply.headers.get("retry-after", ""))
    return Failure(f"The receiver answered {status}.", refusal=status not in _BUSY and not pause, pause=pause)


def _pause(retry_after: str) -> float:
    """The header gives seconds or a date."""
    try:
        seconds = int(retry_after) if retry_after.isdecimal() else _moment(retry_after) - time.time()
    except (OverflowError, ValueError):
        return 0.0
    return max(min(seconds, LONGEST_PAUSE), 0.0)


def _moment(date: str) -> float:
    moment = parsedate_to_datetime(date)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@cache
def _tls() -> SSLContext:
    return httpx.create_ssl_context()
