"""What the entities share: each shows one subject."""

from collections.abc import Callable

from homeassistant.core import callback
from homeassistant.helpers.device_registry import DeviceInfo
from homeassistant.helpers.dispatcher import async_dispatcher_connect
from homeassistant.helpers.entity import Entity
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .site import Site, SiteEntry


class SubjectEntity(Entity):
    _attr_has_entity_name = True
    _attr_should_poll = False
    _id_suffix = ""  # tells a subject's entities of one platform apart

    def __init__(self, site: Site, key: str) -> None:
        self.site = site
        self.subject = site.subjects[key]
        self._key = key
        self._attr_unique_id = key + self._id_suffix
        self._attr_device_info = DeviceInfo(
            identifiers={(DOMAIN, key)},
            name=self.subject["title"],
            model=self.subject["kind"].capitalize(),
            configuration_url=site.page,
        )

    @property
    def available(self) -> bool:
        return self.site.connected

    async def async_added_to_hass(self) -> None:
        self.subject = self.site.subjects.get(self._key, self.subject)
        self.async_on_remove(async_dispatcher_connect(self.hass, self._key, self._update))

    @callback
    def _update(self) -> None:
        self.subject = self.site.subjects[self._key]
        self.async_write_ha_state()


def add_for_each(
    entry: SiteEntry, add: AddConfigEntryEntitiesCallback, make: Callable[[Site, str], Entity], *kinds: str
) -> None:
    """Give every subject of these kinds an entity, as it appears."""
    site = entry.runtime_data

    def add_if_fitting(key: str) -> None:
        if site.subjects[key]["kind"] in kinds:
            add([make(site, key)])

    site.on_new.append(add_if_fitting)
