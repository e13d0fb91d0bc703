"""Readings from fixed receivers, over HTTP."""

from base64 import b64decode
from contextlib import suppress

from fastapi import Request, Response

from roomprint.server.api.base import KeyedRoute, SiteName, binary, keyed_router
from roomprint.server.http.web import enter, hub_of, read_body
from roomprint.server.sources import SOURCES, feed
from roomprint.server.sources.base import Message
from roomprint.store import Missing


class GatewayRoute(KeyedRoute):
    """Not every gateway can send a bearer token."""

    def secret(self, request: Request) -> str:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                return b64decode(credentials).decode().partition(":")[2]
        return request.query_params.get("key") or super().secret(request)


router = keyed_router("receivers", route=GatewayRoute)

_POSTING = {source.name: source for source in SOURCES if source.posts}


@router.post("/sources/{source}", openapi_extra={"requestBody": binary("application/json")})
async def post_from_source(request: Request, site: SiteName, source: str, key: str | None = None) -> Response:
    """Take a gateway's report in its maker's own format. Needs scan, for all devices.

    The key may also be the password of Basic authentication, or the parameter `key`.
    """
    access = await enter(hub_of(request), request.scope["key"], site)
    access.require("scan")
    if source not in _POSTING:
        raise Missing(f"There is no source {source!r:.60}. These can post: {', '.join(_POSTING)}.")
    access.hub.require_storage()
    feed(_POSTING[source], access.site, Message("", await read_body(request)))
    return Response(b"{}", media_type="application/json")
