"""What a deed changed, from what to what: the part of a site that it is about, compared before and after."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from roomprint.store.access import audit
from roomprint.store.access.keys import Keys
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.alerts.zones import Zones
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.site import Site
from roomprint.store.tracks import irks
from roomprint.store.tracks.devices import Devices

Fields = dict[str, Any]  # none is secret
State = dict[object, Fields]  # by what tells one thing from the others

_OF_A_DEVICE = ("title", "group", "enrolled", "person", "thing")
_NAMING = ("id", "name", "device")


def _settings(site: Site) -> State:
    return {"settings": site.status().settings.model_dump()}


def _devices(site: Site) -> State:
    digests = {name: hashlib.sha256(irk).hexdigest()[:8] for name, irk in irks.read(site).items() if irk}
    state: State = {}
    for device in Devices(site).all():
        fields = {name: getattr(device, name) for name in _OF_A_DEVICE} | {"irk": digests.get(device.name)}
        state[device.name] = {"device": device.name, **fields}
    return state


def _emitters(site: Site) -> State:
    return {
        id: {"name": id, "title": note.title, "replaces": note.replaces} for id, note in Emitters(site).all().items()
    }


def _keys(site: Site) -> State:
    return {
        key.id: {"id": key.id, "name": key.name, "device": key.device, "rights": [*key.rights], "expires": key.expires}
        for key in Keys(site.database).of(site.id)
    }


def _zones(site: Site) -> State:
    return {name: {"name": name, "rooms": rooms} for name, rooms in Zones(site).get().zones.items()}


def _limits(site: Site) -> State:
    return {name: {"name": name, **limit.model_dump()} for name, limit in Zones(site).get().limits.items()}


def _webhooks(site: Site) -> State:
    """Of an address only the host, since the rest may hold a token."""
    return {
        hook.id: {
            "id": hook.id,
            "host": urlsplit(hook.url).hostname,
            "paused": hook.paused,
            **hook.selection.model_dump(),
        }
        for hook in Webhooks(site).all()
    }


# By action, how to read what it is about.
WATCHED: dict[str, Callable[[Site], State]] = {
    "change_settings": _settings,
    "change_emitters": _emitters,
    **dict.fromkeys(("enrol_devices", "enrol_list"), _devices),
    **dict.fromkeys(("add_key", "revoke_key"), _keys),
    **dict.fromkeys(("put_zone", "delete_zone"), _zones),
    **dict.fromkeys(("put_limit", "delete_limit"), _limits),
    **dict.fromkeys(("add_webhook", "change_webhook", "delete_webhook"), _webhooks),
}


@dataclass(frozen=True)
class Watch:
    """Make it just before the deed."""

    site: Site
    action: str
    before: State

    @classmethod
    def begin(cls, site: Site, action: str) -> "Watch":
        return cls(site, action, WATCHED[action](site))

    def changes(self) -> list[Fields]:
        """The details of an entry for each thing that changed. New devices that come together share one."""
        after = WATCHED[self.action](self.site)
        if WATCHED[self.action] is _emitters:  # one of which nothing is known has no note, but is there
            blank: State = {id: {"name": id, "title": None, "replaces": None} for id in self.before | after}
            return list(_changed(blank | self.before, blank | after))
        changed = list(_changed(self.before, after))
        added = [_what_is_set(after[name]) for name in after if name not in self.before]
        if WATCHED[self.action] is _devices:
            added = [fields for fields in added if fields.keys() != {"device"}]  # others came by sending a scan
            return changed + (added if len(added) < 2 else [{"devices": len(added)}])
        removed = [_what_is_set(fields) for name, fields in self.before.items() if name not in after]
        return changed + added + removed


@contextmanager
def logged(site: Site, action: str) -> Iterator[None]:
    """Around a deed of the command line."""
    watch = Watch.begin(site, action)
    yield
    entries = [audit.Entry(action, device=fields.pop("device", None), details=fields) for fields in watch.changes()]
    if entries:
        audit.record(site.database, site.id, *entries)


def _changed(before: State, after: State) -> Iterator[Fields]:
    for name, new in after.items():
        old = before.get(name, new)
        if was := {field: old[field] for field in new if old[field] != new[field]}:
            yield {field: new[field] for field in new if field in was or field in _NAMING} | {"was": was}


def _what_is_set(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if value is not None and value is not False and value != []}
