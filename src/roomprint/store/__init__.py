"""Sites on disk: surveys, models, devices, history and keys, in SQLite or PostgreSQL."""

from roomprint.store.engine.database import Missing, Unavailable
from roomprint.store.knowledge.survey import Room, Session
from roomprint.store.records import Label, Record
from roomprint.store.settings import Settings
from roomprint.store.site import Site
from roomprint.store.store import Store

__all__ = [
    "Label",
    "Missing",
    "Record",
    "Room",
    "Session",
    "Settings",
    "Site",
    "Store",
    "Unavailable",
]
