"""The model's state and the site's health."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from roomprint.server.api.schemas.base import Reply
from roomprint.validation.health import Finding, Health


class ModelStatus(Reply):
    state: Literal["empty", "fitting", "ready", "failed"] = Field(description="Any old model serves meanwhile")
    failure: str | None
    id: str | None
    method: str | None
    fitted: float | None
    rooms: list[str]
    emitters: int
    columns: list[str] = Field(description="The parts of a fix that the survey supports")
    accuracy: str | None = Field(description="The held-out accuracy, as a sentence")


class ReceiverState(Reply):
    name: str
    seen: float | None
    silent: bool
    advice: str | None


class Disk(Reply):
    free: int
    total: int
    low: bool


class UnreadableMessages(Reply):
    source: str
    messages: int = Field(description="Since the server started")
    problem: str = Field(description="With the last one")


class FailingWebhook(Reply):
    id: int
    host: str
    failure: str
    since: float


@dataclass(frozen=True)
class ListedFinding(Finding):
    id: str = field(kw_only=True)  # the same for as long as it is about the same thing
    dismissed: bool = field(kw_only=True)


@dataclass(frozen=True)
class ListedHealth(Health):
    findings: tuple[ListedFinding, ...]


class SiteHealth(Reply):
    model: ModelStatus
    check: ListedHealth | None = Field(
        description="Accuracy and findings; recent scans show which emitters have vanished"
    )
    receivers: list[ReceiverState]
    unreadable: list[UnreadableMessages]
    webhooks: list[FailingWebhook] = Field(description="For admins: those that are failing, or were told to stop")
    disk: Disk | None = Field(description="In bytes; null with PostgreSQL")
    scan_days: float = Field(description="For how long raw scans are really kept, which a small disk may cut short")
