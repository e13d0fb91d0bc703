"""Starting and stopping a server."""

import asyncio
import gc
import ipaddress
import logging
import shlex
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from roomprint.core.errors import RoomprintError
from roomprint.server.http.app import create_app
from roomprint.server.http.provider import SignIn
from roomprint.server.http.web import log_seldom
from roomprint.server.live.hub import DEFAULT_RATE, Hub, cancel
from roomprint.server.live.leading import Companion, lead
from roomprint.server.mqtt.address import Address
from roomprint.server.mqtt.choice import BrokerChoice
from roomprint.server.mqtt.find3 import Find3Topics
from roomprint.server.process.addon import AddOn, Ingress, Supervisor
from roomprint.server.process.announcing import announce
from roomprint.server.process.listening import public_urls, url_of
from roomprint.server.sinks import MQTT_SINKS, SINKS
from roomprint.store import Settings, Store, Unavailable, twins
from roomprint.store.engine import peers
from roomprint.store.engine.facts import Facts

log = logging.getLogger(__name__)

CLOSING_SECONDS = 3  # for requests to end when the server stops
YOUNG_OBJECTS = 30_000  # between collections: more than the requests under way hold, which free themselves
_TLS_HELLO = b"\x16\x03"


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8003  # 0 for any that is free
    rate: float = DEFAULT_RATE
    certificate: Path | None = None
    private_key: Path | None = None
    mqtt: str | None = field(default=None, repr=False)
    mqtt_password: str | None = field(default=None, repr=False)
    mqtt_site: str | None = None
    find3_topics: bool = False
    announce: bool = False  # by mDNS, unless only this computer can connect
    supervisor: Supervisor | None = None  # in an add-on of Home Assistant
    sign_in: SignIn | None = None  # by OpenID Connect


