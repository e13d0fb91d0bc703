"""The edit of a group of devices."""

from typing import Literal

from pydantic import Field

from roomprint.store.edits.draft import Draft, Edit, Taken
from roomprint.store.engine.database import Missing
from roomprint.store.engine.schema import groups
from roomprint.store.names import Spellings
from roomprint.store.tracks.devices import Devices
from roomprint.store.values import Name


class RenameGroup(Edit):
    """Rename a group, for its devices, limits, webhooks and events alike."""

    do: Literal["rename group"] = "rename group"
    old: Name
    new: Name
    merge: bool = Field(default=False, description="Go ahead even if other devices have the new group")

    def apply(self, draft: Draft) -> str:
        table = Devices(draft.site)
        devices = table.lock(draft.connection, table.lock_all(draft.connection), ()).values()
        used = {device.group for device in devices if device.group}
        known = Spellings([*sorted(used), *draft.names.groups.ids])
        if (old := known.of(self.old)) not in known:
            raise Missing(f"There is no group {self.old!r}. Groups: {', '.join(sorted(used)) or 'none yet'}.")
        new = Spellings(sorted(used - {old})).of(self.new)
        if (merging := new in used - {old}) and not self.merge:
            raise Taken(f"There is already a group {new}. Make {old} part of it, with its limits?")
        draft.rename(groups, old, new, keeps_key=not merging)
        return f"Merged the group {old} into {new}" if merging else f"Renamed the group {old} to {new}"
