"""The edit of one emitter: where it is, what it is called, and which one it replaces."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

from roomprint.core.layout import Layout
from roomprint.core.names import emitter_id, identity
from roomprint.store.edits.draft import Draft, Edit
from roomprint.store.edits.shapes import PlaceShape
from roomprint.store.knowledge.emitters import Emitters
from roomprint.store.values import Name


class SetEmitter(Edit):
    """What is left out stays, and null clears."""

    do: Literal["emitter"] = "emitter"
    id: Name
    place: PlaceShape | None = None
    title: Name | None = None
    replaces: Name | None = Field(default=None, description="The older emitter whose map it takes over")

    def apply(self, draft: Draft) -> str:
        id = emitter_id(self.id)
        if "place" in self.model_fields_set:
            self._put(draft, id)
        noted = self.model_dump(include=self.model_fields_set & {"title", "replaces"})
        if self.replaces:
            noted["replaces"] = emitter_id(self.replaces)
        old = Emitters(draft.site).write(draft.connection, {id: noted})[id]
        draft.undo.notes[id] = {field: getattr(old, field) for field in noted}
        return f"Changed the signal source {noted.get('title', old.title) or id}"

    def _put(self, draft: Draft, id: str) -> None:
        emitters = {identity(emitter.id): emitter for emitter in draft.layout.emitters}
        if self.place is None:
            emitters.pop(identity(id), None)
        else:
            placed = self.place.model_dump() | {"id": id, "room": draft.spelling(self.place.room)}
            (emitters[identity(id)],) = Layout.from_dict({"emitters": [placed]}).emitters
            draft.level = None if self.place.x is None else self.place.level
        draft.layout = replace(draft.layout, emitters=tuple(emitters.values()))
