"""What all routes share: who is asking, bounded bodies, and failures as replies."""

import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from fastapi import Request, Response
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, HTTPConnection

from roomprint.core.errors import RoomprintError
from roomprint.server.http.gate import Refused
from roomprint.server.live.hub import Hub, LiveSite
from roomprint.store import Missing, Unavailable
from roomprint.store.access.keys import Key, Right
from roomprint.store.names import device_identity

log = logging.getLogger(__name__)

MAX_BODY = 4_000_000
OWN_SITE = "-"
_SEND_LESS = "Send less at a time."

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_quiet_until: dict[str, float] = {}


@dataclass(frozen=True, slots=True)
class Access:
    hub: Hub
    key: Key
    site: LiveSite

    def covers(self, device: str) -> bool:
        """Whether the key is good for the device that the name means. A bound key is good for exactly one."""
        if self.key.device is None:
            return True
        devices = self.site.devices
        if own := devices.find(self.key.device):
            return own.name == devices.spelling(device)
        return device_identity(device) == device_identity(self.key.device)

    def device(self, right: Right, name: str) -> str:
        """The device's name as the site spells it, if the key has the right for it."""
        self.require(right, name)
        devices, own = self.site.devices, self.key.device
        return devices.spelling(own if own and (right == "read" or devices.find(own)) else name)

    def require(self, right: Right, device: str | None = None) -> None:
        """Refuse unless the key has the right for that device; or, given None, for all."""
        self.require_any(right)
        if not (self.key.device is None if device is None else self.covers(device)):
            raise Refused(403, f"This key is good only for the device {self.key.device!r}.")

    def require_any(self, right: Right) -> None:
        if self.key.has(right):
            return
        if self.key.person:
            raise Refused(403, f"This needs the {right} right, which none of your groups has on this site.")
        raise Refused(403, f"This needs a key with the {right} right. This one has: {', '.join(self.key.rights)}.")


def hub_of(connection: HTTPConnection) -> Hub:
    hub: Hub = connection.app.state.hub
    return hub


def address_of(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else ""


async def admit(connection: HTTPConnection, secret: str) -> Key:
    connection.scope["key"] = key = await hub_of(connection).gate.admit(secret, address_of(connection))
    return key


def site_of(hub: Hub, key: Key, name: str = OWN_SITE) -> LiveSite | None:
    """The site that a key means by the name. A person who has a role on only one may call that their own."""
    if name != OWN_SITE:
        return hub.sites.get(name)
    own = [key.site] if key.site else [int(id) for id in key.grants or ()]
    return hub.by_id.get(own[0]) if len(own) == 1 else None


async def enter(hub: Hub, key: Key, name: str = OWN_SITE) -> Access:
    """A key's access to the named site. Whether another site exists is not given away."""
    if site_of(hub, key, name) is None and (key.site is None or key.site not in hub.by_id):  # perhaps made just now
        await hub.refresh()
    if (site := site_of(hub, key, name)) and (here := key.on(site.store.id)):
        return Access(hub, replace(here, device=site.devices.spelling(key.device)) if key.device else here, site)
    if key.owner and name != OWN_SITE:
        raise Missing(f"There is no site {name!r:.60}.")
    raise Refused(403, "You have no rights on that site." if key.person else "This key does not belong to that site.")


async def reach(hub: Hub, key: Key) -> dict[str, LiveSite]:
    """All the sites that a key is good for, by name."""
    if key.site is None:
        await hub.refresh()
        return {name: site for name, site in hub.sites.items() if key.on(site.store.id)}
    site = (await enter(hub, key)).site
    return {site.name: site}


async def chunks(request: Request, limit: int, cure: str = _SEND_LESS) -> AsyncIterator[bytes]:
    """The body, refused as soon as it is known to be too large."""
    too_large = Refused(413, f"The request is larger than {limit / 1e6:,.0f} MB. {cure}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for chunk in request.stream():
            if (limit := limit - len(chunk)) < 0:
                raise too_large
            yield chunk
    except ClientDisconnect as error:
        raise Refused(400, "The request was cut short.") from error


async def read_body(request: Request, limit: int = MAX_BODY, cure: str = _SEND_LESS) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, limit, cure)])


def parse(body: bytes) -> Any:
    try:
        return from_json(body, allow_inf_nan=False)  # refuses nesting beyond 200 levels
    except ValueError as error:
        raise Refused(400, f"The body is not valid JSON: {error}.") from error


def failure(error: RoomprintError, usual: int) -> tuple[int, str, dict[str, str]]:
    """The status, message and headers of the reply."""
    if isinstance(error, Unavailable):
        log_seldom("database", str(error))
        return 503, error.public, {"Retry-After": "2"}
    status = error.status if isinstance(error, Refused) else usual
    return status, str(error), {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status, {})


@contextmanager
def temporary_space(cure: str = "Free some, and try again.") -> Iterator[None]:
    """For work with temporary files."""
    try:
        yield
    except OSError as error:
        public = f"The server could not use its temporary space ({error.strerror or error}). {cure}"
        raise Unavailable(f"{public} TMPDIR chooses its folder.", public) from error


def log_seldom(subject: str, message: str) -> None:
    """Once a minute for each subject, however many requests meet the trouble."""
    if (now := time.monotonic()) >= _quiet_until.get(subject, now):
        _quiet_until[subject] = now + 60
        log.warning("%s", message)
