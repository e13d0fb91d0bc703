"""People sign in by OpenID Connect. These routes are for a browser, and end on the page with a sign-in link."""

import asyncio
import secrets
from typing import Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from roomprint.server.http.auditing import auditor_of
from roomprint.server.http.provider import CALLBACK, Person, Provider, ProviderFailed, SignIn
from roomprint.server.http.web import hub_of, log_seldom
from roomprint.server.live.hub import Hub
from roomprint.store import Unavailable

START = "/sign-in/start"
COOKIE_SECONDS = 900  # for a password and a second factor

_COOKIE = "roomprint-sign-in"
_NO_PROVIDER = "This server has no OpenID Connect provider. `roomprint serve --sign-in FILE` gives it one."

# The page has the words for each, so that a link cannot put its own there.
Failure = Literal["no-rights", "refused", "stale", "provider"]

router = APIRouter(include_in_schema=False)


def provider_of(request: Request) -> Provider | None:
    provider: Provider | None = request.app.state.provider
    return provider


@router.get(START)
async def start_sign_in(request: Request) -> Response:
    if (provider := provider_of(request)) is None:
        return Response(_NO_PROVIDER, 404, media_type="text/plain")
    secret, callback = secrets.token_urlsafe(32), urlsplit(provider.settings.url(CALLBACK))
    try:
        response = RedirectResponse(await provider.begin(secret), 303)
    except ProviderFailed as error:
        return _broken(provider.settings, str(error))
    secure = callback.scheme == "https"
    response.set_cookie(_COOKIE, secret, COOKIE_SECONDS, path=callback.path, secure=secure, httponly=True)
    return response


@router.get(CALLBACK)
async def finish_sign_in(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    if (provider := provider_of(request)) is None:
        return Response(_NO_PROVIDER, 404, media_type="text/plain")
    settings, secret = provider.settings, request.cookies.get(_COOKIE, "")
    if not provider.began(secret, state):
        return _failed(settings, "stale")
    if error or not code:
        log_seldom("sign-in refused", f"The OpenID Connect provider refused a sign-in: {error!r:.80}.")
        return _failed(settings, "refused")
    try:
        person = await provider.finish(secret, code)
        link = await _invite(hub_of(request), settings, person)
    except (ProviderFailed, Unavailable) as failure:
        return _broken(settings, str(failure))
    if link is None:
        await auditor_of(request).turned_away(request, person)
        return _failed(settings, "no-rights")
    return _to_page(settings, link)


async def _invite(hub: Hub, settings: SignIn, person: Person) -> str | None:
    """A link that signs the person in, if their groups have rights anywhere."""
    await hub.refresh()
    roles = {site.store.id: role for name, site in hub.sites.items() if (role := settings.role(name, person.groups))}
    owner = not person.groups.isdisjoint(settings.owners)
    if not (owner or roles):
        return None
    return await asyncio.to_thread(
        hub.gate.keys.invite_person, settings.address, person.subject, person.name, None if owner else roles
    )


def _broken(settings: SignIn, cause: str) -> Response:
    log_seldom(f"sign-in {cause:.30}", f"A sign-in at {settings.issuer} failed. {cause:.500}")
    return _failed(settings, "provider")


def _failed(settings: SignIn, failure: Failure) -> Response:
    return _to_page(settings, settings.url(f"/#sign-in-failed={failure}"))


def _to_page(settings: SignIn, link: str) -> Response:
    response = RedirectResponse(link, 303)
    response.delete_cookie(_COOKIE, urlsplit(settings.url(CALLBACK)).path)
    return response
