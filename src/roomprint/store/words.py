"""What people call the API's fields, and how they read their values. Refusals and the audit log speak this way."""

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_UNITS = {"day": _DAY, "hour": _HOUR, "minute": _MINUTE}

# Any other field reads well with spaces for its underscores.
_WORDS = {
    "adopt": "family name",
    "at_least": "minimum",
    "at_most": "maximum",
    "away_seconds": "silence that counts as away",
    "discovery": "discovery by Home Assistant",
    "enrolled": "tracking",
    "expires": "expiry",
    "factor": "change of scale",
    "history_days": "time for which history is kept",
    "irk": "IRK",
    "learn_from_use": "learning from use",
    "minimum_receivers": "number of receivers that must hear a device",
    "mqtt": "MQTT",
    "new": "new name",
    "old": "old name",
    "paused": "pause",
    "points": "outline",
    "replaces": "emitter that it replaces",
    "scan_days": "time for which raw scans are kept",
    "scans": "number of scans",
    "seconds": "duration",
    "thing": "counting as a thing",
    "types": "events",
    "until": "last at",
    "url": "address",
    "window_seconds": "time between the receivers' scans",
}


def word_for(field: str) -> str:
    return _WORDS.get(field, field.replace("_", " "))


def quantity(field: str, number: float) -> str:
    """The number as a value of that field. If the field's name ends in a unit of time, it is a span of time."""
    if number and field.endswith("seconds"):
        return _span(number)
    if number and field.endswith("days"):
        return _span(number * _DAY)
    return f"{number:,.10g}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}" if number == 1 else f"{number:,.10g} {noun}s"


def _span(seconds: float) -> str:
    """In the largest unit that gives it exactly, to one decimal."""
    for unit, length in _UNITS.items():
        if seconds >= length and round(seconds / length, 1) == round(seconds / length, 9):
            return counted(round(seconds / length, 1), unit)
    return counted(round(seconds, 3), "second")
