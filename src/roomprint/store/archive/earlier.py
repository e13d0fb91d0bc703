"""What only the exports of earlier releases hold."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roomprint.core.fix import Fix
from roomprint.store.directory import translated_fix
from roomprint.store.edits.moves import Renumbering, Scaling
from roomprint.store.edits.trail import without


class _Renaming(BaseModel):
    kind: Literal["renaming"]
    old: str
    new: str

    def __call__(self, fix: Fix) -> Fix:
        return translated_fix(fix, lambda room: self.new if room == self.old else room)


class _Step(BaseModel):
    version: int
    move: Annotated[_Renaming | Scaling | Renumbering, Field(discriminator="kind")]


class EarlierTrail(BaseModel):
    """Format 2 gave each fix as it was answered, and the edits that had been made since."""

    steps: list[_Step] = []
    forgotten: dict[str, int] = {}

    def fix(self, fix: Fix | None, version: int) -> Fix | None:
        if fix is None:
            return None
        for step in self.steps:
            if step.version > version:
                fix = step.move(fix)
        return without(fix, {room for room, since in self.forgotten.items() if since > version})
