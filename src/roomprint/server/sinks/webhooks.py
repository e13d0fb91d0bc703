"""Which events go to each webhook, and when.

Events go out in rounds. A round sends the oldest event of each device, several at once, and then stores which have
arrived. So after a crash a receiver may get a device's latest event again, but never an earlier one.

An event that a receiver keeps refusing while it takes others is set aside, and tried again now and then. Its device's
later events go on without it.
"""

import asyncio
import logging
import time
from contextlib import aclosing
from functools import partial
from typing import Any

from roomprint.server.live.alerts.following import AT_ONCE, follow
from roomprint.server.live.hub import Hub, LiveSite, cancel, every
from roomprint.server.sinks.posting import Outcomes, Sender, sending
from roomprint.store import Site
from roomprint.store.alerts import webhooks
from roomprint.store.alerts.events import Event, EventLog
from roomprint.store.alerts.webhooks import Webhook, Webhooks

log = logging.getLogger(__name__)

RETRY_SECONDS = (1.0, 60.0)  # the first and the longest wait
PATIENCE_SECONDS = 30.0  # for which a refused event holds up its device's later ones
MAX_ASIDE = 10_000
ASIDE_AT_ONCE = 32


async def run(hub: Hub) -> None:
    """Keep a courier for each webhook that is not paused."""
    couriers: dict[tuple[object, ...], asyncio.Task[None]] = {}

    async def review() -> None:
        hooks = await asyncio.to_thread(webhooks.running, hub.database)
        wanted = {(h.id, h.url, h.secret, repr(h.selection)): h for h in hooks if h.site in hub.by_id}
        await cancel(*(couriers.pop(key) for key in couriers.keys() - wanted.keys()))
        for key in wanted.keys() - couriers.keys():
            hook = wanted[key]
            couriers[key] = asyncio.create_task(every(1, partial(_deliver, hub, hub.by_id[hook.site], hook.id)))

    try:
        await every(0.5, review)
    finally:
        await cancel(*couriers.values())


def waiting(site: Site, hook: Webhook) -> int:
    """How many events it has yet to get."""
    early = len(hook.ahead) - len(hook.aside)
    return max(EventLog(site).count(hook.selection, hook.cursor) - early, 0) + len(hook.aside)


async def _deliver(hub: Hub, site: LiveSite, id: int) -> None:
    hook = await asyncio.to_thread(Webhooks(site.store).get, id)
    if hook.paused:
        return
    async with sending(site.name, hook) as sender:
        await _Courier(site, hook, sender).run(hub)


class _Courier:
    def __init__(self, site: LiveSite, hook: Webhook, sender: Sender) -> None:
        self._site, self._hook, self._sender = site, hook, sender
        self._cursor, self._ahead, self._aside = hook.cursor, set(hook.ahead) - set(hook.aside), hook.aside
        self._failure, self._failing_since = hook.failure, hook.failing_since
        self._refused_since: dict[int, float] = {}
        self._scouts = 0  # later events that were offered in vain, since one last arrived
        self._aside_due = 0.0

    async def run(self, hub: Hub) -> None:
        wait = RETRY_SECONDS[0]
        while not self._sender.gone:
            due, horizon = await self._due(hub)
            outcomes = await self._round(due)
            self._cursor = next((event.id - 1 for event in due if event.id not in self._ahead), horizon)
            self._ahead = {id for id in self._ahead if id > self._cursor}
            await self._note(outcomes | (await self._retry_aside() if self._is_aside_due() else {}))
            if not all(outcomes.values()):
                wait = RETRY_SECONDS[0]
            if any(outcomes.values()):
                await asyncio.sleep(max(wait, self._sender.quiet_until - time.monotonic()))
                wait = min(2 * wait, RETRY_SECONDS[1])

    async def _due(self, hub: Hub) -> tuple[list[Event], int]:
        """Wait for undelivered events. They are read afresh for each round, as their device may have been erased."""
        due: list[Event] = []
        async with aclosing(follow(hub, self._site, self._hook.selection, self._cursor)) as pages:
            while True:
                page = await anext(pages)
                due += [event for event in page.events if event.id not in self._ahead]
                if len(due) >= AT_ONCE or (len(page.events) < AT_ONCE and (due or self._is_aside_due())):
                    return due, page.cursor

    async def _round(self, due: list[Event]) -> Outcomes:
        oldest: dict[str | None, Event] = {}
        for event in due:
            oldest.setdefault(event.device, event)
        outcomes, now = await self._sender.offer(oldest.values()), time.monotonic()
        refused = (id for id, failure in outcomes.items() if failure and failure.refusal)
        self._refused_since = {id: self._refused_since.get(id, now) for id in refused}
        stuck = [event for event in due if now - self._refused_since.get(event.id, now) > PATIENCE_SECONDS]
        held = {event.device for event in stuck}
        later = [event for event in due if event.device in held and event.id not in outcomes]
        if later and all(outcomes.values()):  # only another event can tell whether it refuses these, or all
            outcomes |= await self._sender.offer([later[self._scouts % len(later)]])
            self._scouts += 1
        if not all(outcomes.values()):  # one has arrived
            self._scouts = 0
            outcomes |= await self._sender.offer(stuck)  # it may have recovered just now
            aside = [event.id for event in stuck if (failure := outcomes[event.id]) and failure.refusal][
                : MAX_ASIDE - len(self._aside)
            ]
            self._aside += aside
            self._ahead.update(aside)
        self._ahead.update(id for id, failure in outcomes.items() if not failure)
        return outcomes

    def _is_aside_due(self) -> bool:
        return bool(self._aside) and time.monotonic() >= self._aside_due

    async def _retry_aside(self) -> Outcomes:
        """They take turns. Those that are no longer in the log drop out."""
        turn, others = self._aside[:ASIDE_AT_ONCE], self._aside[ASIDE_AT_ONCE:]
        events = await asyncio.to_thread(EventLog(self._site.store).among, turn)
        outcomes = await self._sender.offer(events)
        self._aside = others + [event.id for event in events if outcomes.get(event.id, True)]
        self._aside_due = time.monotonic() + (RETRY_SECONDS[1] if any(outcomes.values()) else 0)
        return outcomes

    async def _note(self, outcomes: Outcomes) -> None:
        worst = max(filter(None, outcomes.values()), key=lambda failure: failure.gone, default=None)
        failure = worst.why if worst else None
        if self._sender.gone:
            log.warning("Webhook %d of site %s: %s", self._hook.id, self._site.name, failure)
        elif failure and not self._failing_since:
            log.warning("Webhook %d of site %s: %s Still trying.", self._hook.id, self._site.name, failure)
        self._failure = failure or (self._failure if self._aside else None)
        self._failing_since = (self._failing_since or time.time()) if self._failure else None
        # One that is aside beyond the cursor is stored as not yet sent.
        exceptions = self._ahead.symmetric_difference(self._aside)
        state: dict[str, Any] = {"cursor": self._cursor, "ahead": sorted(exceptions)}
        state |= {"failure": self._failure, "failing_since": self._failing_since}
        state |= {} if all(outcomes.values()) else {"delivered": time.time()}
        state |= {"paused": True} if self._sender.gone else {}
        await asyncio.to_thread(Webhooks(self._site.store).change, self._hook.id, **state)
