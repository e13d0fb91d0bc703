"""Which requests go into the audit log, and what of them. Only fields that are named here get in, so no secret does."""

import asyncio
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from pydantic_core import from_json

from roomprint.server.http.refusals import TAKING_SCANS
from roomprint.server.http.web import address_of, hub_of
from roomprint.server.sources.espresense import public_id
from roomprint.store import Record, Settings
from roomprint.store.access import audit
from roomprint.store.access.keys import Key

VISIT_SECONDS = 43_200.0  # for which further requests of a key from an address are the same sign-in
TEACHING_SECONDS = 600.0  # for which further scans of a device in a room are the same entry
REFUSAL_SECONDS = 60.0  # between entries that anybody can cause
_REMEMBERED = 10_000

# A route is logged if it changes something or hands out a file, so a new one is by default. These are not.
_EVERYDAY = {*TAKING_SCANS, "refit_model"}
_FIELDS = {"name", "title", "rights", "expires", "webhook", "paused", "new_secret", "types", "seconds", "site"}
_FIELDS |= {"room", "rooms", "zone", "group", "label", "location", "old", "new", "session", "first", "last", "x", "y"}
_FIELDS |= {"format", "by", "start", "end", *Settings.model_fields}


class Auditor:
    def __init__(self) -> None:
        self._quiet_until: dict[object, float] = {}

    async def answered(self, action: str, request: Request, body: Any, response: Response) -> None:
        """A request has succeeded."""
        key: Key | None = request.scope.get("key")
        if key is None or action in _EVERYDAY:
            return
        if action == "get_identity":
            if self._due((key.id, address_of(request)), VISIT_SECONDS):
                await _record(request, "sign_in")
        elif request.method != "GET" or action == "labelled" or "content-disposition" in response.headers:
            given = {**request.query_params, **(body if isinstance(body, dict) else {}), **request.path_params}
            await _record(request, action, *_particulars(action, given, _reply(response)))

    async def refused(self, action: str, request: Request) -> None:
        """A request came with a key that is none."""
        if action in ("get_identity", "sign_in") and self._due("refusal", REFUSAL_SECONDS):
            await _record(request, "refuse_sign_in")

    async def taught(self, request: Request, records: Iterable[Record]) -> None:
        """Scans have been stored, of which the labelled ones joined the survey."""
        for device, room in dict.fromkeys((r.device, r.label.room) for r in records if r.label):
            if self._due((request.scope["key"].id, device, room), TEACHING_SECONDS):
                await _record(request, "add_labelled_scans", device, {"room": room} if room else {})

    def _due(self, subject: object, seconds: float) -> bool:
        if (now := time.monotonic()) < self._quiet_until.get(subject, now):
            return False
        if len(self._quiet_until) >= _REMEMBERED:
            self._quiet_until.clear()
        self._quiet_until[subject] = now + seconds
        return True


def auditor_of(request: Request) -> Auditor:
    auditor: Auditor = request.app.state.auditor
    return auditor


async def _record(
    request: Request, action: str, device: str | None = None, details: dict[str, Any] | None = None
) -> None:
    hub, key, details = hub_of(request), request.scope.get("key"), details or {}
    site = hub.by_id.get(key.site) if key and key.site else hub.sites.get(request.path_params.get("site", ""))
    if site:
        details.pop("site", None)
    if site and device:
        device = audit.pseudonym(device) if action == "erase_device" else site.devices.spelling(device)
    actor = key.name if key else "an unknown key"
    entry = audit.Entry(action, actor, key.id if key else None, address_of(request), device, details)
    await asyncio.to_thread(audit.record, hub.database, site.store.id if site else None, entry)


def _particulars(action: str, given: Mapping[str, Any], reply: Any) -> tuple[str | None, dict[str, Any]]:
    """The device concerned, and the details."""
    details = {name: _brief(value) for name, value in given.items() if name in _FIELDS}
    device = details.pop("name", None) if action == "erase_device" else _brief(given.get("device"))
    if action == "revoke_key":  # anywhere else, `key` would be a secret and not an id
        details["key"] = given["key"]
    if isinstance(given.get("url"), str):
        with suppress(ValueError):
            details["host"] = urlsplit(given["url"]).hostname  # the rest may hold a token or a password
    if isinstance(reply, dict):
        details |= {name: reply[name] for name in ("id", "summary") if name in reply}
    elif isinstance(reply, list) and action.startswith("enrol"):
        details["devices"], device = len(reply), reply[0]["name"] if len(reply) == 1 else None
    return device if isinstance(device, str) else None, details


def _brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_brief(item) for item in value[:20] if isinstance(item, str)]
    if isinstance(value, str):
        return "".join(filter(str.isprintable, public_id(value[:400])))[:200]
    return None if isinstance(value, dict) else value


def _reply(response: Response) -> Any:
    body = getattr(response, "body", b"")
    return from_json(body) if body and response.media_type == "application/json" else None
