"""The user's own site: what it has learned, and its model."""

import gc
import logging
from typing import TYPE_CHECKING

from roomprint.cli.laptop.options import HOME
from roomprint.core.errors import RoomprintError
from roomprint.core.readings import ByKind

if TYPE_CHECKING:
    from roomprint.model import Model
    from roomprint.store import Site, Store

log = logging.getLogger(__name__)

NOTHING_LEARNED = "Nothing is learned yet. Stand in a room and run, for example: roomprint learn kitchen"


def existing_site(store: "Store", name: str) -> "Site":
    from roomprint.store import Missing

    try:
        return store.site(name, create=name == HOME and not store.sites())
    except Missing as error:
        raise RoomprintError(f"{error} Choose one with --site, or begin this one with `roomprint learn`.") from error


def last_learned(site: "Site") -> tuple[str | None, "ByKind"]:
    """The room and readings of the survey's newest scan that heard something. Its kinds of radio are the default."""
    for session in reversed(site.survey.sessions()):
        for scan in reversed(site.survey.review(session.id) if session.scans else ()):
            if scan.readings:
                return scan.room, scan.readings
    return None, {}


def ready_model(site: "Site") -> "Model":
    """A model of the survey as it is now, with its kernels compiled, or loaded from their cache."""
    from roomprint.learning.sites import fresh_model

    if site.status().stale:
        gc.enable()  # fitting does make garbage
        log.info("Updating the model.")
    if (model := fresh_model(site)) is None:
        raise RoomprintError(NOTHING_LEARNED)
    model.warm_up()
    return model


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
