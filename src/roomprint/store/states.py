"""What a running server keeps of a site from one start to the next. It names no device, and is not exported."""

from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from roomprint.store.engine.schema import states
from roomprint.store.site import Site

Value = TypeVar("Value")


class State(Generic[Value]):
    """One named value of each site, stored as JSON. `kind()` is the value until one is written."""

    def __init__(self, name: str, kind: type[Value]) -> None:
        self._name = name
        self._kind = kind
        self._codec = TypeAdapter(kind)

    def get(self, site: Site) -> Value:
        with site.database.reading() as connection:
            return self.read(connection, site)

    def read(self, connection: sa.Connection, site: Site) -> Value:
        stored = connection.scalar(sa.select(states.c.state).filter_by(site=site.id, name=self._name))
        return self._kind() if stored is None else self._codec.validate_json(stored)

    def lock(self, connection: sa.Connection, site: Site) -> Value:
        """As `read`, and no other transaction changes it until this one ends."""
        self._create(connection, site)
        query = sa.select(states.c.state).filter_by(site=site.id, name=self._name).with_for_update()
        return self._codec.validate_json(connection.execute(query).scalar_one())

    def write(self, connection: sa.Connection, site: Site, value: Value) -> None:
        self._create(connection, site)
        connection.execute(states.update().filter_by(site=site.id, name=self._name).values(state=self._json(value)))

    def _create(self, connection: sa.Connection, site: Site) -> None:
        row = {"site": site.id, "name": self._name, "state": self._json(self._kind())}
        connection.execute(site.database.insert_new(states), row)

    def _json(self, value: Value) -> str:
        return self._codec.dump_json(value).decode()
