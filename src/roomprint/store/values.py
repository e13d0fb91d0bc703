"""What may be stored, for checking all that comes from outside."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from roomprint.core.fix import Fix
from roomprint.core.names import MAX_NAME, NO_CONTROLS
from roomprint.store.complaints import explain as explain

MAX_READINGS = 2000  # of one kind in one scan

Text = Annotated[str, StringConstraints(max_length=MAX_NAME, pattern=NO_CONTROLS)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME, pattern=NO_CONTROLS)]
Id = Annotated[int, Field(ge=0, lt=2**53)]
Seconds = Annotated[float, Field(ge=-1e15, le=1e15, description="Seconds since 1970, UTC")]
Metres = Annotated[float, Field(ge=-1e9, le=1e9)]
Degrees = Annotated[float, Field(ge=-720, le=720)]
Floor = Annotated[int, Field(ge=-1000, le=1000)]
Kind = Literal["wifi", "bluetooth"]
Levels = Annotated[dict[Name, float], Field(max_length=MAX_READINGS, description="dBm by emitter")]
Range = Annotated[float, Field(ge=-100, le=1000)]  # an uncalibrated anchor may give less than 0
Ranges = Annotated[dict[Name, Range], Field(max_length=MAX_READINGS, description="Metres by anchor")]


def _without_status(stored: Any) -> Any:
    """0.1.0 stored a status within each fix."""
    if isinstance(stored, dict) and "status" in stored:
        return None if stored["status"] == "unlearned" else {k: v for k, v in stored.items() if k != "status"}
    return stored


FixOrNone = Annotated[Fix | None, BeforeValidator(_without_status)]  # None while the site has no model
StoredFix = Annotated[FixOrNone, Field(validation_alias=AliasChoices("fix", "answer"))]


class Strict(BaseModel):
    """A misspelt field is an error, never silently dropped."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
