"""Why scans were lately refused. Most scanners show no reply, so the page tells whoever is connecting one."""

import time
from dataclasses import dataclass

from starlette.requests import HTTPConnection

SHOWN_SECONDS = 120.0
_REMEMBERED = 50
TAKING_SCANS = {"submit_scans", "submit_readings", "post_from_source", "data", "track", "classify", "passive"}  # routes
TAKING_SCANS |= {"submit_detections", "post_from_phone"}


@dataclass(frozen=True)
class Refusal:
    time: float
    reason: str


class Refusals:
    """Kept in the memory of the process that refused."""

    def __init__(self) -> None:
        self._latest: dict[tuple[int | None, bool, str], float] = {}

    def note(self, reason: str, site: int | None = None, general: bool = False) -> None:
        """A `general` reason tells nothing of any site."""
        self._latest.pop(entry := (site, general, reason), None)
        self._latest[entry] = time.time()
        if len(self._latest) > _REMEMBERED:
            del self._latest[next(iter(self._latest))]

    def note_request(self, route: str, request: HTTPConnection, status: int, reason: str) -> None:
        if route not in TAKING_SCANS:
            return
        if status == 401:
            self.note("Its key, or family name, is not one of this server's. Check it for slips.", general=True)
        else:
            self.note(reason, key.site if (key := request.scope.get("key")) else None)

    def recent(self, site: int, owner: bool) -> list[Refusal]:
        """Newest first. What cannot be traced to a site is for the owner's eyes, unless it is general."""
        return [
            Refusal(when, reason)
            for (of, general, reason), when in reversed(list(self._latest.items()))
            if (of == site or general or (owner and of is None)) and time.time() - when < SHOWN_SECONDS
        ]
