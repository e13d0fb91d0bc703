"""Converting the header of a version 1 file. Its arrays are read as they are."""

from typing import Any

Header = dict[str, Any]


def upgraded(model: Header) -> Header:
    locator = dict(model["locator"])
    locator["known_threshold"], locator["alone"] = locator.pop("poor_fit"), _confidence(locator["alone"])
    for mode in ("live", "replay"):
        smoothing = {name: locator[mode]["smoothing"][name] for name in ("noise", "lead")}
        smoothing["exponent"] = locator[mode]["smoothing"]["trust"]
        locator[mode] = {"smoothing": smoothing, "confidence": _confidence(locator[mode]["confidence"])}
    if model["method_name"] in ("auto", "roomprint.methods.auto:Auto"):
        locator["method"] = _auto(locator["method"])
    return model | {"locator": locator}


def _confidence(old: Header) -> Header:
    return {"smoothing" if key == "doubt" else key: value for key, value in old.items()}


def _auto(old: Header) -> Header:
    """Version 1 stored few parameters, and the others take their defaults."""
    radio_map = {"precision" if key == "sharpness" else key: value for key, value in old["levels"].items()}
    by_map, by_kernel, alone = old["weights"]
    return {
        "places": old["places"],
        "division": {},
        "candidates": {"parameters": {"examples": old["nearest"], "places": 48}}
        | {key: old[key] for key in ("index", "example_place", "neighbours")},
        "map": {"parameters": {}, "radio_map": radio_map},
        "kernel": {"parameters": {"ridge": old["ridge"], "bandwidth": old["bump"]}, "class_weight": old["say"]}
        | {key: old[key] for key in ("examples", "example_place")},
        "fusion": {
            "exponents": [[by_map, by_kernel], [0.0, alone]],
            "mixing_weights": [old["lean"], 1 - old["lean"]],
            "sharpening": old["sharpness"],
        },
    }
