"""The model of a stored site: fitting it, letting it learn from use, and reading it back."""

import time
from contextlib import suppress

from roomprint.core.errors import RoomprintError
from roomprint.model import Model
from roomprint.store import Site, Unavailable
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.tracks.detections import DetectionLog


def stored_model(site: Site) -> Model | None:
    """The last model that was fitted, however stale."""
    data = site.model_file()
    return None if data is None else Model.from_bytes(data)


def fresh_model(site: Site) -> Model | None:
    """The model for the survey as it is now, refitted if need be."""
    status = site.status()
    if not (status.stale or status.failure):
        with suppress(RoomprintError):  # a model from before an upgrade may be unreadable
            return stored_model(site)
    return refit(site)


def refit(site: Site) -> Model | None:
    """Fit and store a model; an empty site has none. A failure is recorded and raised; the old model stays."""
    from roomprint.learning.knowledge import Knowledge  # slow to import, and not needed to read a model

    status = site.status()  # first, so that whatever arrives meanwhile leaves the model stale
    try:
        known = Knowledge.of(site, status.settings.method)
        model = known.model()
    except Unavailable:
        raise
    except RoomprintError as error:
        site.record_failure(status.version, str(error))
        raise
    known.keep(site, status.version, model.rooms if model else ())  # it has followed the edits now
    if model is None:
        site.set_model(status.basis)
    else:
        site.set_model(status.basis, model.id, model.to_bytes())
    return model


def learn_from_use(site: Site, now: float | None = None) -> Model | None:
    """Fold a batch of the scans that came since the last time into the site's experience, and refit.

    Nothing is stored, and None returned, if there is nothing to learn, or the site has changed meanwhile.
    """
    from roomprint.learning.knowledge import Knowledge

    status, now = site.status(), now or time.time()
    known = Knowledge.of(site, status.settings.method)
    if not (known.adapts and len(use := Experiences(site).batch(known.progress.through, now))):
        return None
    known = known.after(use, DetectionLog(site).between(float(use.time.min()), now), now)
    if (model := known.model()) is None or not known.keep(site, status.version, model.rooms):
        return None
    site.set_model(status.basis, model.id, model.to_bytes())
    return model
