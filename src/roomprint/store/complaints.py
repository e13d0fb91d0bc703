"""Pydantic's complaints as sentences. They never hold the values, which may be secret."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from roomprint.store.words import quantity, word_for

_SHOWN = 3
_PARTS_OF_A_REQUEST = ("body", "query", "path")
_TAGS = ("scan", "scans", "[key]")  # steps of a location that name no field
_FIELD = re.compile(r"[a-z_]+")  # other steps are entries, keys, or the branches of a union
_BOUNDS = ("gt", "ge", "lt", "le")
_WRONG_VALUES = {
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "finite_number": "must be a finite number",
    "string_too_short": "must have at least {min_length} characters",
    "string_too_long": "may have at most {max_length} characters",
    "string_pattern_mismatch": "must not hold line breaks, tabs or other control characters",
    "too_short": "must have at least {min_length} entries",
    "too_long": "may have at most {max_length} entries",
    "int_from_float": "must be a whole number",
    "value_error": "is not valid: {error}",
}
_WRONG_SHAPES = {
    "missing": "is missing",
    "extra_forbidden": "is not known; check its spelling",
    "unexpected_keyword_argument": "is not known; check its spelling",
    "literal_error": "must be {expected}",
    "union_tag_invalid": "needs {discriminator} to be one of {expected_tags}",
    "union_tag_not_found": "needs {discriminator}",
    "json_invalid": "is not valid JSON",
}
_WRONG_TYPES = {  # by the first word of the complaint's type
    "float": "must be a number",
    "int": "must be a whole number",
    "bool": "must be true or false",
    "string": "must be text",
    "list": "must be a list",
    "tuple": "must be a list",
    **dict.fromkeys(("dict", "model", "dataclass"), "must be an object with named fields"),
}
_BY_PATTERN: dict[str, str] = {}

Complaint = Mapping[str, Any]


def worded(pattern: str, rule: str) -> str:
    """The pattern, with the rule to show for text that does not match it."""
    _BY_PATTERN[pattern] = rule
    return pattern


def explain(errors: Iterable[Complaint], whole: str = "The body") -> str:
    """For whoever wrote the fields' names, in a file, a command or a program."""
    return _first_few(_by_path(error, whole) for error in errors)


def explain_to_people(errors: Iterable[Complaint]) -> str:
    """For whoever filled in a form. Only a program can get the shape wrong, so that is still told by its path."""
    errors = list(errors)
    if wrong_values := [error for error in errors if error["type"] in _WRONG_VALUES]:
        return _first_few(map(_in_words, wrong_values))
    return explain(errors)


def paths(errors: Iterable[Complaint]) -> list[str]:
    """Of the first few faults, such as `outlines.0.room`."""
    found = dict.fromkeys(".".join(f"{step!s:.40}" for step in _steps(error)) for error in errors)
    return [path for path in found if path][:_SHOWN]


def _first_few(sentences: Iterable[str]) -> str:
    shown = [f"{sentence.rstrip('.')}." for sentence in dict.fromkeys(sentences)]
    if (more := len(shown) - _SHOWN) > 0:
        shown[_SHOWN:] = [f"There are {more} more faults."]
    return " ".join(shown)


def _by_path(error: Complaint, whole: str) -> str:
    steps = [step for step in reversed(_steps(error)) if step not in _TAGS]
    path = " in ".join(f"entry {step + 1}" if isinstance(step, int) else f"{step:.40}" for step in steps)
    return f"{path or whole} {_rule(error, '{:,.10g}'.format)}"


def _in_words(error: Complaint) -> str:
    steps = _steps(error)
    fields = [step for step in steps if isinstance(step, str) and _FIELD.fullmatch(step)]
    entry = next((f"entry {step + 1}" for step in steps if isinstance(step, int)), None)
    if error["type"] == "value_error" and isinstance(error.get("input"), Mapping):
        rule = str(error["ctx"]["error"])  # it is about several fields, and names them itself
        return f"In {entry}, {rule}" if entry else rule[:1].upper() + rule[1:]
    field = fields[-1] if fields else "list"
    subject = "A name" if "[key]" in steps else f"The {word_for(field):.60}"
    if entry:
        subject += f" in {entry}"
    return f"{subject} {_rule(error, lambda bound: quantity(field, bound))}"


def _rule(error: Complaint, written: Callable[[float], str]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if context.get("pattern") in _BY_PATTERN:
        return _BY_PATTERN[context["pattern"]]
    if context.get("min_length") == 1:
        return "must not be empty"
    if template := _WRONG_VALUES.get(kind) or _WRONG_SHAPES.get(kind):
        bounds = {name: written(context[name]) for name in _BOUNDS if name in context}
        return template.format_map(context | bounds)
    return _WRONG_TYPES.get(kind.partition("_")[0], f"is not valid: {error['msg']}")


def _steps(error: Complaint) -> list[str | int]:
    steps = list(error["loc"])
    return steps[1:] if steps and steps[0] in _PARTS_OF_A_REQUEST else steps
