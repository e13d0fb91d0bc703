"""Keeping each site's model up with its survey."""

import asyncio
import json
import logging
import signal
import sys
import time
from contextlib import suppress

from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.upkeep import fitter

log = logging.getLogger(__name__)

QUIET_SECONDS = 1.5  # after the last change, so that a run of changes is fitted once
PATIENCE_SECONDS = 20.0  # after which a survey that keeps changing is fitted anyway
RETRY_SECONDS = 30.0


class Refitter:
    """One fit at a time. After each, the site rests for as long as it took."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._stale_since: dict[int, float] = {}
        self._attempted: dict[int, int] = {}
        self._rested: dict[int, float] = {}

    async def refit_due(self) -> None:
        for id, site in list(self._hub.by_id.items()):
            now, status = time.monotonic(), site.status
            if not status.stale:
                self._stale_since.pop(id, None)
                continue
            waited = now - self._stale_since.setdefault(id, now)
            settled = abs(time.time() - status.changed) >= QUIET_SECONDS or waited >= PATIENCE_SECONDS
            hurried = status.changed == 0 and self._attempted.get(id) != status.version
            if hurried or (settled and now >= self._rested.get(id, 0)):
                self._attempted[id] = status.version
                await self._refit(site)
                unrecorded = site.status.stale and site.status.version == status.version  # as on a full disk
                self._rested[id] = time.monotonic() + max(min(time.monotonic() - now, 600), RETRY_SECONDS * unrecorded)
                del self._stale_since[id]

    async def _refit(self, site: LiveSite) -> None:
        hub, version = self._hub, site.status.version
        code, said = await run_fitter(hub, site)
        if -code in (signal.SIGINT, signal.SIGTERM):  # stopped along with the server: the fit is still due
            return
        if code not in (0, fitter.EXPLAINED):
            cause = "it was killed, perhaps for lack of memory" if code < 0 else said.rpartition("\n")[2]
            await asyncio.to_thread(site.store.record_failure, version, f"The fit crashed: {cause}.")
        await hub.refresh()
        await hub.load_model(site)
        hub.metrics.refits.labels(site.name, "failed" if code else "fitted").inc()
        if code:
            log.error("Site %s keeps its old model, since the fit failed: %s", site.name, said or site.status.failure)
        elif site.model:
            log.info("Site %s has a new model, of %d rooms.", site.name, len(site.model.rooms))


async def run_fitter(hub: Hub, site: LiveSite, from_use: bool = False) -> tuple[int, str]:
    """The fitter's exit code, and what it said."""
    store, pipe = hub.store, asyncio.subprocess.PIPE
    order = {"folder": store.folder and str(store.folder), "url": store.url, "site": site.name, "from_use": from_use}
    command = sys.executable, "-P", "-m", fitter.__name__  # -P: imports nothing from the current folder
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stderr=pipe)
    try:
        _, said = await process.communicate(json.dumps(order).encode())
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    return await process.wait(), said.decode(errors="replace").strip()


async def refit_now(hub: Hub, site: LiveSite, wait: float) -> None:
    """Ask the leading process for a refit, and wait up to `wait` seconds until this one serves the result."""
    await asyncio.to_thread(site.store.hurry, site.trouble is not None)
    await hub.refresh()
    deadline = time.monotonic() + wait
    while site.status.stale and time.monotonic() < deadline and not hub.closing:
        await asyncio.sleep(0.1)
    await hub.load_model(site)
