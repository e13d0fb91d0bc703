"""Keys, and new sites."""

from pydantic import Field

from roomprint.server.api.schemas.base import Reply
from roomprint.store.access.keys import Right
from roomprint.store.store import SITE_NAME
from roomprint.store.values import Name, Seconds, Strict, Text


class NewSite(Strict):
    """Give a name, a title, or both."""

    name: str | None = Field(None, pattern=SITE_NAME, description="For paths and topics; else made from the title")
    title: Name | None = Field(None, description="Any text, for people")


class SiteKeys(Reply):
    """Shown this once."""

    name: str
    scan_key: str
    learn_key: str
    read_key: str
    admin_key: str


class NewKey(Strict):
    rights: list[Right] = Field(["scan"], min_length=1, max_length=4)
    name: Text = Field("", description="What it is for")
    device: Name | None = Field(None, description="Bind it to this device")
    adopt: Name | None = Field(None, description="A FIND3 family name to use as the secret")
    expires: Seconds | Name | None = Field(None, description="Seconds since 1970, an ISO 8601 time, or its last day")


class KeyState(Reply):
    id: int
    name: str
    rights: list[Right]
    device: str | None
    adopted: bool
    created: float
    expires: float | None
    used: float | None = Field(description="When it last was, to the minute")


class MadeKey(KeyState):
    secret: str = Field(description="Shown this once; empty for an adopted name")


class Identity(Reply):
    owner: bool
    name: str | None = Field(description="Of the person, if they signed in by OpenID Connect")
    sites: list[str] = Field(description="Those that the key reaches")
    titles: dict[str, str] = Field(description="What to call each of them")
    rights: list[Right] = Field(description="On all of them, implied ones included")
    site_rights: dict[str, list[Right]] = Field(description="The same by site, since a person's may differ")
    device: str | None
    now: float
    version: str
    server: str = Field(description="Tells this server from others")
    broker: str | None = Field(description="For admins: the host and port of the MQTT broker, if there is one")
    addresses: list[str] = Field(description="For admins: where other machines reach this server; none on loopback")


class SignedIn(Reply):
    key: str
