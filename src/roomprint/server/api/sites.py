"""A site's settings, layout and pictures."""

import asyncio
import time

from fastapi import Request, Response

from roomprint.core.layout import Layout
from roomprint.formats.pictures import FORMATS
from roomprint.server.api.base import Admin, Reader, binary, keyed_router
from roomprint.server.api.edits import apply
from roomprint.server.api.schemas.sites import SiteState
from roomprint.server.http.refusals import Refusal
from roomprint.server.http.web import read_body
from roomprint.store.edits import SetLayout
from roomprint.store.edits.shapes import LayoutShape
from roomprint.store.knowledge.plans import Picture, Plans
from roomprint.store.settings import Settings
from roomprint.store.tracks.history import History
from roomprint.store.values import Name

MAX_PICTURE = 20_000_000

_PICTURE = binary(*(f"image/{kind.lower()}" for kind in FORMATS))

router = keyed_router("site")


@router.get("")
def get_site(access: Reader) -> SiteState:
    """The site's name and settings. Needs read."""
    return SiteState.model_validate(access.site.store.status())


@router.patch("/settings")
async def change_settings(access: Admin, body: Settings) -> SiteState:
    """What is older than the site then keeps is deleted before the reply. Needs admin."""
    settings = await asyncio.to_thread(access.site.store.configure, **body.model_dump(exclude_unset=True))
    if body.model_fields_set & {"scan_days", "history_days"}:
        await asyncio.to_thread(History(access.site.store).purge, settings, time.time())
        await asyncio.to_thread(access.hub.database.shrink)
    await access.hub.refresh()
    return SiteState.model_validate(access.site.status)


@router.get("/refusals")
async def list_refusals(access: Admin, request: Request) -> list[Refusal]:
    """Why this process refused scans in the last two minutes, newest first. Needs admin."""
    found: list[Refusal] = request.app.state.refusals.recent(access.site.store.id, access.key.owner)
    return found


@router.get("/layout")
def get_layout(access: Reader) -> Layout:
    """Doors, outlines and floor plans, as in a layout file. Needs read."""
    return access.site.store.layout()


@router.put("/layout")
async def put_layout(access: Admin, body: LayoutShape) -> Layout:
    """Replace the doors, outlines and plans, and any other part that is given. Needs admin."""
    parts = {"doors", "outlines", "plans", *body.model_fields_set}
    await apply(access, SetLayout(**body.model_dump(include=parts)))
    return await asyncio.to_thread(access.site.store.layout)


@router.get("/pictures")
def list_pictures(access: Reader) -> list[Picture]:
    """The uploaded pictures, with their sizes in pixels. Needs read."""
    return Plans(access.site.store).all()


@router.get("/picture", response_class=Response, responses={200: _PICTURE})
def get_picture(access: Reader, name: Name) -> Response:
    """Needs read."""
    media_type, data = Plans(access.site.store).get(name)
    return Response(data, media_type=media_type)


@router.put("/picture", openapi_extra={"requestBody": binary("application/octet-stream")})
async def put_picture(access: Admin, name: Name, request: Request) -> Picture:
    """Upload a PNG, JPEG, WebP or GIF as the body. If that fails, the old picture stays. Needs admin."""
    data = await read_body(request, MAX_PICTURE, "Save the picture smaller, or as JPEG.")
    return await asyncio.to_thread(Plans(access.site.store).put, name, data)


@router.delete("/picture", status_code=204)
def delete_picture(access: Admin, name: Name) -> None:
    """Needs admin."""
    Plans(access.site.store).delete(name)
