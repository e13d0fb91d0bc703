"""The keys under which each class's fields are stored. They belong to the file format, and never change with the code.

`key=field` marks a field that has another name than its key, so renaming a field is an edit here and no new version.
A class that is not listed, such as a user's own method, is stored under its field names.
"""

from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

KEYS = {
    "Model": "id method_name emitters calibration layout locator health profile",
    "Calibration": "devices slopes offsets reference",
    "Layout": "doors outlines plans emitters floors anchor sensors doorways",
    "Doorway": "x y floor building width",
    "Sensor": "id room",
    "Outline": "room points floor building holes",
    "Plan": "image metres_per_pixel floor building x y",
    "Emitter": "id room x y floor building",
    "Storey": "floor building name",
    "Anchor": "latitude longitude bearing x y",
    "Locator": "method motion known_threshold alone live replay sensors ranging reckoner walls",
    "Ranging": "names anchors prints",
    "Anchors": "points rise offset scale variance detours shifted exact extent",
    "RangePrints": "room by_anchor",
    "Reckoner": "gait paths magnetic live_widening replay_widening floor_height",
    "Gait": "scale north mirrored aligned strides",
    "Paths": "axis deviation",
    "FieldMap": "broad fine mapped unmapped worth",
    "Raster": "cell keys values",
    "RoomSensors": "ids room rate hold",
    "Places": "rooms floors buildings room storey x y of_scan faint",
    "Motion": "rooms area slack speed walking repeating hearing",
    "Chain": "start to share share_back stray leaving timed",
    "Confidence": "temperature smoothing radius_scale radius_floor least_radius margin",
    "Tracking": "smoothing confidence",
    "Smoothing": "exponent noise lead",
    "Health": "accuracy mean_error held_out optimistic findings confusion taught",
    "Finding": "kind subjects message advice rooms scans visits",
    "Visit": "device start end",
    "Profile": "zones levels chance kinds reach",
    "Readings": "start emitter rssi=value",
    "Auto": "places division candidates map kernel fusion part_weight",
    "Division": "grid parts scans_per_part scans_per_example most_examples neighbours scans_per_look unheard",
    "Candidates": "parameters index example_place neighbours",
    "Retrieval": "examples places rank_offset room_support",
    "Index": "rule kinds start block terms own serves entry",
    "Neighbours": "start place squared",
    "MapExpert": "parameters radio_map order",
    "MapParameters": "pooling_power room_pooling visit_correlation least_chance most_chance scale "
    "mean_variance least_visits freedom gain_deviation gain_tails faint_level faint_scale "
    "fading deafness shadowing silence_exponent exponent damping",
    "RadioMap": "start emitter chance mean precision listened",
    "KernelExpert": "parameters examples example_place class_weight",
    "KernelParameters": "ridge bandwidth own_target least_output small_gain small_gain_share outage_discount "
    "rank_offset quorum usual_ratio balance",
    "Fusion": "exponents mixing_weights sharpening margin nowhere",
    "Mvgmm": "places index background means covariances corners weight_costs",
    "Knn": "places signal compass index k width",
    "Signal": "transform low",
    "Compass": "first",
    "Pnn": "places signal compass index k width pools",
    "Klmvg": "places signal compass index k width noise means axes volume",
    "Kjsd": "places signal compass index k width weights",
    "Kjbd": "places signal compass index k width weights",
    **dict.fromkeys(("Scikit", "Forest", "FiveNearest"), "places recipe unheard emitters readings target classes"),
    "StoredExperience": "scans after emitters basis sighting sightings moved tally crossings",
    "Sightings": "sensors watched active",
    "Tally": "sensors rooms counts",
    "StoredScans": "emitters kinds readings room building x y floor weight",
    "Changes": "new dead travelling replaced",
}


@cache
def keys_of(kind: Any) -> dict[str, str]:
    """The field for each key of a dataclass or a named tuple; empty for any other type."""
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    ours = names and kind.__module__.startswith("roomprint.")
    entries = KEYS[kind.__name__].split() if ours and kind.__name__ in KEYS else names
    return {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in entries}
