"""Keys: who may do what. Only their digests are stored."""

import hashlib
import secrets
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

import sqlalchemy as sa

from roomprint.core.errors import RoomprintError
from roomprint.store.engine.database import Database, Missing
from roomprint.store.engine.schema import keys
from roomprint.store.knowledge.survey import DAY

Right = Literal["scan", "learn", "read", "admin"]
RIGHTS: tuple[Right, ...] = get_args(Right)
Role = Literal["read", "learn", "admin"]  # of a person on a site
LINK_SECONDS = 3600.0
REDIRECT_SECONDS = 120.0  # for a link that the browser follows by itself
OWNER_DAYS = 180

# FIND3's Android app lower-cases what is typed and rewrites "http", so there is no h. Nor are there look-alikes.
_ALPHABET = "abcdefgjkmnpqrstuvwxyz23456789"
_LENGTH = 20  # 98 bits, so that a fast hash is enough


@dataclass(frozen=True)
class Key:
    id: int
    site: int | None  # None for the owner's keys, people's keys and sign-in links
    name: str
    rights: tuple[Right, ...]  # none for a sign-in link
    device: str | None
    adopted: bool  # chosen by a person, and so perhaps guessable
    created: float
    expires: float | None
    used: float | None  # when it last was, to the minute
    person: str | None  # the subject of whoever signed in by OpenID Connect
    grants: dict[str, Role] | None  # that person's role by the site's id, unless they are an owner

    @property
    def owner(self) -> bool:
        return self.site is None and "admin" in self.rights

    def on(self, site: int) -> "Key | None":
        """The key with the rights that it has on that site, if it has any."""
        if self.grants is None:
            return self if self.owner or self.site == site else None
        role = self.grants.get(str(site))
        return replace(self, site=site, rights=tuple(dict.fromkeys(("read", role)))) if role else None

    def has(self, right: Right) -> bool:
        return right in self.rights or "admin" in self.rights or (right == "scan" and "learn" in self.rights)

    def allows(self, right: Right) -> bool:
        """Whether it has the right for all devices."""
        return self.has(right) and self.device is None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().lower().encode(errors="replace")).hexdigest()


def is_usual_label(name: str) -> bool:
    """Whether a key has it because nobody gave it a name."""
    return name == "owner" or set(name.split("+")) <= set(RIGHTS)


def _link(url: str, token: str) -> str:
    return f"{url.rstrip('/')}/#sign-in={token}"  # browsers keep a fragment out of requests, and so out of logs


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def valid(self, *which: sa.ColumnElement[bool]) -> dict[str, Key]:
        """The keys that have not expired, by digest."""
        return self._read(keys.c.expires.is_(None) | (keys.c.expires > time.time()), *which)

    def find(self, secret: str) -> Key | None:
        return next(iter(self.valid(keys.c.digest == digest(secret)).values()), None)

    def of(self, site: int | None) -> list[Key]:
        """A site's expired keys stay until they are revoked, so that its admin sees why something stopped."""
        return list(self._read(keys.c.site == site).values())

    def note_use(self, used: Mapping[int, float]) -> None:
        with self._database.writing() as connection:
            for id, when in sorted(used.items()):
                connection.execute(keys.update().filter_by(id=id).values(used=when))

    def add(
        self,
        site: int,
        rights: Collection[Right],
        name: str = "",
        device: str | None = None,
        adopt: str | None = None,
        expires: float | None = None,
    ) -> tuple[Key, str]:
        """Make a key, or `adopt` a FIND3 family name as one. Returns it with its secret, which is not kept."""
        if not rights or (device and "admin" in rights):
            raise RoomprintError("A key needs at least one right, and an admin key cannot be bound to a device.")
        if adopt is not None and not adopt.strip():
            raise RoomprintError("The family name to adopt is empty.")
        if expires is not None and expires <= time.time():
            raise RoomprintError("That key would have expired already. Give a time in the future.")
        ordered = [right for right in RIGHTS if right in rights]
        name = name or ("a FIND3 family name" if adopt else "+".join(ordered))
        return self._add(adopt, site=site, rights=ordered, name=name, device=device, expires=expires)

    def add_usual(self, site: int) -> dict[str, str]:
        """One key for each right."""
        return {f"{right}_key": self.add(site, [right])[1] for right in RIGHTS}

    def revoke(self, site: int | None, id: int | None) -> None:
        """Revoke one key of the site or of the owner; or, given no id, all of them."""
        which = keys.delete().where(keys.c.site == site, sa.true() if id is None else keys.c.id == id)
        with self._database.writing(urgent=True) as connection:
            if not connection.execute(which).rowcount and id is not None:
                raise Missing(f"There is no key {id}.")

    def invite(self, url: str) -> str:
        """A link to the server at `url` that signs the owner in, once and within the hour."""
        _, token = self._add(None, name="sign-in link", rights=[], expires=time.time() + LINK_SECONDS)
        return _link(url, token)

    def invite_person(self, url: str, subject: str, name: str, roles: Mapping[int, Role] | None) -> str:
        """A link that signs a person in with these roles, by site; or, given None, as an owner."""
        expires = time.time() + REDIRECT_SECONDS
        _, token = self._add(None, name=name, rights=[], expires=expires, person=subject, grants=roles)
        return _link(url, token)

    def sign_in(self, invitation: Key, seconds: float) -> str:
        """The key that takes the place of a link."""
        self.revoke(None, invitation.id)  # first, so that of two requests only one gets past
        _, secret = self._add(
            None,
            name=invitation.name if invitation.person else "owner",
            rights=["admin" if invitation.grants is None else "read"],
            expires=time.time() + seconds,
            person=invitation.person,
            grants=invitation.grants,
        )
        return secret

    def replace_owner(self, name: str) -> str:
        """An owner's key, in place of any earlier one of that name."""
        with self._database.writing() as connection:
            connection.execute(keys.delete().where(keys.c.site.is_(None), keys.c.person.is_(None), keys.c.name == name))
        return self._add(None, name=name, rights=["admin"], expires=time.time() + OWNER_DAYS * DAY)[1]

    def _read(self, *which: sa.ColumnElement[bool]) -> dict[str, Key]:
        query = sa.select(*keys.c["digest", *(field.name for field in fields(Key))]).where(*which).order_by(keys.c.id)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return {hashed: Key(id, site, name, tuple(rights), *rest) for hashed, id, site, name, rights, *rest in rows}

    def _add(self, adopt: str | None, **values: object) -> tuple[Key, str]:
        secret = adopt.strip().lower() if adopt else "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))
        values |= {"digest": digest(secret), "adopted": bool(adopt), "created": time.time()}
        with self._database.writing() as connection:
            connection.execute(keys.delete().where(keys.c.site.is_(None), keys.c.expires < time.time()))
            added = connection.scalar(self._database.insert_new(keys).values(values).returning(keys.c.id))
        if added is None or not (found := self._read(keys.c.id == added)):
            raise RoomprintError("That name is already a key. Revoke it first, or choose another.")
        return found[digest(secret)], secret
