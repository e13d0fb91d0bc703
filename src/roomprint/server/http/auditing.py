"""Which requests go into the audit log, and what of them. Only fields that are named here get in, so no secret does."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import Request, Response
from pydantic_core import from_json

from roomprint.server.http.provider import Person
from roomprint.server.http.refusals import TAKING_SCANS
from roomprint.server.http.web import OWN_SITE, Handler, address_of, enter, hub_of, log_seldom, reach, site_of
from roomprint.server.live.hub import LiveSite
from roomprint.server.sources.espresense import public_id
from roomprint.store import Record, Unavailable
from roomprint.store.access import audit
from roomprint.store.access.changes import WATCHED, Watch
from roomprint.store.access.keys import Key

VISIT_SECONDS = 43_200.0  # for which further requests of a key from an address are the same sign-in
TEACHING_SECONDS = 600.0  # for which further scans of a device in a room are the same entry
REFUSAL_SECONDS = 60.0  # between entries that anybody can cause
_REMEMBERED = 10_000

# A route is logged if it changes something or hands out a file, so a new one is by default. These are not.
_EVERYDAY = {*TAKING_SCANS, "refit_model"}
_READING_HISTORY = {"get_history", "get_replay", "get_report", "list_events", "recent_scans"}
_READING_HISTORY |= {"download_history", "download_fixes", "download_report"}
_FIELDS = {"device", "name", "title", "site", "webhook", "new_secret", "seconds", "format", "start", "end"}
_FIELDS |= {"room", "label", "location", "old", "new", "session", "first", "last", "x", "y"}


class Auditor:
    def __init__(self) -> None:
        self._quiet_until: dict[object, float] = {}
        self._turns = defaultdict[object, asyncio.Lock](asyncio.Lock)

    async def attend(self, action: str, request: Request, body: Any, handle: Handler) -> Response:
        """Have a request handled, and log it if it succeeds."""
        if action not in WATCHED:
            response = await handle(request)
            await self.answered(action, request, body, response)
            return response
        access = await enter(hub_of(request), request.scope["key"], request.path_params["site"])
        access.require("admin")
        site = access.site
        async with self._turns[site.store.id, WATCHED[action]]:  # or one's change would be put down to another
            watch = await asyncio.to_thread(Watch.begin, site.store, action)
            response = await handle(request)
            changes = await asyncio.to_thread(watch.changes)
        if action == "change_webhook":  # a new secret or path shows in nothing that may be logged
            changes = changes or [_particulars(_given(request, body), None)]
        await _record(request, action, *changes)
        return response

    async def answered(self, action: str, request: Request, body: Any, response: Response) -> None:
        """A request has succeeded."""
        key: Key | None = request.scope.get("key")
        if key is None or action in _EVERYDAY:
            return
        if action in ("get_identity", "sign_in"):
            new = self._due((key.person or key.id, address_of(request)), VISIT_SECONDS)
            if new or action == "sign_in":
                await _record_visit(request, key, "sign_in")
        elif action == "sign_out":
            await _record_visit(request, key, action)
        elif action in _READING_HISTORY:
            await _tally(request, action)
        elif action == "erase_device":
            await _record(request, action, {"device": audit.pseudonym(request.query_params["name"])})
        elif request.method != "GET" or action == "labelled" or "content-disposition" in response.headers:
            await _record(request, action, _particulars(_given(request, body), _reply(response)))

    async def refused(self, action: str, request: Request) -> None:
        """A request came with a key that is none."""
        if action in ("get_identity", "sign_in") and self._due("refusal", REFUSAL_SECONDS):
            await _record(request, "refuse_sign_in", {})

    async def turned_away(self, request: Request, person: Person) -> None:
        """The provider knows the person, but their groups have no rights here."""
        if self._due(person.subject, REFUSAL_SECONDS):
            details = {"subject": person.subject, "groups": _brief(sorted(person.groups))}
            entry = audit.Entry("refuse_sign_in", person.name, address=address_of(request), details=details)
            await asyncio.to_thread(audit.record, hub_of(request).database, None, entry)

    async def taught(self, request: Request, records: Iterable[Record]) -> None:
        """Scans have been stored, of which the labelled ones joined the survey."""
        for device, room in dict.fromkeys((r.device, r.label.room) for r in records if r.label):
            if self._due((request.scope["key"].id, device, room), TEACHING_SECONDS):
                await _record(request, "add_labelled_scans", {"device": device} | ({"room": room} if room else {}))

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


def _site(request: Request) -> LiveSite | None:
    """The one that the request is about, if its key is good there."""
    key: Key | None = request.scope.get("key")
    site = key and site_of(hub_of(request), key, request.path_params.get("site", OWN_SITE))
    return site if key and site and key.on(site.store.id) else None


def _entry(request: Request, site: LiveSite | None, action: str, details: dict[str, Any]) -> audit.Entry:
    key: Key | None = request.scope.get("key")
    device = details.get("device")
    device = _brief(device) if isinstance(device, str) else None
    if site and device:
        device = site.devices.spelling(device)
    elsewhere = ("device", "site") if site else ("device",)
    rest = {name: value for name, value in details.items() if name not in elsewhere}
    actor = key.name if key else "an unknown key"
    return audit.Entry(action, actor, key.id if key and not key.person else None, address_of(request), device, rest)


async def _record(request: Request, action: str, *each: dict[str, Any]) -> None:
    site = _site(request)
    if entries := [_entry(request, site, action, details) for details in each]:
        await asyncio.to_thread(audit.record, hub_of(request).database, site.store.id if site else None, *entries)


async def _record_visit(request: Request, key: Key, action: str) -> None:
    """In the log of each site that the key is for. The owner's visits are the server's affair."""
    hub = hub_of(request)
    sites = [None] if key.site is None and key.grants is None else list((await reach(hub, key)).values())
    for site in sites:
        details: dict[str, Any] = {"subject": key.person} if key.person else {}
        if site and key.grants:
            details["right"] = key.grants[str(site.store.id)]
        entry = _entry(request, site, action, details)
        await asyncio.to_thread(audit.record, hub.database, site.store.id if site else None, entry)


async def _tally(request: Request, action: str) -> None:
    if (site := _site(request)) is None:
        return
    device = request.query_params.get("device") or request.scope["key"].device
    if device and not site.devices.find(device):
        return  # nothing was read, and it may be the name of an erased one
    details = {name: _brief(request.query_params[name]) for name in audit.SUBJECT if name in request.query_params}
    if period := request.scope.get("period"):
        details |= {"start": round(period.start), "end": round(period.end)}
    entry = _entry(request, site, action, details | {"device": device})
    try:
        await asyncio.to_thread(audit.tally, hub_of(request).database, site.store.id, entry)
    except Unavailable as error:  # on a full disk, reading goes on
        log_seldom("audit", f"The audit log misses readings of history. {error}")


def _given(request: Request, body: Any) -> dict[str, Any]:
    return {**request.query_params, **(body if isinstance(body, dict) else {}), **request.path_params}


def _particulars(given: Mapping[str, Any], reply: Any) -> dict[str, Any]:
    details = {name: _brief(value) for name, value in given.items() if name in _FIELDS}
    if isinstance(given.get("url"), str):
        with suppress(ValueError):
            details["host"] = urlsplit(given["url"]).hostname  # the rest may hold a token or a password
    if isinstance(reply, dict):
        details |= {name: reply[name] for name in ("id", "summary") if name in reply}
    return details


def _brief(value: Any) -> Any:
    if isinstance(value, list):
        return [_brief(item) for item in value[:20] if isinstance(item, str)]
    if isinstance(value, str):
        return "".join(filter(str.isprintable, public_id(value[:400])))[:200]
    return None if isinstance(value, dict) else value


def _reply(response: Response) -> Any:
    body = getattr(response, "body", b"")
    return from_json(body) if body and response.media_type == "application/json" else None
