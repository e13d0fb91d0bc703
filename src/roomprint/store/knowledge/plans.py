"""Pictures of floors, which a layout refers to by name."""

from dataclasses import dataclass

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import plans
from roomprint.store.site import Site

MAX_PICTURES = 200


@dataclass(frozen=True)
class Picture:
    name: str
    media_type: str
    width: int
    height: int


def examine(name: str, data: bytes) -> Picture:
    """Decode the picture, so that a cut or disguised file never replaces a good one."""
    from roomprint.formats.pictures import decode  # most commands never need Pillow

    return Picture(name, *decode(data, 64)[:3])


class Plans:
    def __init__(self, site: Site) -> None:
        self._site, self._database = site.id, site.database
        self._ours = plans.c.site == site.id

    def all(self) -> list[Picture]:
        query = sa.select(*plans.c["name", "media_type", "width", "height"]).where(self._ours).order_by(plans.c.name)
        with self._database.reading() as connection:
            return [Picture(*row) for row in connection.execute(query)]

    def get(self, name: str) -> tuple[str, bytes]:
        """The media type and the file."""
        query = sa.select(plans.c.media_type, plans.c.data).where(self._ours, plans.c.name == name)
        with self._database.reading() as connection:
            if row := connection.execute(query).first():
                return row.media_type, row.data
        raise Missing(f"There is no picture {name!r}.")

    def put(self, name: str, data: bytes) -> Picture:
        from roomprint.formats.pictures import upright

        picture, data = examine(name, data), upright(data)
        if sum(other.name != name for other in self.all()) >= MAX_PICTURES:
            raise RoomprintError(f"A site holds at most {MAX_PICTURES} pictures. Delete one first.")
        with self._database.writing() as connection:
            connection.execute(plans.delete().where(self._ours, plans.c.name == name))
            connection.execute(plans.insert(), vars(picture) | {"site": self._site, "data": data})
        return picture

    def delete(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(plans.delete().where(self._ours, plans.c.name == name)).rowcount:
                raise Missing(f"There is no picture {name!r}.")
