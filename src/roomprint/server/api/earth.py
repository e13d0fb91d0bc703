"""The site on the earth: its plan as GeoJSON, and labels that are given in degrees."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import sqlalchemy as sa
from fastapi import Query, Request, Response
from pydantic import ValidationError

from roomprint import formats
from roomprint.core.earth import REACH, Anchor
from roomprint.core.errors import RoomprintError
from roomprint.server.api.base import Admin, Reader, binary, keyed_router
from roomprint.server.api.edits import apply
from roomprint.server.api.schemas.base import Labelled
from roomprint.server.api.streaming import layout_file
from roomprint.server.http.web import Access, read_body, temporary_space
from roomprint.store import Site
from roomprint.store.complaints import explain_to_people
from roomprint.store.edits import Entry, SetLayout
from roomprint.store.engine.schema import survey
from roomprint.store.values import Id

MAX_FILE = 20_000_000

_GEOJSON, _ZIP = "application/geo+json", "application/zip"
_ANCHOR_FIRST = "The site has positions in metres, and no anchor to join them to degrees. Anchor it first, under Plan."

router = keyed_router("site")


@router.get("/layout.geojson", response_class=Response, responses={200: binary(_GEOJSON)})
def download_geojson(access: Reader) -> Response:
    """The layout of an anchored site as GeoJSON. Needs read."""
    return layout_file(access, "layout.geojson", _GEOJSON)


@router.get("/layout.imdf.zip", response_class=Response, responses={200: binary(_ZIP)})
def download_imdf(access: Reader) -> Response:
    """The layout of an anchored site as an IMDF archive. Needs read."""
    return layout_file(access, "layout.imdf.zip", _ZIP)


@router.put("/layout.geojson", openapi_extra={"requestBody": binary("application/octet-stream")})
async def upload_geojson(
    access: Admin, request: Request, version: Annotated[Id | None, Query(description="As for `POST edits`")] = None
) -> Entry:
    """Replace the outlines and doors by those of a GeoJSON file or an IMDF archive. It can be undone. Needs admin."""
    content = await read_body(request, MAX_FILE, "Export fewer levels.")
    return await apply(access, await asyncio.to_thread(_edit, access.site.store, content), version)


async def to_metres(access: Access, labels: Sequence[Labelled]) -> None:
    """Give x and y to the labels that have only degrees. A site that has no metres yet is anchored where they lie."""
    if wanted := [label for label in labels if label.latitude is not None and label.x is None]:
        access.require_any("learn")
        latitude, longitude = np.array([(label.latitude, label.longitude) for label in wanted]).T
        anchor = await asyncio.to_thread(_anchor, access.site.store, Anchor.around(latitude[:1], longitude[:1]))
        if (farthest := anchor.distance(latitude, longitude).max()) > REACH:
            raise RoomprintError(
                f"A point lies {farthest / 1000:,.0f} km from the site's anchor. Are latitude and longitude swapped?"
            )
        for label, (x, y) in zip(wanted, np.round(anchor.metres(latitude, longitude), 4).T.tolist(), strict=True):
            label.x, label.y = x, y


def _anchor(site: Site, if_none: Anchor) -> Anchor:
    if anchor := site.layout().anchor:
        return anchor
    with site.database.writing() as connection:
        layout = site.read_layout(connection, lock=True)
        if layout.anchor is None:
            if layout.has_metres or _surveyed_in_metres(connection, site):
                raise RoomprintError(_ANCHOR_FIRST)
            site.replace_layout(connection, replace(layout, anchor=if_none))
    return layout.anchor or if_none


def _edit(site: Site, content: bytes) -> SetLayout:
    present = site.layout()
    with temporary_space(), tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "upload")).write_bytes(content)
        try:
            drawn = formats.read_layout(path, anchor=present.anchor)
        except RoomprintError as error:
            raise RoomprintError(str(error).replace(str(path), "The file")) from error
    if not drawn.outlines:
        raise RoomprintError("The file outlines no room. Give GeoJSON with named polygons, or an IMDF archive.")
    if drawn.anchor and not present.anchor:
        with site.database.reading() as connection:
            if replace(present, outlines=()).has_metres or _surveyed_in_metres(connection, site):
                raise RoomprintError(_ANCHOR_FIRST)
    parts = {name: part for name, part in drawn.to_dict().items() if name != "plans" and (part or name == "doors")}
    try:
        return SetLayout.model_validate(parts | {"keep_emitters": True})
    except ValidationError as error:
        raise RoomprintError(explain_to_people(error.errors())) from error


def _surveyed_in_metres(connection: sa.Connection, site: Site) -> bool:
    placed = sa.select(survey.c.id).where(survey.c.site == site.id, survey.c.x.is_not(None), survey.c.deleted.is_(None))
    return connection.scalar(placed.limit(1)) is not None
