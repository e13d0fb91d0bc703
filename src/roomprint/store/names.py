"""One spelling for each room and device of a site: the first that it was given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from roomprint.core.layout import Layout
from roomprint.core.names import identity, mac_address
from roomprint.core.readings import KINDS
from roomprint.store.directory import translated_layout


def device_identity(name: str) -> str:
    """As `identity`, and the same for a MAC address as for FIND3's `wifi-MAC` and `bluetooth-MAC`."""
    kind, _, address = name.strip().partition("-")
    return (kind.lower() in KINDS and mac_address(address)) or identity(name)


class Spellings:
    """The names in use. Twins, which 0.1.0 let in, stay apart: each answers to its exact spelling."""

    def __init__(self, names: Iterable[str], same: Callable[[str], str] = identity) -> None:
        self._same = same
        self._names: set[str] = set()
        self._alike: dict[str, list[str]] = {}
        for name in names:
            if name not in self._names:
                self._names.add(name)
                self._alike.setdefault(same(name), []).append(name)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def of(self, name: str) -> str:
        """The name as it is spelt here, or as it is if it is new."""
        return name if name in self._names else self._alike.get(self._same(name), [name])[0]

    def adopt(self, name: str) -> str:
        """As `of`, and a new name is in use from now on."""
        return name if name in self._names else self._alike.setdefault(self._same(name), [name])[0]

    def twins(self) -> list[list[str]]:
        return [names for names in self._alike.values() if len(names) > 1]


def rooms_of(layout: Mapping[str, Any]) -> list[str]:
    """All that a layout's `to_dict` names, those of its doors last."""
    entries = [entry for part in layout.values() if isinstance(part, list | tuple) for entry in part]
    placed = [entry.get("room") for entry in entries if isinstance(entry, dict)]
    return [*filter(None, placed), *(room for door in layout.get("doors", ()) for room in door)]


def respelt(layout: Layout, rooms: Spellings) -> Layout:
    """The layout with each room as the site spells it."""
    given = layout.to_dict()
    for room in rooms_of(given):
        rooms.adopt(room)
    return Layout.from_dict(translated_layout(given, rooms.of))
