"""An entry of the audit log in words. They are not stored, so that erasing a name need not find it in a sentence."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from roomprint.store.access.audit import Entry
from roomprint.store.words import counted, quantity, word_for

# Any other action reads well once its first word, a verb, is in the past tense.
_DEEDS = {
    "add_key": "Made the key",
    "revoke_key": "Revoked the key",
    "put_zone": "Set the zone",
    "delete_zone": "Removed the zone",
    "put_limit": "Set the limit",
    "delete_limit": "Removed the limit",
    "add_webhook": "Added the webhook",
    "change_webhook": "Changed the webhook",
    "delete_webhook": "Removed the webhook",
    "change_emitters": "Described the emitter",
    "enrol_devices": "Enrolled",
    "enrol_list": "Enrolled from a list",
    "erase_device": "Erased the device",
    "get_history": "Read the history",
    "get_replay": "Read past fixes",
    "get_report": "Read a report",
    "list_events": "Read past events",
    "recent_scans": "Read raw scans",
    "labelled": "Downloaded the survey",
    "invite_owner": "Made a sign-in link",
    "refuse_sign_in": "Was refused a sign-in",
    "undo_edit": "Undid",
}
_SAID_BY_THE_CHANGES = ("change_settings", "enrol_devices", "enrol_list")
_SAID_BY_THE_SUMMARY = ("make_edit", "add_walk")
_PAST = {"forget": "forgot", "make": "made", "put": "set", "set": "set", "stop": "stopped", "relabel": "relabelled"}
_TIMES = ("expires", "start", "end", "until")


def sentence(entry: Entry) -> str:
    """It does not name the entry's device, which the reader knows by its title."""
    facts = dict(entry.details)
    if summary := facts.get("summary"):
        return str(summary) if entry.action in _SAID_BY_THE_SUMMARY else f"{_deed(entry.action)}: {summary}"
    was = facts.pop("was", None)
    deed = _deed(entry.action)
    if "name" in facts and not (isinstance(was, Mapping) and "name" in was):
        deed += f" {_value('name', facts.pop('name'))}"
        facts.pop("id", None)
    if (times := facts.pop("times", 1)) != 1:
        deed += f" {times} times"
    if entry.action.startswith("enrol") and isinstance(facts.get("devices"), int):
        return f"Enrolled {counted(facts['devices'], 'device')}"
    if isinstance(was, Mapping):
        facts.setdefault("device", entry.device)
        changes = "; ".join(_change(field, old, facts.get(field)) for field, old in was.items())
        return changes[:1].upper() + changes[1:] if entry.action in _SAID_BY_THE_CHANGES else f"{deed}: {changes}"
    listed = "; ".join(f"{word_for(field)} {_value(field, value)}" for field, value in facts.items())
    return f"{deed}: {listed}" if listed else deed


def _deed(action: str) -> str:
    verb, *rest = action.split("_")
    past = _PAST.get(verb, verb.removesuffix("e") + "ed")
    return _DEEDS.get(action, " ".join([past.capitalize(), *rest]))


def _change(field: str, old: Any, new: Any) -> str:
    if isinstance(new, bool):
        return f"switched {word_for(field)} {_value(field, new)}"
    if field == "irk":
        return "changed the IRK"
    return f"changed the {word_for(field)} from {_value(field, old)} to {_value(field, new)}"


def _value(field: str, value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return ", ".join(_value(field, item) for item in value)
    if field == "irk":
        return "given"
    if not isinstance(value, int | float):
        return f"“{value}”"
    with suppress(OSError, OverflowError, ValueError):  # a period may reach beyond the calendar
        if field in _TIMES:
            return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M} UTC"
    return quantity(field, value)
