"""Where servers on this computer listen."""

import ipaddress
import socket
from contextlib import suppress
from pathlib import Path

import psutil

from roomprint.core.errors import RoomprintError
from roomprint.store.store import FILE


def url_of(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"


def public_urls(scheme: str, host: str, port: int) -> list[str]:
    """Where other machines reach a server that is bound to this address."""
    address = ipaddress.ip_address(host)
    hosts = [] if address.is_loopback else _own_addresses() if address.is_unspecified else [host]
    return [url_of(scheme, other, port) for other in hosts]


def find_server(port: int) -> tuple[Path, str]:
    """The data folder of the server that listens on the port, and the address that it is bound to."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):  # another user's, or gone
            for link in process.net_connections("tcp"):
                if link.status == psutil.CONN_LISTEN and link.laddr[1:] == (port,):
                    for file in (Path(file.path) for file in process.open_files()):
                        if file.name == FILE:
                            return file.parent, link.laddr[0]
    raise RoomprintError(
        f"No server of yours listens on port {port}. Run this on its computer and as its user, or give its --data."
    )


def _own_addresses() -> list[str]:
    cards = psutil.net_if_addrs().values()
    found = [entry.address for card in cards for entry in card if entry.family == socket.AF_INET]
    return [address for address in found if not address.startswith(("127.", "169.254."))] or [socket.gethostname()]
