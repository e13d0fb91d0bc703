"""Zones, limits and webhooks name rooms and devices, and so follow when those are renamed, merged or erased."""

from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa

from roomprint.core.names import identity
from roomprint.store.alerts.zones import Limit, Zones, Zoning
from roomprint.store.engine.schema import webhooks
from roomprint.store.site import Site

Watch = dict[str, Any]  # the `rooms` of a zone, or the fields of a limit or of a webhook's selection


def read(connection: sa.Connection, site: Site) -> dict[str, Watch]:
    """Each under its kind and its name."""
    zoning = Zones(site).read(connection)
    hooks = connection.execute(sa.select(*webhooks.c["id", "selection"]).filter_by(site=site.id))
    return (
        {f"zone {name}": {"rooms": rooms} for name, rooms in zoning.zones.items()}
        | {f"limit {name}": limit.model_dump() for name, limit in zoning.limits.items()}
        | {f"webhook {id}": selection for id, selection in hooks}
    )


def write(connection: sa.Connection, site: Site, changed: Mapping[str, Watch | None]) -> None:
    """None removes a limit or a webhook."""

    def put(zoning: Zoning) -> None:
        for key, watch in changed.items():
            kind, name = key.split(" ", 1)
            if kind == "webhook":
                statement = webhooks.update().values(selection=watch) if watch else webhooks.delete()
                connection.execute(statement.where(webhooks.c.id == int(name)))
            elif watch is None:
                zoning.limits.pop(name, None)
            elif kind == "limit":
                zoning.limits[name] = Limit.model_validate(watch)
            else:
                zoning.zones[name] = watch["rooms"]

    if changed:
        Zones(site).change(connection, put)


def rename_room(connection: sa.Connection, site: Site, old: str, new: str) -> None:
    def renamed(room: str | None) -> str | None:
        return new if room and identity(room) == identity(old) else room

    def follow(watch: Watch) -> Watch:
        if "rooms" in watch:
            return {"rooms": list(dict.fromkeys(map(renamed, watch["rooms"])))}
        return watch | {"room": renamed(watch["room"])}

    _change(connection, site, follow)


def rename_device(connection: sa.Connection, site: Site, old: str, new: str) -> None:
    _change(connection, site, lambda watch: watch | {"device": new} if watch.get("device") == old else watch)


def forget_device(connection: sa.Connection, site: Site, name: str) -> None:
    """What is about this device alone goes with it."""
    _change(connection, site, lambda watch: None if watch.get("device") == name else watch)


def _change(connection: sa.Connection, site: Site, change: Callable[[Watch], Watch | None]) -> None:
    write(connection, site, {key: new for key, old in read(connection, site).items() if (new := change(old)) != old})
