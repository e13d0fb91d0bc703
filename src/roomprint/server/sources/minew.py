"""Minew's gateways, in their JSON formats.

JSON-LONG is a list, in which an entry of the type `Gateway` names the sender.
JSON-RAW is a list too. Its first entry is `{"gateway": MAC}`, and `raw` holds each advertisement in hex or base64.
JSON-PREPARSED is `{"gw": MAC, "adv": [...]}`.
"""

from base64 import b64decode
from typing import Any

from pydantic_core import from_json

from roomprint.server.sources.gateways import Maker, Report, Sighting, address, eddystone, ibeacon


def posted(body: bytes, gateway: str = "") -> Report:
    message = from_json(body)
    if isinstance(message, dict):
        return Report.of(message["gw"], message.get("adv", ()), _sighting)
    own = [entry for entry in message if _is_gateway(entry)]
    others = (entry for entry in message if not _is_gateway(entry))
    return Report.of(own[0].get("gateway") or own[0]["mac"] if own else gateway, others, _sighting)


def published(topic: str, payload: bytes) -> Report:
    return posted(payload, topic.split("/")[2])


def _is_gateway(entry: Any) -> bool:
    return isinstance(entry, dict) and (entry.get("type") == "Gateway" or ("gateway" in entry and "rssi" not in entry))


def _sighting(entry: Any) -> Sighting:
    beacon = volts = None
    match entry.get("type"):
        case "iBeacon":
            beacon = ibeacon(entry["ibeaconUuid"], entry["ibeaconMajor"], entry["ibeaconMinor"])
        case "ib":
            beacon = ibeacon(entry["uuid"], entry["major"], entry["minor"])
        case "uid":
            beacon = eddystone(entry["namespace"], entry["instance"])
        case "tlm" if "battery" in entry:
            volts = float(entry["battery"]) / 1000
    advertisement = _bytes(entry["raw"]) if entry.get("raw") else bytes.fromhex(entry.get("rawData") or "")
    name = str(entry.get("bleName") or "")
    return Sighting(address(entry["mac"]), float(entry["rssi"]), advertisement, beacon, name, volts)


def _bytes(raw: str) -> bytes:
    try:
        return bytes.fromhex(raw)
    except ValueError:
        return b64decode(raw, validate=True)


SOURCE = Maker(
    "minew",
    "Set the gateway's data format to JSON-LONG, JSON-RAW or JSON-PREPARSED, without compression.",
    published,
    posted,
).source("/gw/+/status", "/mg3/+/status")
