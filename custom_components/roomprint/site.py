"""The site as the server shows it: its devices, persons and rooms, which it calls subjects."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypedDict

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.dispatcher import async_dispatcher_send

from .client import BadKey, Client, Failure
from .const import CONF_ADD_ON, DOMAIN
from .links import Links
from .scanners import Scanners

log = logging.getLogger(__package__)

RETRY_SECONDS = 2

type SiteEntry = ConfigEntry[Site]


class Lesson(TypedDict):
    room: str | None
    state: str
    scans: int
    target: int


class Subject(TypedDict):
    kind: str
    id: str  # stays through a rename
    name: str
    title: str
    state: str | None
    home: bool | None
    attributes: dict[str, Any]
    devices: list[str]  # the one that is carried first
    tags: list[str]
    rooms: dict[str, float]  # the likeliest, with their probabilities
    lesson: Lesson | None
    person: str | None  # who carries a device


class Site:
    def __init__(self, hass: HomeAssistant, entry: SiteEntry, client: Client, name: str, links: Links) -> None:
        self._hass = hass
        self._name = name
        self._problem: str | None = None
        self.entry = entry
        self.client = client
        self.links = links
        self.scanners = Scanners(hass)
        self.connected = False
        self.subjects: dict[str, Subject] = {}  # by `key`
        self.tags: frozenset[str] = frozenset()  # what the enrolled devices are heard as
        self.on_new: list[Callable[[str], None]] = []

    @property
    def page(self) -> str:
        """The address of the site's page. An add-on's own address is closed to browsers."""
        if add_on := self.entry.data.get(CONF_ADD_ON):
            return f"homeassistant://app/{add_on}"
        return f"{self.client.url}/#/{self._name}/live"

    def key(self, subject: Subject) -> str:
        """The id of a subject's entities, of its device in the registry, and of the signal that it has changed."""
        id = self.links.persons.get(subject["title"], subject["id"]) if subject["kind"] == "person" else subject["id"]
        return f"{self.entry.entry_id}/{subject['kind']}/{id}"

    def subject_of(self, device: dr.AnyDeviceEntry) -> Subject | None:
        return self.subjects.get(dict(device.identifiers)[DOMAIN])

    async def follow(self) -> None:
        """Until cancelled, or until the key is no longer good."""
        while True:
            try:
                async for update in self.client.stream("presence/stream"):
                    self._take(update)
            except Failure as error:
                self.connected = False
                for key in self.subjects:
                    async_dispatcher_send(self._hass, key)
                if isinstance(error, BadKey):
                    return self.entry.async_start_reauth(self._hass)
                self.complain(error)
            await asyncio.sleep(RETRY_SECONDS)

    def complain(self, error: Failure) -> None:
        if self._problem is None:
            log.warning("%s Still trying.", error)
        self._problem = str(error)

    def _take(self, update: dict[str, Any]) -> None:
        whole = not self.connected  # a stream's first update has every subject
        before = self.subjects
        changed = {self.key(subject): subject for subject in update["subjects"]}
        gone = {(kind, name) for kind, name in update["gone"]}
        kept = {key: old for key, old in before.items() if not whole and (old["kind"], old["name"]) not in gone}
        self.subjects = kept | changed
        self.tags = frozenset(tag for subject in self.subjects.values() for tag in subject["tags"])
        if whole:
            self.connected = True
            self._problem = None
        retitled = any(key in before and before[key]["title"] != new["title"] for key, new in changed.items())
        if whole or gone or retitled:
            self._tidy_registry()
        for key in changed:
            if key in before:
                async_dispatcher_send(self._hass, key)
            else:
                for add in self.on_new:
                    add(key)

    def _tidy_registry(self) -> None:
        registry = dr.async_get(self._hass)
        for device in dr.async_entries_for_config_entry(registry, self.entry.entry_id):
            if subject := self.subject_of(device):
                registry.async_update_device(device.id, name=subject["title"])
            else:
                registry.async_remove_device(device.id)
