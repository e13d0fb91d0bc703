"""What is listed under Repairs: a proxy that is dead, has moved or has no area, and a place that needs a name."""

import asyncio
import json
import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir

from .client import Failure, Refused
from .const import DOMAIN
from .site import Site

POLL_SECONDS = 2.0
CHECK_SECONDS = 1800.0  # between the server's checks of its model, which take it some work
DEAD_SECONDS = 300.0  # a restart of the proxy or the router is over sooner


class Issue(NamedTuple):
    kind: str  # its translation key
    subject: str
    words: dict[str, str]  # for its text
    data: dict[str, Any] | None = None  # for the flow that fixes it, if there is one


class Issues:
    def __init__(self, hass: HomeAssistant, site: Site) -> None:
        self._hass = hass
        self._site = site
        self._findings: list[dict[str, Any]] = []
        self._online_at: dict[str, float] = {}  # by scanner
        self._raised: dict[str, Issue] = {}

    async def run(self) -> None:
        """Until cancelled."""
        checked = -math.inf
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self._site.connected and time.monotonic() - checked >= CHECK_SECONDS:
                checked = time.monotonic()
                with suppress(Failure):
                    await self._check()
            self._raise([*self._of_scanners(), *self._of_places()])

    async def _check(self) -> None:
        try:
            self._findings = (await self._site.client.ask("GET", "model/check"))["findings"]
        except Refused:  # there is no model
            self._findings = []

    def _found(self, kind: str) -> list[dict[str, Any]]:
        return [finding for finding in self._findings if finding["kind"] == kind]

    def _of_scanners(self) -> Iterator[Issue]:
        now = time.monotonic()
        moved = {emitter.casefold() for finding in self._found("changed") for emitter in finding["subjects"]}
        for source, scanner in self._site.scanners.all.items():
            words = {"name": as_text(scanner.name or source)}
            if scanner.online or source not in self._online_at:
                self._online_at[source] = now
            if now - self._online_at[source] > DEAD_SECONDS:
                yield Issue("dead_proxy", source, words)
            elif source.casefold() in moved:
                yield Issue("moved_proxy", source, words)
            if scanner.area_id is None:
                yield Issue("proxy_without_area", source, words)

    def _of_places(self) -> Iterator[Issue]:
        for finding in self._found("unnamed"):
            data = {"entry": self._site.entry.entry_id, "finding": json.dumps(finding)}
            yield Issue("unnamed_place", "/".join(finding["subjects"]), {}, data)

    def _raise(self, issues: list[Issue]) -> None:
        """Only what has changed, so that an issue that was just fixed stays away until the next check."""
        entry_id = self._site.entry.entry_id
        current = {f"{entry_id}/{issue.kind}/{issue.subject}": issue for issue in issues}
        for id, issue in current.items():
            if issue != self._raised.get(id):
                ir.async_create_issue(
                    self._hass,
                    DOMAIN,
                    id,
                    data=issue.data,
                    is_fixable=issue.data is not None,
                    severity=ir.IssueSeverity.WARNING,
                    translation_key=issue.kind,
                    translation_placeholders=issue.words,
                )
        for id in self._raised.keys() - current.keys():
            ir.async_delete_issue(self._hass, DOMAIN, id)
        self._raised = current


def clear_issues(hass: HomeAssistant, entry_id: str) -> None:
    """Those that the user has ignored stay, so that they are ignored if they come back."""
    for (domain, id), issue in list(ir.async_get(hass).issues.items()):
        if domain == DOMAIN and id.startswith(entry_id) and not issue.dismissed_version:
            ir.async_delete_issue(hass, DOMAIN, id)


def as_text(name: str) -> str:
    """Repairs are shown as Markdown, in which a name could be a link or an image."""
    return re.sub(r"([\\`*\[\]<>])", r"\\\1", name)
