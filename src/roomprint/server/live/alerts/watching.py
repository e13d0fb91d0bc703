"""Keeping a site's receivers for the next start, and telling when one falls silent or comes back."""

import time
from dataclasses import dataclass, field, replace
from time import monotonic

import sqlalchemy as sa

from roomprint.server.live.hub import Hub
from roomprint.server.live.news import News
from roomprint.server.live.receivers.receiver import Receiver
from roomprint.server.live.site import RECEIVERS, LiveSite, RememberedReceivers
from roomprint.store.alerts.events import Event, EventLog

SAVE_SECONDS = 10.0  # while only their times change. After a restart, the time since a save counts as their silence.


@dataclass
class _Saved:
    gist: object = None
    time: float = field(default_factory=monotonic)


class ReceiverWatch:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._saved: dict[int, _Saved] = {}

    async def review(self) -> None:
        for id, site in list(self._hub.by_id.items()):
            now = time.time()
            receivers = site.receivers.known.values()
            silent = {receiver.name for receiver in site.listening.dead(now)}
            gist = silent, [(r.name, r.title, r.area, r.online, r.past, r.patience is None) for r in receivers]
            saved = self._saved.setdefault(id, _Saved())
            if gist != saved.gist or (receivers and monotonic() - saved.time >= SAVE_SECONDS):
                await self._save(site, [replace(receiver) for receiver in receivers], silent)
                self._saved[id] = _Saved(gist)

    async def _save(self, site: LiveSite, receivers: list[Receiver], silent: set[str]) -> None:
        def work(connection: sa.Connection) -> tuple[None, list[News]]:
            now = time.time()
            told = RECEIVERS.lock(connection, site.store).silent
            since = {r.name: told.get(r.name, r.seen or now) for r in receivers if r.name in silent}
            events = [
                Event(
                    "receiver_silent" if receiver.name in since else "receiver_back",
                    now,
                    None,
                    seconds=round(max(now - (since | told)[receiver.name], 0.0), 3),
                    receiver=receiver.name,
                )
                for receiver in receivers
                if (receiver.name in since) != (receiver.name in told)
            ]
            RECEIVERS.write(connection, site.store, RememberedReceivers(receivers, since))
            EventLog(site.store).append(connection, events)
            return None, []

        await self._hub.write(work)
