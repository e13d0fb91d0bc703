"""Reading the audit log. No route changes it."""

from typing import Annotated

from fastapi import Query

from roomprint.server.api.base import Admin, keyed_router
from roomprint.store.access import audit
from roomprint.store.values import Id

router = keyed_router("keys")


@router.get("/audit")
def get_audit(
    access: Admin,
    before: Annotated[Id | None, Query(description="The id of the oldest entry that you have")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> list[audit.Entry]:
    """Who did what, newest first. The owner also sees what concerns the whole server. Needs admin."""
    return audit.read(access.hub.database, access.site.store.id, access.key.owner, before, limit)
