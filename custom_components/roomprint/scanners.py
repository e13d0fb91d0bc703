"""Home Assistant's Bluetooth scanners: their names, their areas, and whether they are listening."""

from collections.abc import Collection
from dataclasses import dataclass

from homeassistant.components import bluetooth
from homeassistant.core import HomeAssistant
from homeassistant.helpers import device_registry as dr

from .tags import plain

QUIET_SECONDS = 10.0
FEWEST_BYSTANDERS = 2  # one may well have been carried out along with a phone
DROPPED_SECONDS = 120.0  # by when Home Assistant has noticed that a proxy's connection is lost


@dataclass
class Scanner:
    name: str | None = None
    area_id: str | None = None
    online: bool = False


class Scanners:
    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._cut_off: set[str] = set()
        self.all: dict[str, Scanner] = {}  # by source, as of the last `look`

    def look(self, followed: Collection[str]) -> None:
        """`followed` are the addresses of the enrolled devices."""
        running = bluetooth.async_current_scanners(self._hass)
        self._cut_off = {scanner.source for scanner in running if self._is_cut_off(scanner, followed)}
        # If all are still connected and none hears anything, the house is just empty.
        empty = all(scanner.time_since_last_detection() > DROPPED_SECONDS for scanner in running)
        self.all = {
            scanner.source: Scanner(plain(scanner.name), online=empty or scanner.source not in self._cut_off)
            for scanner in running
        }
        self._add_from_registry()

    def _is_cut_off(self, scanner: bluetooth.BaseHaScanner, followed: Collection[str]) -> bool:
        """Whether all that it heard fell silent at once, as when the router restarts. Nobody has left then."""
        quiet = scanner.time_since_last_detection()
        if quiet < QUIET_SECONDS:
            return False
        lately = bluetooth.MONOTONIC_TIME() - quiet - QUIET_SECONDS
        heard = [address for address, time in scanner.discovered_device_timestamps.items() if time >= lately]
        bystanders = set(heard).difference(followed)
        return scanner.source in self._cut_off or len(bystanders) >= FEWEST_BYSTANDERS

    def _add_from_registry(self) -> None:
        """A proxy that has lost its connection has only its config entry."""
        devices = dr.async_get(self._hass)
        entries = self._hass.config_entries.async_entries(bluetooth.DOMAIN, False, include_disabled=False)
        for entry in entries:
            if not entry.unique_id:
                continue
            scanner = self.all.setdefault(entry.unique_id, Scanner())
            for radio in dr.async_entries_for_config_entry(devices, entry.entry_id):
                # The proxy's own device comes first: its radio copies the area once, and does not follow a move.
                host = devices.async_get(radio.via_device_id or "") or radio
                scanner.name = plain(host.name_by_user or host.name)
                scanner.area_id = host.area_id or radio.area_id
