"""A method's options, checked against the annotations of its `fit`."""

import inspect
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, get_args, get_origin, get_type_hints

from roomprint.core.errors import RoomprintError
from roomprint.methods import Method

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_WANTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def option_names(method: type[Method]) -> list[str]:
    parameters = inspect.signature(method.fit).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


def checked(name: str, method: type[Method], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options with their values converted, from text if need be."""
    offered = option_names(method)
    for option in options:
        if option not in offered:
            cure = f"Use {', '.join(offered)}." if offered else "It takes none."
            raise RoomprintError(f"The method {name} has no option {option!r}. {cure}")
    hints = get_type_hints(method.fit)
    return {option: _convert(option, value, hints.get(option, str)) for option, value in options.items()}


def _convert(option: str, value: Any, hint: Any) -> Any:
    allowed = _alternatives(hint)
    for alternative in allowed:
        with suppress(KeyError, ValueError):
            return _read_as(alternative, str(value).strip())
    wanted = [_WANTED.get(alternative, str(alternative)) for alternative in allowed if alternative is not None]
    raise RoomprintError(f"The option {option} cannot be {value!r}. Use {' or '.join(wanted)}.")


def _read_as(alternative: Any, text: str) -> Any:
    """The text as this type or literal value. Raises KeyError or ValueError if it is no such thing."""
    if not isinstance(alternative, type):
        if text.lower() != str(alternative).lower():
            raise ValueError(text)
        return alternative
    if alternative is bool:
        return _TRUTH[text.lower()]
    value = alternative(text)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(text)
    return value


def _alternatives(hint: Any) -> list[Any]:
    """The types and literal values that an annotation allows."""
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    if get_args(hint):
        return [choice for member in get_args(hint) for choice in _alternatives(member)]
    return [None if hint is type(None) else hint]
