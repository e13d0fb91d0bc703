"""What ties Home Assistant's areas, persons and scanners to the server's, whichever side renames them."""

from dataclasses import asdict, dataclass
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.storage import Store

from .const import DOMAIN


@dataclass
class AreaLink:
    area: str  # the area's name, as the server last followed it
    room: str  # the room's name on the server
    subject: str | None = None  # the room's lasting id, once the server has shown it


class Links:
    def __init__(self, hass: HomeAssistant, entry_id: str) -> None:
        self._store = Store[dict[str, Any]](hass, 1, f"{DOMAIN}.{entry_id}")
        self._saved: dict[str, Any] = {"areas": {}, "persons": {}, "scanners": []}
        self.areas: dict[str, AreaLink] = {}  # by area id
        self.persons: dict[str, str] = {}  # the id that each renamed person's entities keep, by the new name
        self.scanners: set[str] = set()  # that the server was last told of

    async def load(self) -> None:
        self._saved = await self._store.async_load() or self._saved
        self.areas = {id: AreaLink(**link) for id, link in self._saved["areas"].items()}
        self.persons = dict(self._saved["persons"])
        self.scanners = set(self._saved["scanners"])

    async def save(self) -> None:
        """Writes only if something has changed."""
        current = {
            "areas": {id: asdict(link) for id, link in self.areas.items()},
            "persons": dict(self.persons),
            "scanners": sorted(self.scanners),
        }
        if current != self._saved:
            self._saved = current
            await self._store.async_save(current)

    async def remove(self) -> None:
        await self._store.async_remove()

    def area_of(self, room: str | None) -> str | None:
        """The id of the area that is this room."""
        return next((id for id, link in self.areas.items() if link.subject and link.room == room), None)
