"""Announcing by mDNS, to a stand-in for the network."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest

from roomprint.server.process.announcing import announce


@pytest.fixture
def network(monkeypatch):
    opened = MagicMock()
    opened.return_value.__aenter__.return_value.async_register_service = opened.register = AsyncMock()
    opened.return_value.__aexit__.return_value = False
    monkeypatch.setattr("zeroconf.asyncio.AsyncZeroconf", opened)
    return opened


def test_it_tells_only_its_address_and_its_id(network):
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(announce(["http://127.0.0.1:8003"], SimpleNamespace(id="1f")), 0.1))
    (service,) = network.register.call_args.args
    assert (service.type, service.parsed_addresses(), service.port) == ("_roomprint._tcp.local.", ["127.0.0.1"], 8003)
    assert service.decoded_properties == {"id": "1f", "scheme": "http"}


def test_a_server_on_loopback_does_not_announce(network, start_server):
    start_server(announce=True).add_site()
    network.assert_not_called()
