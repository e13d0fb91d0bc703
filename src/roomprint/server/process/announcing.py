"""Telling the local network by mDNS that there is a server, so that Home Assistant offers to set it up."""

import asyncio
import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from roomprint.core.errors import RoomprintError
from roomprint.server.live.hub import Hub

SERVICE = "_roomprint._tcp.local."


async def announce(urls: Sequence[str], hub: Hub) -> None:
    """Until cancelled, on the networks of these addresses. It tells nothing but them and the server's id."""
    from zeroconf import Error, ServiceInfo
    from zeroconf.asyncio import AsyncZeroconf

    first, name = urlsplit(urls[0]), f"roomprint-{hub.id[:8]}"
    try:
        hosts = [str(ipaddress.ip_address(urlsplit(url).hostname or "")) for url in urls]
        service = ServiceInfo(
            SERVICE,
            f"{name}.{SERVICE}",
            port=first.port,
            properties={"id": hub.id, "scheme": first.scheme},
            server=f"{name}.local.",
            parsed_addresses=hosts,
        )
        async with AsyncZeroconf(interfaces=hosts) as network:
            await network.async_register_service(service, allow_name_change=True)
            await asyncio.Event().wait()
    except (Error, OSError, ValueError) as error:
        raise RoomprintError(f"Cannot announce the server: {error!r}. Home Assistant needs its address.") from error
