"""The model's state, and the site's health."""

import asyncio
import time
from dataclasses import fields
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Query

from roomprint.server.api.base import SiteReader, Teacher, keyed_router
from roomprint.server.api.schemas.model import (
    Disk,
    FailingWebhook,
    ListedFinding,
    ListedHealth,
    ModelStatus,
    ReceiverState,
    SiteHealth,
    UnreadableMessages,
)
from roomprint.server.live.hub import LiveSite
from roomprint.server.upkeep.checking import CHECKED_SCANS, check
from roomprint.server.upkeep.dismissing import DISMISSED, finding_id, set_dismissed
from roomprint.server.upkeep.refitting import refit_now
from roomprint.store import Missing
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.tracks.history import History
from roomprint.store.values import Name
from roomprint.validation.health import Health

FindingId = Annotated[Name, Query(description="From `GET health`")]

router = keyed_router("model")


@router.get("/model")
async def get_model(access: SiteReader) -> ModelStatus:
    """Whether the model is up with the survey, and why not. Needs read."""
    await access.hub.refresh()
    await access.hub.load_model(access.site)
    return _status(access.site)


@router.post("/model/refit", status_code=204)
async def refit_model(access: Teacher, wait: Annotated[float, Query(ge=0, le=600)] = 0) -> None:
    """Refit without the usual pause, or retry a failed fit; wait up to `wait` seconds for it. Needs learn."""
    await refit_now(access.hub, access.site, wait)


@router.get("/model/check")
def check_model(access: SiteReader) -> Health:
    """Held-out accuracy and what limits it, and the emitters that the last day's scans miss. Needs read."""
    if health := check(access.site, CHECKED_SCANS):
        return health
    raise Missing("There is no model to check yet. Learn a room first.")


@router.get("/health")
async def get_site_health(access: SiteReader) -> SiteHealth:
    """The model's state and check, the fixed receivers, failing webhooks and the disk. Needs read."""
    site, now, disk = access.site, time.time(), access.hub.database.disk
    receivers = []
    for name, receiver in sorted(site.receivers.known.items()):
        silent = site.listening.is_silent(receiver, now)
        advice = "Check its power and its network. Meanwhile it counts as no evidence." if silent else None
        receivers.append(ReceiverState(name=name, seen=receiver.seen, silent=silent, advice=advice))
    return SiteHealth(
        model=await get_model(access),
        check=await asyncio.to_thread(_listed_check, site),
        receivers=receivers,
        unreadable=[UnreadableMessages(source=name, **u._asdict()) for name, u in site.receivers.unreadable.items()],
        webhooks=await asyncio.to_thread(_failing_webhooks, site) if access.key.has("admin") else [],
        # Old scans give way to keep `disk.low` free, so only much less than that is news.
        disk=Disk(free=disk.free(), total=disk.total, low=disk.free() < disk.low / 2) if disk else None,
        scan_days=await asyncio.to_thread(History(site.store).days_kept, site.status.settings, now),
    )


@router.put("/dismissal", status_code=204)
def dismiss_finding(access: Teacher, id: FindingId) -> None:
    """Mark one of Health's findings as dismissed, for everybody. Needs learn, for all devices."""
    access.require("learn")
    set_dismissed(access.site.store, id, True)


@router.delete("/dismissal", status_code=204)
def recall_finding(access: Teacher, id: FindingId) -> None:
    """Take a dismissal back. Needs learn, for all devices."""
    access.require("learn")
    set_dismissed(access.site.store, id, False)


def _listed_check(site: LiveSite) -> ListedHealth | None:
    if (health := check(site, CHECKED_SCANS)) is None:
        return None
    dismissed = set(DISMISSED.get(site.store).ids)
    findings = tuple(
        ListedFinding(**vars(finding), id=finding_id(finding), dismissed=finding_id(finding) in dismissed)
        for finding in health.findings
    )
    parts: dict[str, Any] = {part.name: getattr(health, part.name) for part in fields(health)}
    parts["findings"] = findings
    return ListedHealth(**parts)


def _failing_webhooks(site: LiveSite) -> list[FailingWebhook]:
    return [
        FailingWebhook(id=hook.id, host=urlsplit(hook.url).netloc, failure=hook.failure, since=hook.failing_since)
        for hook in Webhooks(site.store).all()
        if hook.failure and hook.failing_since
    ]


def _status(site: LiveSite) -> ModelStatus:
    model, failure = site.model, site.status.failure or site.trouble
    return ModelStatus(
        state="fitting" if site.status.stale else "failed" if failure else "ready" if model else "empty",
        failure=failure,
        id=model.id if model else None,
        method=model.method_name if model else None,
        fitted=site.status.fitted,
        rooms=site.rooms,
        emitters=len(model.emitters) if model else 0,
        columns=list(model.columns) if model else [],
        accuracy=model.health.summary if model else None,
    )
