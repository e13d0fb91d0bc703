"""Columns of tables for people."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from roomprint.server.http.web import Access


def titles(access: Access, devices: Iterable[str]) -> NDArray[np.object_]:
    """A device that has no title goes by its name."""
    known = access.site.devices
    return np.array([((device := known.get(name)) and device.title) or name for name in devices], object)


def durations(seconds: Iterable[float]) -> NDArray[np.timedelta64]:
    return np.array([round(span) * 1000 for span in seconds], "timedelta64[ms]")
