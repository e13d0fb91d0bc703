"""What is kept of the server itself, apart from any site. None of it is exported."""

import secrets

import sqlalchemy as sa

from roomprint.store.engine.database import Database
from roomprint.store.engine.schema import facts


class Facts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> str | None:
        with self._database.reading() as connection:
            value: str | None = connection.scalar(sa.select(facts.c.value).where(facts.c.name == name))
        return value

    def set(self, name: str, value: str | None) -> None:
        with self._database.writing() as connection:
            connection.execute(facts.delete().where(facts.c.name == name))
            if value is not None:
                connection.execute(self._database.insert_new(facts).values(name=name, value=value))

    def server_id(self) -> str:
        """Random, and the same for all processes that share the database. It is no secret."""
        if known := self.get("id"):
            return known
        with self._database.writing() as connection:
            connection.execute(self._database.insert_new(facts).values(name="id", value=secrets.token_hex(8)))
        return self.server_id()
