"""The voltage that a tag advertises, in an Eddystone TLM frame or in Ruuvi's formats 3 and 5."""

import struct
from typing import Any

from aioblescan import HCI_Event
from aioblescan.plugins import EddyStone, RuuviWeather

_PLAIN_TLM = b"\x20\x00"  # version 1 is encrypted
_EDDYSTONE_LISTED = b"\x03\x03\xaa\xfe"
_EDDYSTONE_DATA = b"\x16\xaa\xfe"
_RUUVI_DATA = b"\xff\x99\x04"
_RUUVI_FORMATS = (b"\x03", b"\x05")
_RUUVI_UNKNOWN = 3647  # millivolts, as format 5 decodes a field of all ones
_LONGEST = 27  # bytes of data in a legacy advertisement


def may_tell(advertisement: bytes) -> bool:
    """A quick look, since decoding is slow."""
    return _EDDYSTONE_DATA + _PLAIN_TLM in advertisement or _RUUVI_DATA in advertisement


def volts_in(eddystone: bytes, ruuvi: bytes) -> float | None:
    """From an advertisement's Eddystone service data or Ruuvi's manufacturer data. A tag on mains power says 0."""
    if eddystone.startswith(_PLAIN_TLM):
        millivolts = _decoded(EddyStone(), as_advertised(eddystone=eddystone)).get("battery")
    elif ruuvi.startswith(_RUUVI_FORMATS):
        millivolts = _decoded(RuuviWeather(), as_advertised(ruuvi=ruuvi)).get("voltage")
    else:
        return None
    return millivolts / 1000 if millivolts and millivolts != _RUUVI_UNKNOWN else None


def as_advertised(eddystone: bytes = b"", ruuvi: bytes = b"") -> bytes:
    """An advertisement that holds just this data."""
    return _EDDYSTONE_LISTED + _field(_EDDYSTONE_DATA, eddystone) if eddystone else _field(_RUUVI_DATA, ruuvi)


def _field(head: bytes, data: bytes) -> bytes:
    content = head + data[:_LONGEST]
    return bytes([len(content)]) + content


def _decoded(decoder: Any, advertisement: bytes) -> dict[str, Any]:
    """The library reads what a Bluetooth controller reports: an LE Advertising Report, here from address 0."""
    report = b"\x02\x01\x00\x00" + bytes(6) + bytes([len(advertisement)]) + advertisement + b"\x00"
    event = HCI_Event()
    try:
        event.decode(b"\x04\x3e" + bytes([len(report)]) + report)
        return decoder.decode(event) or {}
    except (IndexError, struct.error):  # the frame is cut short
        return {}
