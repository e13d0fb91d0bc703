"""The web application: all routes, behind the same headers."""

from functools import partial

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roomprint.server import page
from roomprint.server.api import (
    access,
    alerts,
    audit,
    broker,
    detections,
    devices,
    downloads,
    earth,
    edits,
    emitters,
    enrolment,
    events,
    experience,
    geolocate,
    model,
    monitoring,
    people,
    presence,
    receivers,
    reports,
    scans,
    sensor_logger,
    sites,
    sources,
    stream,
    survey,
    twins,
    walks,
    webhooks,
)
from roomprint.server.find3 import reads, websocket, writes
from roomprint.server.http import reference
from roomprint.server.http.auditing import Auditor
from roomprint.server.http.provider import Provider, SignIn
from roomprint.server.http.refusals import Refusals
from roomprint.server.live.gathering import Gatherings
from roomprint.server.live.hub import Hub
from roomprint.server.mqtt.choice import BrokerChoice

# Paths are tried in this order, so those that take scans come first.
_ROUTED = (
    scans,
    sensor_logger,
    receivers,
    sources,
    writes,
    detections,
    devices,
    stream,
    survey,
    walks,
    twins,
    edits,
    model,
    monitoring,
    emitters,
    experience,
    downloads,
    sites,
    presence,
    broker,
    access,
    people,
    alerts,
    audit,
    earth,
    enrolment,
    events,
    webhooks,
    reports,
    geolocate,
    reads,
    websocket,
    page,
)
_DESCRIPTION = (
    "Send a key in the header `Authorization: Bearer KEY`. In a path, `-` stands for the key's own site. "
    "Times are seconds since 1970, UTC, and lengths are metres."
)
# Any origin may ask, as with FIND3: keys travel in the request, never in a cookie that a browser would add.
_HEADERS = {
    b"access-control-allow-origin": b"*",
    b"access-control-expose-headers": b"Content-Disposition, Retry-After",
    b"cache-control": b"no-store",
    b"content-security-policy": b"default-src 'none'; frame-ancestors 'none'; sandbox",
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
}
_PREFLIGHT = [
    (b"access-control-allow-methods", b"GET, POST, PUT, PATCH, DELETE"),
    (b"access-control-allow-headers", b"Authorization, Content-Type, *"),
    (b"access-control-max-age", b"86400"),
    (b"content-length", b"2"),
]


class Front:
    """Answers preflights, forgives doubled slashes, and adds each safe header that a route has not set itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = list(message.get("headers", ()))
                named = {name for name, _ in own}
                message["headers"] = own + [header for header in _HEADERS.items() if header[0] not in named]
            await send(message)

        if scope.get("path", "").startswith("//"):  # the Android app, given an address that ends in a slash
            scope["path"] = "/" + scope["path"].lstrip("/")
        if scope.get("method") == "OPTIONS":
            await send_with_headers({"type": "http.response.start", "status": 200, "headers": _PREFLIGHT})
            await send({"type": "http.response.body", "body": b"OK"})
        else:
            await self._app(scope, receive, send_with_headers)


def create_app(hub: Hub, choice: BrokerChoice, addresses: list[str], sign_in: SignIn | None = None) -> FastAPI:
    app = FastAPI(
        title="roomprint",
        version=access.VERSION,
        description=_DESCRIPTION,
        docs_url=None,  # both would run a stranger's script where the owner's key is kept
        redoc_url=None,
        redirect_slashes=False,  # a redirect would repeat a key that is in the path
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},  # paths hold keys
    )
    app.state.hub, app.state.broker, app.state.addresses = hub, choice, addresses
    app.state.refusals, app.state.auditor = Refusals(), Auditor()
    app.state.gatherings = Gatherings()
    app.state.provider = Provider(sign_in) if sign_in else None
    app.openapi = partial(reference.schema, app)  # type: ignore[method-assign]
    app.add_middleware(Front)
    for router in (*(module.router for module in _ROUTED), access.unscoped, access.public, monitoring.public):
        app.router.routes.extend(router.routes)  # not include_router, which matches at several times the cost
    app.add_api_route("/docs", lambda: HTMLResponse(reference.page(app)), include_in_schema=False)
    return app
