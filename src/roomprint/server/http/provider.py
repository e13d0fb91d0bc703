"""The organisation's OpenID Connect provider: who a person is, and what their groups may do here.

A sign-in under way is one random secret, which the browser holds. Its state, nonce and PKCE verifier are derived from
that, so any process can finish what another began, and a stolen code is of no use in another browser.
"""

import hmac
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, SecretStr, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.names import MAX_NAME
from roomprint.store.access.keys import Role
from roomprint.store.complaints import explain, worded
from roomprint.store.store import SITE_NAME
from roomprint.store.values import Name, Strict

CALLBACK = "/sign-in/callback"
PATIENCE_SECONDS = 15.0

_PRIVATE = worded(
    r"^(https://[\w.:\[\]-]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[\w./~%-]*)?$",
    "must be an address that begins with https://, or with http://localhost",
)
_ROLES: tuple[Role, ...] = ("admin", "learn", "read")  # each includes the next


class SignIn(Strict):
    """What the file of `serve --sign-in` holds."""

    issuer: str = Field(pattern=_PRIVATE)
    client_id: Name
    client_secret: SecretStr
    address: str = Field(pattern=_PRIVATE, description="Where people reach this server")
    title: Name = "your organisation"
    scopes: list[Name] = Field(default=["profile", "email"])
    groups_claim: Name = "groups"
    hours: float = Field(default=12, gt=0, le=720, description="For which a sign-in lasts")
    owners: list[Name] = Field(default=[], description="The groups whose members are owners")
    sites: dict[Annotated[str, Field(pattern=SITE_NAME)], dict[Role, list[Name]]] = Field(default={})

    @classmethod
    def from_toml(cls, text: str) -> Self:
        try:
            given = cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise RoomprintError(f"The sign-in file is not TOML: {error}.") from error
        except ValidationError as error:
            raise RoomprintError(f"In the sign-in file, {explain(error.errors())}") from error
        if not (given.owners or given.sites):
            raise RoomprintError('The sign-in file lets nobody in. Under [sites.NAME], add: read = ["GROUP"]')
        return given

    def url(self, path: str) -> str:
        return self.address.rstrip("/") + path

    def role(self, site: str, groups: Collection[str]) -> Role | None:
        """The highest that any of the groups has."""
        granted = self.sites.get(site, {})
        return next((role for role in _ROLES if any(group in groups for group in granted.get(role, ()))), None)


@dataclass(frozen=True)
class Person:
    subject: str  # never changes, unlike the name
    name: str
    groups: frozenset[str]


class ProviderFailed(Exception):
    """For the server's log."""


class Provider:
    def __init__(self, settings: SignIn) -> None:
        self.settings = settings

    async def begin(self, secret: str) -> str:
        """Where to send the browser."""
        with _asking():
            asked = await self._client.create_authorization_url(
                self.settings.url(CALLBACK),
                state=_derived(secret, "state"),
                nonce=_derived(secret, "nonce"),
                code_verifier=_derived(secret, "verifier"),
            )
        return str(asked["url"])

    def began(self, secret: str, state: str) -> bool:
        """Whether the browser that holds the secret began the sign-in that has this state."""
        return bool(secret) and hmac.compare_digest(_derived(secret, "state").encode(), state.encode(errors="replace"))

    async def finish(self, secret: str, code: str) -> Person:
        client, settings = self._client, self.settings
        with _asking():
            verifier = _derived(secret, "verifier")
            token = await client.fetch_access_token(settings.url(CALLBACK), code=code, code_verifier=verifier)
            claims = token["userinfo"] = await client.parse_id_token(token, _derived(secret, "nonce"))
            if claims is None:
                raise ProviderFailed("It sent no ID token. Allow this client the scope openid.")
            incomplete = "name" not in claims or _claim(claims, settings.groups_claim) is None
            if incomplete and "userinfo_endpoint" in client.server_metadata:  # some tell these only there
                claims = {**await client.userinfo(token=token), **claims}
        return Person(str(claims["sub"]), _name(claims), groups_in(claims, settings.groups_claim))

    @cached_property
    def _client(self) -> Any:
        from authlib.integrations.starlette_client import OAuth  # most servers never need it

        settings = self.settings
        return OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret.get_secret_value(),
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *settings.scopes])),
                "code_challenge_method": "S256",
                "timeout": PATIENCE_SECONDS,
            },
        )


@contextmanager
def _asking() -> Iterator[None]:
    from authlib.common.errors import AuthlibBaseError
    from httpx2 import HTTPError
    from joserfc.errors import JoseError

    try:
        yield
    # Authlib meets an answer that is not JSON, or that lacks a part, with the last three.
    except (AuthlibBaseError, HTTPError, JoseError, KeyError, RuntimeError, ValueError) as error:
        raise ProviderFailed(f"{type(error).__name__}: {error}") from error


def _derived(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(errors="replace"), purpose.encode(), "sha256").hexdigest()


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """By its name, which may be a URL; or by a path, such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), Mapping) else None


def groups_in(claims: Mapping[str, Any], name: str) -> frozenset[str]:
    """Some providers give a single group as text."""
    claim = _claim(claims, name)
    listed = claim if isinstance(claim, list) else [claim]
    return frozenset(group for group in listed if isinstance(group, str))


def _name(claims: Mapping[str, Any]) -> str:
    """With the account, since two people may share a name."""
    account = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    name = f"{claims['name']!s:.100} ({account})" if claims.get("name") else str(account)
    return "".join(filter(str.isprintable, re.sub(r"\s+", " ", name)))[:MAX_NAME]
