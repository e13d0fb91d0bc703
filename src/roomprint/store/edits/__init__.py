"""Changes to a site's plan and survey. Each is one transaction, counts as a version, and can be undone."""

from roomprint.store.edits.draft import Edit, Taken
from roomprint.store.edits.emitters import SetEmitter
from roomprint.store.edits.floors import RemoveFloor, Scale, SetFloor, SetPicture
from roomprint.store.edits.groups import RenameGroup
from roomprint.store.edits.journal import Edits, Entry, Outdated
from roomprint.store.edits.rooms import (
    Forget,
    RemoveOutline,
    Rename,
    SetDoor,
    SetDoorway,
    SetLayout,
    SetOutline,
    SetSensor,
)
from roomprint.store.edits.scans import Relabel, Remove, Restore

__all__ = [
    "Edit",
    "Edits",
    "Entry",
    "Forget",
    "Outdated",
    "Relabel",
    "Remove",
    "RemoveFloor",
    "RemoveOutline",
    "Rename",
    "RenameGroup",
    "Restore",
    "Scale",
    "SetDoor",
    "SetDoorway",
    "SetEmitter",
    "SetFloor",
    "SetLayout",
    "SetOutline",
    "SetPicture",
    "SetSensor",
    "Taken",
]
