"""Setting where events are posted."""

import asyncio
from contextlib import suppress
from typing import Any

import httpx
from pydantic import Field

from roomprint.server.api.base import Admin, keyed_router
from roomprint.server.api.periods import existing
from roomprint.server.api.schemas.base import Reply
from roomprint.server.http.web import Access
from roomprint.server.sinks import addresses
from roomprint.server.sinks.webhooks import waiting
from roomprint.store.alerts.events import Selection
from roomprint.store.alerts.webhooks import Url, Webhook, Webhooks, new_secret
from roomprint.store.values import Id, Strict

router = keyed_router("webhooks")


class NewWebhook(Selection):
    url: Url


class WebhookChange(Strict):
    """A field that is left out keeps its value."""

    url: Url | None = None
    paused: bool | None = Field(None, description="Events wait meanwhile")
    new_secret: bool = Field(False, description="Sign with a new secret, which the reply shows")


class WebhookState(Reply):
    id: int
    url: str
    selection: Selection
    paused: bool
    waiting: int = Field(description="How many events it has yet to get")
    delivered: float | None = Field(description="When an event last arrived")
    failure: str | None = Field(description="Why the last attempt failed")
    failing_since: float | None
    secret: str | None = Field(description="Shown only when it is new")


@router.get("/webhooks")
def list_webhooks(access: Admin) -> list[WebhookState]:
    """The webhooks and how they fare, without their secrets. Needs admin."""
    return [_state(access, hook) for hook in Webhooks(access.site.store).all()]


@router.post("/webhooks", status_code=201)
async def add_webhook(access: Admin, body: NewWebhook) -> WebhookState:
    """Post the chosen events to an address, from now on. Needs admin."""

    def add() -> WebhookState:
        selection = Selection(types=body.types, **existing(access, body))
        return _state(access, Webhooks(access.site.store).add(body.url, selection), with_secret=True)

    await _check(body.url)
    return await asyncio.to_thread(add)


@router.patch("/webhooks/{webhook}")
async def change_webhook(access: Admin, webhook: Id, body: WebhookChange) -> WebhookState:
    """Move, pause or resume a webhook, or renew its secret. No event is lost. Needs admin."""
    values: dict[str, Any] = body.model_dump(exclude={"new_secret"}, exclude_none=True)
    values |= {"secret": new_secret()} if body.new_secret else {}

    def change() -> WebhookState:
        hooks = Webhooks(access.site.store)
        hooks.change(webhook, failure=None, failing_since=None, **values)
        return _state(access, hooks.get(webhook), body.new_secret)

    if body.url:
        await _check(body.url)
    return await asyncio.to_thread(change)


@router.delete("/webhooks/{webhook}", status_code=204)
def delete_webhook(access: Admin, webhook: Id) -> None:
    """Needs admin."""
    Webhooks(access.site.store).remove(webhook)


async def _check(url: str) -> None:
    """Tell of a forbidden address at once. It is checked again whenever events are sent."""
    with suppress(OSError, UnicodeError):  # the receiver may not be set up yet
        await addresses.resolve(httpx.URL(url).raw_host.decode())


def _state(access: Access, hook: Webhook, with_secret: bool = False) -> WebhookState:
    return WebhookState.model_validate(
        vars(hook) | {"waiting": waiting(access.site.store, hook), "secret": hook.secret if with_secret else None}
    )
