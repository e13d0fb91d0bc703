"""Getting the owner in: the command that prints a sign-in link, and a link as a QR code for a phone."""

import segno
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from roomprint.server.api.base import Owner, keyed_router
from roomprint.server.api.people import START, provider_of
from roomprint.server.http.web import hub_of
from roomprint.store.values import Strict

router = keyed_router("server", "")
public = APIRouter(tags=["server"])


class NewInvitation(Strict):
    url: str = Field(pattern=r"^https?://[!-~]+$", max_length=500, description="Where the phone reaches this server")


class Invitation(BaseModel):
    link: str
    qr: list[str] = Field(description="The rows of its QR code, without a border; 1 is dark")


@router.post("/v1/sign-in-links", status_code=201)
def invite_owner(hub: Owner, request: Request, body: NewInvitation) -> Invitation:
    """A link that signs the owner in, once and within the hour. A person's leads to the provider. Needs the owner."""
    provider = provider_of(request)
    link = provider.settings.url(START) if provider and request.scope["key"].person else hub.gate.keys.invite(body.url)
    return Invitation(link=link, qr=["".join(map(str, row)) for row in segno.make_qr(link).matrix])


class ProviderLink(BaseModel):
    title: str
    url: str = Field(description="Where a browser goes to sign in")


class SignInHelp(BaseModel):
    provider: ProviderLink | None = Field(description="The OpenID Connect provider, if there is one")
    options: str = Field(description="What `roomprint site link` needs to find this server's data")


@public.get("/v1/sign-in", operation_id="get_sign_in_help", openapi_extra={"security": []})
async def get_sign_in_help(request: Request) -> SignInHelp:
    """How to sign in. No key, so it tells no folder or database."""
    _, port = request.scope["server"]
    provider = provider_of(request)
    return SignInHelp(
        provider=ProviderLink(title=provider.settings.title, url=provider.settings.url(START)) if provider else None,
        options=f"--port {port}" if hub_of(request).store.folder else "--database URL",
    )
