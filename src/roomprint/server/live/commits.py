"""Group commit: all the scans that arrive during one transaction share the next, and its wait for the disk."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

from roomprint.server.live.intake import Receipt
from roomprint.store import Record, Unavailable

GROUP = 256  # scans, after which a transaction takes no further requests
MAX_WAITING = 50_000  # scans

Queued = TypeVar("Queued")  # whatever stands for a site


class _Submission(NamedTuple):
    records: list[Record]
    done: asyncio.Future[list[Receipt]]

    def settle(self, outcome: list[Receipt] | Exception) -> None:
        if self.done.cancelled():
            return
        if isinstance(outcome, Exception):
            self.done.set_exception(outcome)
        else:
            self.done.set_result(outcome)


class Commits(Generic[Queued]):
    """`store` makes one transaction of a site's scans. Sites take turns, so that a busy one starves no other."""

    def __init__(self, store: Callable[[Queued, list[Record]], Awaitable[list[Receipt]]]) -> None:
        self._store = store
        self._queues: dict[Queued, deque[_Submission]] = {}
        self._submitted, self._waiting = asyncio.Event(), 0

    async def submit(self, site: Queued, records: list[Record]) -> list[Receipt]:
        if self._waiting + len(records) > MAX_WAITING:
            raise Unavailable("The server has too many scans waiting. Send these again in a moment.")
        submission = _Submission(records, asyncio.get_running_loop().create_future())
        self._queues.setdefault(site, deque()).append(submission)
        self._waiting += len(records)
        self._submitted.set()
        try:
            return await submission.done
        finally:
            self._waiting -= len(records)

    async def run(self) -> None:
        while await self._submitted.wait():
            self._submitted.clear()
            while self._queues:
                queue = self._queues.pop(site := next(iter(self._queues)))
                group, count = [], 0
                while queue and count < GROUP:
                    group.append(queue.popleft())
                    count += len(group[-1].records)
                if queue:
                    self._queues[site] = queue
                await self._commit(site, group)

    async def _commit(self, site: Queued, group: list[_Submission]) -> None:
        try:
            receipts = iter(await self._store(site, [record for one in group for record in one.records]))
        except Exception as error:
            for submission in group:
                if len(group) > 1 and not isinstance(error, Unavailable):  # one request's fault must not fail others
                    await self._commit(site, [submission])
                else:
                    submission.settle(error)
        else:
            for submission in group:
                submission.settle([next(receipts) for _ in submission.records])
