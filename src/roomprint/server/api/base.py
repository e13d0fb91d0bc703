"""What the native routes share: the key in a header, the rights that they need, and replies that give a `detail`."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.server.http.auditing import auditor_of
from roomprint.server.http.gate import Refused
from roomprint.server.http.refusals import TAKING_SCANS
from roomprint.server.http.web import OWN_SITE, Access, Handler, admit, enter, failure, hub_of, parse, read_body
from roomprint.server.live.hub import Hub
from roomprint.store import Missing
from roomprint.store.access.keys import Right
from roomprint.store.complaints import explain, explain_to_people, paths
from roomprint.store.edits import Outdated, Taken

_JSON = "application/json"
_STATUSES: dict[type, int] = {Missing: 404, Taken: 409, Outdated: 412}


class _Read(Request):
    """A request whose body has been read as the route's media type, whatever its Content-Type said."""

    def __init__(self, request: Request, body: bytes, media_type: str) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", media_type.encode())]
        super().__init__(request.scope, request.receive)
        self._content, self._value = body, parse(body) if body and media_type == _JSON else None

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._value


class KeyedRoute(APIRoute):
    """The key is checked before the body is read."""

    def secret(self, request: Request) -> str:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Refused(401, "Send a key, in the header `Authorization: Bearer KEY`.")
        return secret

    def answering(self) -> Handler:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            if self.body_field is None:
                return await auditor_of(request).attend(self.name, request, None, handle)
            read = _Read(request, await read_body(request), getattr(self.body_field.field_info, "media_type", _JSON))
            return await auditor_of(request).attend(self.name, read, await read.json(), handle)

        return answer

    def get_route_handler(self) -> Handler:
        handle, known = self.answering(), set(_parameters(self.dependant))

        async def guarded(request: Request) -> Response:
            try:
                key = await admit(request, self.secret(request))
                if not key.rights and self.name != "sign_in":
                    raise Refused(403, "This is a sign-in link, not a key. Open it in a browser.")
                if request.scope["query_string"] and (unknown := request.query_params.keys() - known):
                    takes = ", ".join(sorted(known)) or "none"
                    raise RoomprintError(f"There is no parameter {min(unknown)!r:.40} here. This route takes: {takes}.")
                return await handle(request)
            except RequestValidationError as error:
                explained = explain if self.name in TAKING_SCANS else explain_to_people  # nobody types a scan
                status, message, headers = 422, explained(error.errors()), dict[str, str]()
                fields = {"fields": paths(error.errors())}
            except RoomprintError as error:
                status, message, headers = failure(error, _STATUSES.get(type(error), 422))
                fields = {}
            request.app.state.refusals.note_request(self.name, request, status, message)
            if status == 401:
                await auditor_of(request).refused(self.name, request)
            return JSONResponse({"detail": message, **fields}, status, headers)

        return guarded


class BusyRoute(KeyedRoute):
    """Calls an endpoint of `request`, `site` and `body` directly. FastAPI's way takes longer than locating a scan."""

    def answering(self) -> Handler:
        body = TypeAdapter[Any](self.endpoint.__annotations__["body"])

        async def answer(request: Request) -> Response:
            if not (content := await read_body(request)):
                raise RequestValidationError([{"type": "missing", "loc": ()}])
            try:
                given = body.validate_python(parse(content))
            except ValidationError as error:
                raise RequestValidationError(error.errors()) from error
            reply = await self.endpoint(request, request.path_params["site"], given)
            return Response(reply.model_dump_json(), media_type=_JSON)

        return answer


def _parameters(dependant: Dependant) -> Iterator[str]:
    """The names that a route and its dependencies take in the query."""
    for parameter in dependant.query_params:
        yield from getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])
    for other in dependant.dependencies:
        yield from _parameters(other)


class Problem(BaseModel):
    detail: str = Field(description="The cause, and the cure, in words for people")
    fields: list[str] = Field([], description="Where the request is wrong, such as `outlines.0.room`")


def keyed_router(tag: str, prefix: str = "/v1/sites/{site}", route: type[KeyedRoute] = KeyedRoute) -> APIRouter:
    failures = {"model": Problem, "description": "A failure. After 429 or 503, send the same request again later."}
    responses: Any = {"4XX": failures, 503: failures}
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=route,
        responses=responses,
        generate_unique_id_function=lambda route: route.name,
    )


def binary(*media_types: str) -> dict[str, Any]:
    return {"content": {kind: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}}


SiteName = Annotated[str, Path(description=f"The site's name, or `{OWN_SITE}` for the site that the key belongs to")]


def _needs(right: Right, all_devices: bool) -> Any:
    async def access(request: Request, site: SiteName) -> Access:
        granted = await enter(hub_of(request), request.scope["key"], site)
        granted.require(right, None if all_devices else granted.key.device)
        return granted

    return Depends(access)


async def _owner(request: Request) -> Hub:
    if not request.scope["key"].owner:
        raise Refused(403, "Only the server's owner may do this. `roomprint site link` prints a sign-in link.")
    return hub_of(request)


# Routes that take the first two must themselves keep a key that is bound to a device from reaching others.
Teacher = Annotated[Access, _needs("learn", False)]
Reader = Annotated[Access, _needs("read", False)]
SiteSender = Annotated[Access, _needs("scan", True)]
SiteReader = Annotated[Access, _needs("read", True)]
Admin = Annotated[Access, _needs("admin", True)]
Owner = Annotated[Hub, Depends(_owner)]
