"""Recognising keys, and limiting how fast they are used or guessed."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from roomprint.core.errors import RoomprintError
from roomprint.store import Unavailable
from roomprint.store.access.keys import Key, Keys, digest

BURST_SECONDS = 2
WRONG_KEYS = 20  # different ones from one address in a minute
USE_SECONDS = 60.0  # how exactly a key's last use is kept
_ADDRESSES = 10_000


class Refused(RoomprintError):
    """A request that is turned down with a particular HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(slots=True)
class _Suspect:
    since: float
    wrong: set[str] = field(default_factory=set)


class Gate:
    def __init__(self, keys: Keys, rate: float) -> None:
        self.keys, self._rate = keys, rate
        self._known: dict[str, Key] = {}
        self._ids: set[int] = set()
        self._paid_until: dict[int, float] = {}
        self._suspects: dict[str, _Suspect] = {}
        self._used: dict[int, float] = {}  # not yet stored
        self._refreshing = asyncio.Lock()

    async def refresh(self) -> None:
        """Forget revoked keys, whoever revoked them."""
        async with self._refreshing:
            self._known = await asyncio.to_thread(self.keys.valid)
            self._ids = {key.id for key in self._known.values()}

    async def store_use(self) -> None:
        if used := self._used:
            self._used = {}
            with suppress(Unavailable):  # the next request notes it again
                await asyncio.to_thread(self.keys.note_use, used)

    def honours(self, key: Key) -> bool:
        return key.id in self._ids

    async def find(self, secret: str) -> Key | None:
        hashed = digest(secret)
        if hashed not in self._known and await asyncio.to_thread(self.keys.find, secret) is not None:  # made just now
            await self.refresh()
        return self._known.get(hashed)

    async def admit(self, secret: str, address: str) -> Key:
        """The key for one request, or a refusal."""
        now, hashed = time.monotonic(), digest(secret)
        key = self._known.get(hashed)
        if key is None or key.adopted:  # random keys cannot be guessed, so a bad neighbour never locks them out
            suspect = self._suspects.get(address)
            if suspect and now - suspect.since < 60 and len(suspect.wrong) >= WRONG_KEYS:
                raise Refused(429, "Too many wrong keys came from this address. Wait a minute.")
            key = key or await self.find(secret)
        if key is None:
            self._suspect(address, now).wrong.add(hashed)
            raise Refused(
                401, "This key is unknown, expired or revoked. `roomprint site add` and `site key` make keys."
            )
        paid = max(self._paid_until.get(key.id, now), now) + 1 / self._rate
        if paid > now + max(BURST_SECONDS, 1 / self._rate) + 1e-6:
            raise Refused(429, f"This key made over {self._rate:g} requests a second. Slow down, or send batches.")
        self._paid_until[key.id] = paid
        if abs(time.time() - (key.used or 0)) > USE_SECONDS:
            self._used[key.id] = time.time()
        return key

    def _suspect(self, address: str, now: float) -> _Suspect:
        if address not in self._suspects or now - self._suspects[address].since >= 60:
            if len(self._suspects) >= _ADDRESSES:
                del self._suspects[next(iter(self._suspects))]
            self._suspects[address] = _Suspect(now)
        return self._suspects[address]
