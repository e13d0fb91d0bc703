"""Findings that the owner has heard enough of."""

import hashlib
from dataclasses import dataclass, field

from pydantic_core import to_json

from roomprint.store import Site
from roomprint.store.states import State
from roomprint.validation.health import Finding

MOST_DISMISSED = 1000


@dataclass
class Dismissed:
    ids: list[str] = field(default_factory=list)  # the latest last


DISMISSED = State("dismissed", Dismissed)


def finding_id(finding: Finding) -> str:
    return hashlib.sha256(to_json([finding.kind, sorted(finding.subjects)])).hexdigest()[:16]


def set_dismissed(site: Site, id: str, dismissed: bool) -> None:
    with site.database.writing() as connection:
        ids = [other for other in DISMISSED.lock(connection, site).ids if other != id]
        if dismissed:
            ids.append(id)
        DISMISSED.write(connection, site, Dismissed(ids[-MOST_DISMISSED:]))
