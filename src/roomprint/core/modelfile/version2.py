"""Converting the header of a version 2 file. Its arrays are read as they are."""

from typing import Any

Header = dict[str, Any]


def upgraded(model: Header) -> Header:
    if "locator" not in model:  # an experience, whose last scans were kept in order
        return {key: value for key, value in model.items() if key != "sample"}
    locator = dict(model["locator"])
    locator["motion"] = {key: locator["motion"][key] for key in ("rooms", "area", "slack", "speed")}
    for mode in ("live", "replay"):
        locator[mode] = _tracking(locator[mode], locator)
    if model["method_name"] in ("auto", "roomprint.methods.auto:Auto"):
        locator["method"] = _auto(locator["method"])
    return model | {"locator": locator}


def _tracking(old: Header, locator: Header) -> Header:
    """A belief is divided by the exponent and by the temperature, so their product stays as it was calibrated."""
    smoothing = {key: old["smoothing"][key] for key in ("exponent", "noise", "lead")}
    exponent = _exponent(smoothing["exponent"], locator)
    temperature = old["confidence"]["temperature"] * smoothing["exponent"] / exponent
    return {
        "smoothing": smoothing | {"exponent": exponent},
        "confidence": old["confidence"] | {"temperature": temperature},
    }


def _exponent(old: float, locator: Header) -> float:
    """It held for every scan, and now holds for a walker's scans that are seconds apart."""
    motion = locator["motion"]
    if not (motion["rooms"]["timed"] and locator["method"]["places"]["rooms"]):
        return old
    return min(old, 1.0) if motion["area"] else 3 * old


def _auto(old: Header) -> Header:
    """The map expert takes over the say of a third, broader expert, which judged whole rooms."""
    auto = {key: value for key, value in old.items() if key != "rooms"}
    exponents = [[by_map + sum(by_rooms) / 2, by_kernel] for by_map, by_kernel, *by_rooms in old["fusion"]["exponents"]]
    parameters = dict(old["map"]["parameters"])
    if "gain_freedom" in parameters:
        parameters["gain_tails"] = 1 / parameters.pop("gain_freedom")
    return auto | {"fusion": old["fusion"] | {"exponents": exponents}, "map": old["map"] | {"parameters": parameters}}
