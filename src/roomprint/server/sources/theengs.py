"""OpenMQTTGateway and Theengs Gateway, which share their topics and their decoder."""

from typing import Any

from pydantic_core import from_json

from roomprint.server.sources import batteries
from roomprint.server.sources.gateways import Maker, Report, Sighting, address, eddystone_in, ibeacon, ibeacon_in


def published(topic: str, payload: bytes) -> Report | None:
    """The topic is `home/GATEWAY/BTtoMQTT/TAG`, or `home/GATEWAY/LWT`."""
    _, gateway, subject, *_ = topic.split("/")
    if subject == "LWT":
        return Report(gateway, online=payload == b"online")
    message = from_json(payload)
    if "rssi" not in message.keys():  # noqa: SIM118  (only an object has keys)
        return None  # no measurement: a tracker's "absent", or a value read over a connection
    # `id` is the radio's address unless it was swapped for a beacon's UUID. Otherwise `mac` is what the tag claims.
    sender = message["id"] if len(message["id"]) <= 17 else message["mac"]
    name = str(message.get("name") or "")
    volts = float(message["volt"]) if isinstance(message.get("volt"), int | float) else None
    sighting = Sighting(address(sender), float(message["rssi"]), _advertisement(message), _beacon(message), name, volts)
    return Report(gateway, [sighting])


def _advertisement(message: Any) -> bytes:
    """The part that may tell of a battery, where the gateway has not decoded it."""
    if message.get("servicedatauuid", "").lower().removeprefix("0x") == "feaa":
        return batteries.as_advertised(eddystone=bytes.fromhex(message["servicedata"]))
    maker = message.get("manufacturerdata", "")
    return batteries.as_advertised(ruuvi=bytes.fromhex(maker[4:])) if maker[:4] == "9904" else b""


def _beacon(message: Any) -> str | None:
    if message.get("model_id") == "IBEACON":
        return ibeacon(message["uuid"], message["major"], message["minor"])
    if message.get("servicedatauuid", "").lower().removeprefix("0x") == "feaa":
        return eddystone_in(bytes.fromhex(message["servicedata"]))
    maker = message.get("manufacturerdata", "")
    return ibeacon_in(bytes.fromhex(maker[4:])) if maker[:4].lower() == "4c00" else None


SOURCE = Maker("theengs", "Have the gateway publish JSON, with each device's address as its id.", published).source(
    "home/+/BTtoMQTT/+", "home/+/LWT"
)
