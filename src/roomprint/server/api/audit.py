"""Reading the audit log. No route changes it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from pydantic import Field

from roomprint.server.api.base import Admin, keyed_router
from roomprint.store.access import audit
from roomprint.store.access.sentences import sentence
from roomprint.store.values import Id

router = keyed_router("keys")


@dataclass(frozen=True)
class WordedEntry(audit.Entry):
    text: Annotated[str, Field(description="The action and its details, for people")] = ""


@router.get("/audit")
def get_audit(
    access: Admin,
    before: Annotated[Id | None, Query(description="The id of the oldest entry that you have")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> list[WordedEntry]:
    """Who did what, newest first. The owner also sees what concerns the whole server. Needs admin."""
    entries = audit.read(access.hub.database, access.site.store.id, access.key.owner, before, limit)
    return [WordedEntry(**vars(entry), text=sentence(entry)) for entry in entries]
