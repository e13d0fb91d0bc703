"""What FIND3's routes share: the family as a key, and replies that say `success`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic_core import to_json
from starlette.requests import HTTPConnection

from roomprint.core.errors import RoomprintError
from roomprint.server.find3.wire import Invalid
from roomprint.server.http.auditing import auditor_of
from roomprint.server.http.gate import Refused
from roomprint.server.http.web import Access, Handler, address_of, admit, enter, failure, hub_of, log_seldom
from roomprint.store.access.keys import Right
from roomprint.store.names import device_identity
from roomprint.store.values import explain


class _Route(APIRoute):
    """As in FIND3, a request that is merely wrong gets 200. One without the right, or not stored, does not."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def answered(request: Request) -> Response:
            try:
                response = await handle(request)
                await auditor_of(request).answered(self.name, request, None, response)
                return response
            except RequestValidationError as error:
                return JSONResponse({"success": False, "message": explain(error.errors())})
            except RoomprintError as error:
                request.app.state.refusals.note_request(self.name, request, *failure(error, 200)[:2])
                return refusal(request, error, 200)

        return answered


def find3_router() -> APIRouter:
    return APIRouter(route_class=_Route, include_in_schema=False)


def success(message: str, **more: Any) -> Response:
    return Response(to_json({"success": True, "message": message} | more), media_type="application/json")


def refusal(connection: HTTPConnection, error: RoomprintError, usual: int) -> Response:
    status, message, headers = failure(error, usual)
    if status in (401, 403):  # the Android app and the ESP firmware show no reply
        log_seldom(f"FIND3 {status}", f"A FIND3 client at {address_of(connection)} was refused: {message}")
    return JSONResponse({"success": False, "message": message}, status, headers)


async def enter_family(connection: HTTPConnection, family: str) -> Access:
    if not family.strip():
        raise Invalid("family cannot be empty")
    try:
        key = await admit(connection, family)
    except Refused as error:
        if error.status != 401:
            raise
        cure = "give a key as the family, or adopt this name with `roomprint site key SITE --adopt FAMILY`"
        raise Refused(401, f"group does not exist: {cure}") from error
    return await enter(hub_of(connection), key)


async def _family(request: Request, family: str) -> Access:
    return await enter_family(request, family)


Family = Annotated[Access, Depends(_family)]


def named(access: Access, right: Right, name: str) -> str:
    """As `Access.device`. FIND3's names have no letter case, so among twins a bound key means its own."""
    own = access.key.device
    return access.device(right, own if own and device_identity(own) == device_identity(name) else name.strip())
