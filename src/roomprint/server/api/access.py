"""Keys, the owner, and the server as a whole."""

import asyncio
import re
import time
import unicodedata
from importlib.metadata import version
from itertools import count

from fastapi import APIRouter, Request

from roomprint.core.errors import RoomprintError
from roomprint.core.names import identity
from roomprint.server.api.base import Admin, Owner, keyed_router
from roomprint.server.api.people import provider_of
from roomprint.server.api.periods import UTC, moment
from roomprint.server.api.schemas.access import Identity, KeyState, MadeKey, NewKey, NewSite, SignedIn, SiteKeys
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import hub_of, reach
from roomprint.server.live.hub import Hub
from roomprint.store.access.keys import OWNER_DAYS, RIGHTS, Key
from roomprint.store.knowledge.survey import DAY
from roomprint.store.values import Id

VERSION = version("roomprint")

router = keyed_router("keys")
unscoped = keyed_router("server", "")
public = APIRouter(tags=["server"])


@router.get("/keys")
async def list_keys(access: Admin) -> list[KeyState]:
    """The site's keys, without their secrets. Needs admin."""
    await access.hub.gate.store_use()
    keys = await asyncio.to_thread(access.hub.gate.keys.of, access.site.store.id)
    return [KeyState.model_validate(key) for key in keys]


@router.post("/keys", status_code=201)
def add_key(access: Admin, body: NewKey) -> MadeKey:
    """Make a key. Needs admin."""
    expires = moment(body.expires, UTC, days_later=1) if isinstance(body.expires, str) else body.expires
    keys = access.hub.gate.keys
    key, secret = keys.add(access.site.store.id, body.rights, body.name, body.device, body.adopt, expires)
    return MadeKey.model_validate(vars(key) | {"secret": "" if key.adopted else secret})


@router.delete("/keys/{key}", status_code=204)
async def revoke_key(access: Admin, key: Id) -> None:
    """Revoke a key, and close the streams that use it. Needs admin."""
    await asyncio.to_thread(access.hub.gate.keys.revoke, access.site.store.id, key)
    await access.hub.refresh()


@unscoped.get("/v1/me")
async def get_identity(request: Request) -> Identity:
    """What this key is good for. Any key."""
    key: Key = request.scope["key"]
    sites = await reach(hub_of(request), key)
    by_site = {name: key.on(site.store.id) or key for name, site in sites.items()}
    keys = list(by_site.values()) or [key]
    admin = any(here.has("admin") for here in keys)
    broker, _ = await asyncio.to_thread(request.app.state.broker.current)
    return Identity(
        owner=key.owner,
        name=key.name if key.person else None,
        sites=sorted(sites),
        titles={name: site.status.settings.title or name for name, site in sites.items()},
        rights=[right for right in RIGHTS if all(here.has(right) for here in keys)],
        site_rights={name: [right for right in RIGHTS if here.has(right)] for name, here in by_site.items()},
        device=key.device,
        now=time.time(),
        version=VERSION,
        server=hub_of(request).id,
        broker=str(broker) if broker and admin else None,
        addresses=request.app.state.addresses if admin else [],
    )


@unscoped.post("/v1/sign-in")
async def sign_in(request: Request) -> SignedIn:
    """Send the token of a sign-in link as the key, and get the owner's or the person's key. A link works once."""
    key: Key = request.scope["key"]
    if key.rights:
        raise Refused(403, "This is a key, not the token of a sign-in link. Use it as it is.")
    provider = provider_of(request)
    if key.person and provider is None:
        raise Refused(401, "This server no longer has an OpenID Connect provider.")
    seconds = provider.settings.hours * 3600 if provider and key.person else OWNER_DAYS * DAY
    secret = await asyncio.to_thread(hub_of(request).gate.keys.sign_in, key, seconds)
    await hub_of(request).refresh()
    return SignedIn(key=secret)


@unscoped.post("/v1/sign-out", status_code=204)
async def sign_out(request: Request) -> None:
    """Revoke the owner's or the person's key that is sent."""
    hub, key = hub_of(request), request.scope["key"]
    if key.site is not None:
        raise Refused(403, "This is a site's key, and no sign-in. An admin of the site can revoke it.")
    await asyncio.to_thread(hub.gate.keys.revoke, None, key.id)
    await hub.refresh()


@unscoped.post("/v1/sites", status_code=201)
async def add_site(hub: Owner, body: NewSite) -> SiteKeys:
    """Make a site with its four keys. Only for the owner."""
    await hub.refresh()
    site = await asyncio.to_thread(hub.store.add_site, body.name or _name_for(body.title, hub))
    await asyncio.to_thread(site.configure, title=body.title)
    keys = await asyncio.to_thread(hub.gate.keys.add_usual, site.id)
    await hub.refresh()
    return SiteKeys(name=site.name, **keys)


@unscoped.delete("/v1/sites/{site}", status_code=204)
async def remove_site(hub: Owner, access: Admin) -> None:
    """Remove a site with all that it holds, for good. Only for the owner."""
    await asyncio.to_thread(hub.store.remove_site, access.site.store)
    await hub.refresh()


def _name_for(title: str | None, hub: Hub) -> str:
    if not title:
        raise RoomprintError("A site needs a name or a title.")
    if any(identity(title) == identity(site.status.settings.title or name) for name, site in hub.sites.items()):
        raise RoomprintError(f"There is already a site {title!r}. Choose another name.")
    latin = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall("[a-z0-9]+", latin))[:34] or "site"
    return next(name for number in count(1) if (name := f"{stem}-{number}" if number > 1 else stem) not in hub.sites)
