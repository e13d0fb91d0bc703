"""What ESPresense nodes publish."""

import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from roomprint.core.errors import RoomprintError
from roomprint.server.live.hub import LiveSite
from roomprint.server.live.receivers import Receivers
from roomprint.server.live.receivers.tags import FRESH_SECONDS
from roomprint.server.sources.base import Message

SOURCE = "espresense"
TOPICS = (
    "espresense/settings/+/config",
    *(f"espresense/rooms/+/{subject}" for subject in ("name", "status", "telemetry")),
    "espresense/devices/+/+",
)
MAX_REMEMBERED = 2000  # aliases, names of nodes, or addresses under one id
OVERLAP_SECONDS = 6.0  # for which nodes go on reporting an address that a device has given up

_IRK = re.compile(r"irk[:_-]?([0-9a-f]{32})", re.I)
_SHARED = re.compile(r"(apple|smarttag|md|sd|ad|exp|msft:cdp):")  # these name a kind of advertisement
_TEXT_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|-?(?:nan|inf)\b')


@dataclass
class _Crowd:
    """The devices that advertise under one shared id. The first is followed, also when it changes its address."""

    address: str = ""
    heard: float = 0.0
    first_heard: dict[str, float] = field(default_factory=dict)  # by address

    def follows(self, address: str, now: float) -> bool:
        first = self.first_heard.get(address) or _remember(self.first_heard, address, now)
        if not self.address or (now - self.heard > FRESH_SECONDS and first >= self.heard - OVERLAP_SECONDS):
            self.address = address
        if address == self.address:
            self.heard = now
        return address == self.address


class Nodes:
    """The nodes of one site, with what they said before."""

    def __init__(self, receivers: Receivers) -> None:
        self._receivers = receivers
        self._rooms: dict[str, str] = {}  # by node
        self._present: dict[str, None] = {}  # the nodes that have a status
        self._originals: dict[str, str] = {}  # by alias
        self._crowds: dict[str, _Crowd] = {}  # by enrolled device

    def take(self, message: Message, now: float) -> None:
        receivers = self._receivers
        match message.topic.split("/")[1:]:
            case ["settings", original, _]:
                self._originals = {alias: id for alias, id in self._originals.items() if id != public_id(original)}
                if message.payload and isinstance(alias := _parse(message.payload).get("id"), str):
                    _remember(self._originals, public_id(alias), public_id(original))
            case ["rooms", "", _] | ["devices", _, ""] if message.payload:
                raise RoomprintError(
                    "A node's room gives an empty level in its topics, so its readings cannot be used. "
                    "In ESPresense, give it a room name with letters from a to z or digits."
                )
            case ["rooms", node, "name"]:
                _remember(self._rooms, node, message.payload.decode(errors="replace"))
                if node in self._present or node in receivers.known:  # the name of a deleted node stays on the broker
                    self._describe(node)
            case ["rooms", node, "status"] if not message.payload:
                self._present.pop(node, None)
                receivers.forget(node)
            case ["rooms", node, "status"]:
                _remember(self._present, node, None)
                self._describe(node)
                receivers.set_online(node, message.payload == b"online")
            case _ if message.retained:
                pass
            case ["rooms", node, "telemetry"]:
                receivers.beat(node)
            case ["devices", device, node] if device.startswith("node:"):
                receivers.set_online(node, True)
            case ["devices", device, node]:
                self._hear(node, public_id(device), _parse(message.payload), now)

    def _describe(self, node: str) -> None:
        known = self._receivers.known.get(node)
        room = self._rooms.get(node) or (known.area if known else None) or node
        self._receivers.describe(node, SOURCE, title=room, area=room)

    def _hear(self, node: str, id: str, report: dict[str, Any], now: float) -> None:
        if report.get("rssi") is None:
            return
        try:
            # Nodes subtract an offset that users and the Companion retune; fingerprints need the level as it was heard.
            rssi = float(report["rssi"] + (report.get("rxAdj") or 0))
        except (ArithmeticError, TypeError) as error:
            raise RoomprintError("A node's rssi or rxAdj is not a number.") from error
        receivers, original = self._receivers, self._originals.get(id, id)
        name = public_id(report["name"]) if isinstance(report.get("name"), str) else None
        device = receivers.enrolled(id) or receivers.enrolled(original)
        if shared := _SHARED.match(original):
            if not device:
                name = f"{name or id} (an id that many devices share)"
            elif not self._crowds.setdefault(device, _Crowd()).follows(str(report.get("mac")), now):
                raise RoomprintError(
                    f"Several devices advertise as {original}, and only the first is followed. "
                    "Enrol the one that you mean in ESPresense, which gives it an id of its own."
                )
        if original != id:
            if device:
                receivers.tie(device, original)
            elif not shared:
                id, name = original, name or id  # list it under the id that lasts
        if device and isinstance(millivolts := report.get("mV"), int | float) and 0 < millivolts < 1e6:
            receivers.measure(device, millivolts / 1000)
        receivers.hear(node, device or id, rssi, name=name)


_nodes: WeakKeyDictionary[LiveSite, Nodes] = WeakKeyDictionary()


def read(site: LiveSite, message: Message) -> None:
    if site not in _nodes:
        _nodes[site] = Nodes(site.receivers)
    _nodes[site].take(message, time.monotonic())


def public_id(id: str) -> str:
    """The id with no identity resolving key in it. Whoever has a phone's key can follow it anywhere."""
    return _IRK.sub(lambda irk: f"irk-{hashlib.sha256(bytes.fromhex(irk[1])).hexdigest()[:12]}", id)


def _parse(payload: bytes) -> dict[str, Any]:
    if b"nan" in payload or b"inf" in payload:  # the firmware prints floats as C does
        payload = _TEXT_OR_NAN.sub(lambda found: found[1] or b"null", payload)
    try:
        return {**json.loads(payload)}
    except (RecursionError, TypeError, ValueError) as error:
        raise RoomprintError("A node's message is not a JSON object.") from error


def _remember(known: dict[str, Any], key: str, value: Any) -> Any:
    if len(known) >= MAX_REMEMBERED:
        del known[next(iter(known))]
    known[key] = value
    return value