class Server(uvicorn.Server):
    """The port is claimed at once, and opens when every model is ready. Set `should_exit` to stop."""

    def __init__(self, store: Store, options: Options, *companions: Companion) -> None:
        self.hub, self._companions = Hub(store, options.rate), [*SINKS, *companions]
        fixed = Address.parse(options.mqtt, options.mqtt_password) if options.mqtt else None
        broker = BrokerChoice(self.hub, fixed, [*MQTT_SINKS, *[Find3Topics] * options.find3_topics], options.mqtt_site)
        self._companions.append(broker.run)
        self._added_on = bool(options.supervisor)
        supervisor = options.supervisor and options.supervisor.resolved()
        self._socket = bind(options.host, options.port)
        host, port = self._socket.getsockname()[:2]
        scheme, address = "https" if options.certificate else "http", ipaddress.ip_address(host)
        self.url = url_of(scheme, "127.0.0.1" if address.is_unspecified else host, port)
        self.addresses = public_urls(scheme, host, port)
        self.on_start: Callable[[], object] = self._started
        app = create_app(self.hub, broker, self.addresses, options.sign_in)
        if options.supervisor and supervisor:
            self._companions.append(AddOn(options.supervisor, broker, port, self.addresses))
        elif options.announce and self.addresses:
            self._companions.append(partial(announce, self.addresses))
        super().__init__(configure(Ingress(app, self.hub, supervisor) if supervisor else app, options))

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        with ExitStack() as stack:
            stack.enter_context(self._socket)
            if folder := self.hub.store.folder:
                stack.enter_context(peers.alone(folder))
            async with self.hub.running():
                leading = asyncio.create_task(lead(self.hub, self._companions))
                try:
                    await super().serve([self._socket])
                finally:
                    await cancel(leading)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await asyncio.to_thread(self.on_start)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.hub.closing = True
        hanging_up = asyncio.get_running_loop().call_later(CLOSING_SECONDS, self._hang_up)
        await super().shutdown(sockets)
        hanging_up.cancel()

    def handle_exit(self, sig: int, frame: object) -> None:
        """Unlike uvicorn, do not raise the signal again: the fitter and MQTT have yet to stop."""
        self.force_exit, self.should_exit = self.should_exit, True

    def _hang_up(self) -> None:
        """A client that has stopped reading would never let its reply end."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()

    def _started(self) -> None:
        gc.freeze()  # or each full collection stalls requests while it walks all of Numba
        gc.set_threshold(YOUNG_OBJECTS)
        hub = self.hub
        sites = ", ".join(hub.sites) or "none yet"
        log.info("Serving %s from %s. Sites: %s.", " and ".join([self.url, *self.addresses]), hub.database.place, sites)
        if not (self.addresses or self._added_on):
            log.info("Only this computer can connect. For phones and scanners, add --host 0.0.0.0.")
        with suppress(Unavailable):
            Facts(hub.database).set("url", self.url)  # for `roomprint site link`
        days = sorted({site.status.settings.scan_days for site in hub.sites.values()} or {Settings().scan_days})
        log.info(
            "Raw tracking scans are kept for %s days; room changes and surveys stay. See `roomprint site set`.",
            " or ".join(f"{kept:g}" for kept in days),
        )
        with suppress(Unavailable):
            for name in [name for name, site in list(hub.sites.items()) if twins.find(site.store)]:
                log.info("Site %s has names that differ only in spelling. See `roomprint site twins %s`.", name, name)
        if self._added_on:
            log.info("Open the web page from the add-on in Home Assistant.")
        elif sys.stderr.isatty():  # a link is as good as a key, so it must not reach a log
            with suppress(Unavailable):  # a full disk is no reason not to answer
                log.info("Sign in as the owner, within the hour: %s", hub.gate.keys.invite(self.url))
        else:
            data = f" --data {shlex.quote(str(hub.store.folder))}" if hub.store.folder else ""
            log.info("To sign in to the web page: roomprint site link --url %s%s", self.url, data)


def serve(store: Store, options: Options, *companions: Companion) -> None:
    """Serve until interrupted. Companions run beside the server, in the process that leads."""
    with suppress(KeyboardInterrupt):
        Server(store, options, *companions).run()


class _Protocol(HttpToolsProtocol):
    """Tells of a client that speaks TLS to a plain port, which itself shows no reason for its failure."""

    _fresh = True

    def data_received(self, data: bytes | memoryview) -> None:
        if self._fresh and data[: len(_TLS_HELLO)] == _TLS_HELLO:
            reason = "It spoke TLS, but this port is plain HTTP. Give it an address that starts with http://."
            self.config.app.state.refusals.note(reason, general=True)  # type: ignore[union-attr]
            log_seldom(
                "TLS",
                f"A client at {self.client[0] if self.client else 'an unknown address'} spoke TLS, but this port is "
                "plain HTTP. Give it an http:// address, or in FIND3's ESP firmware set USE_HTTP_SSL to 0. "
                "Or serve with --tls-certificate.",
            )
        self._fresh = False
        super().data_received(data)


def configure(app: Any, options: Options) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        http=_Protocol,  # not h11, which takes the blank lines after an ESP's request for a malformed one
        lifespan="off",
        log_config=None,
        log_level="error",  # at any lower level it logs paths, which hold keys
        access_log=False,
        server_header=False,
        proxy_headers=not options.supervisor,  # there, a client's address signs it in
        ws_max_size=65_536,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=CLOSING_SECONDS + 5,
        ssl_certfile=options.certificate,
        ssl_keyfile=options.private_key,
    )
    try:
        config.load()
    except (ssl.SSLError, FileNotFoundError) as error:
        raise RoomprintError(f"Cannot use the TLS certificate and key: {error}. Give both as PEM files.") from error
    return config


def bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with ExitStack() as on_failure:
            bound = on_failure.enter_context(socket.socket(family, kind, protocol))
            if sys.platform != "win32":  # where it would let two servers share the port
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.bind(address)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise RoomprintError(f"Cannot listen on {host} port {port}: {cause}. Change --host or --port.") from error
    return bound
