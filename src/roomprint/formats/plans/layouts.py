"""Layout files: TOML, GeoJSON, and IMDF archives."""

import json
import logging
import os
import re
import tomllib
import unicodedata
import zipfile
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import tomli_w

from roomprint.core.earth import Anchor
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.layout import Layout
from roomprint.formats.archives import ZIP, members

log = logging.getLogger(__name__)

IMDF_PARTS = ("building", "level", "unit", "opening", "relationship", "emitter")

# Parsed, a value takes a hundred times the bytes that spell it, and a TOML key a thousand times.
LARGEST_GEOJSON, LARGEST_TOML = 50 << 20, 10 << 20  # bytes, unpacked
MOST_GEOJSON_VALUES, MOST_TOML_VALUES, MOST_TOML_KEYS = 3_000_000, 1_000_000, 150_000
_FEWER = "Export fewer levels, or simpler shapes."
_TOML_TEXTS = re.compile(
    r"""(?s)"{3}(?:[^"\\]|\\.|"(?!""))*+"{0,5}|'{3}(?:[^']|'(?!''))*+'{0,5}|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|#[^\n]*"""
)


def read_layout(path: str | os.PathLike[str], anchor: Anchor | None = None) -> Layout:
    """Read TOML, GeoJSON, or IMDF as an archive or a folder. Degrees become the metres of `anchor`, if one is given."""
    layout = _parsed(Path(path), str(path), anchor)
    if layout.outlines:
        from roomprint.formats.plans.walls import check_walls  # Shapely is slow to import

        check_walls(layout.outlines, str(path))
    return layout


def _parsed(path: Path, source: str, anchor: Anchor | None) -> Layout:
    try:
        if path.is_dir() or (content := _content(path)).startswith(ZIP):
            return _from_features(_imdf_parts(path), source, anchor)
    except OSError as error:
        raise RoomprintError(f"Cannot read {path}: {error.strerror}.") from error
    if content[:1000].decode(json.detect_encoding(content), "replace").lstrip().startswith("{"):
        return _from_features([content], source, anchor)
    return _from_toml(content, source)


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(LARGEST_GEOJSON + 1)
    if len(content) > LARGEST_GEOJSON and not content.startswith(ZIP):
        raise RoomprintError(f"{path} is over {LARGEST_GEOJSON >> 20} MB, too large for a layout. {_FEWER}")
    return content


def _imdf_parts(path: Path) -> list[bytes]:
    def wanted(name: str) -> bool:
        return PurePath(name).stem.lower() in IMDF_PARTS and name.lower().endswith("json")

    if not (parts := members(str(path), path, wanted, LARGEST_GEOJSON, _FEWER)):
        raise RoomprintError(f"{path} is not IMDF: it has no unit.geojson. Give a TOML, GeoJSON or IMDF layout.")
    return list(parts.values())


def _count_values(parts: list[bytes], most: int, source: str) -> None:
    if sum(part.count(mark) for part in parts for mark in b",[{") > most:
        raise RoomprintError(f"{source} has over {most:,} values, too many for a layout. {_FEWER}")


def _from_toml(content: bytes, source: str) -> Layout:
    if len(content) > LARGEST_TOML:
        raise RoomprintError(f"{source} is over {LARGEST_TOML >> 20} MB, too large for a layout in TOML. {_FEWER}")
    _count_values([content], MOST_TOML_VALUES, source)
    try:
        text = unicodedata.normalize("NFC", content.decode(json.detect_encoding(content)))  # as in scans
        _check_keys(_TOML_TEXTS.sub("t", text))
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise RoomprintError(
            f'{source} is not a layout in TOML and UTF-8: {error}. A layout looks like: doors = [["hall", "kitchen"]]'
        ) from error
    if not data:
        log.warning("%s is empty, so there are no doors, outlines or plans.", source)
    return Layout.from_dict(data, source)


def _check_keys(bare: str) -> None:
    """Of TOML without its texts and comments."""
    if re.search(r"\.[\w \t-]*+\.", bare):
        raise ValueError("a key or a number has several dots")
    headings = sum(1 for _ in re.finditer(r"(?m)^[ \t]*+\[[^,\n]*\][ \t\rt]*+$", bare))
    if bare.count("=") + headings > MOST_TOML_KEYS:
        raise ValueError(f"it has over {MOST_TOML_KEYS:,} keys")


def _from_features(parts: list[bytes], source: str, anchor: Anchor | None) -> Layout:
    from shapely.errors import ShapelyError

    from roomprint.formats.plans.geojson import layout_of

    _count_values(parts, MOST_GEOJSON_VALUES, source)
    try:
        documents = list(map(json.loads, parts))
        if not all("type" in document for document in documents):
            return Layout.from_dict(documents[0], source)  # as the server's API gives it
        return layout_of(documents, source, anchor)
    except (AttributeError, LookupError, OverflowError, RecursionError, ShapelyError, TypeError, ValueError) as error:
        raise RoomprintError(f"{source} is not a valid GeoJSON layout: {error}.") from error


def write_layout(layout: Layout, path: str | os.PathLike[str]) -> None:
    """As GeoJSON if the name ends in .geojson or .json, as IMDF if in .zip, and otherwise as TOML."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch:
        if suffix in (".geojson", ".json"):
            scratch.write_text(_collection(layout, _features(layout)), "utf-8")
        elif suffix == ".zip":
            _write_imdf(layout, scratch)
        else:
            parts = {name: part for name, part in layout.to_dict().items() if part}
            scratch.write_text(tomli_w.dumps(parts), "utf-8")


def _features(layout: Layout) -> list[dict[str, Any]]:
    from roomprint.formats.plans.imdf import Features

    if layout.anchor is None:
        raise RoomprintError("GeoJSON is in degrees, and this layout has no anchor. Anchor it, or write it as TOML.")
    return list(Features(layout, layout.anchor))


def _collection(layout: Layout, features: list[dict[str, Any]]) -> str:
    """What has no shape goes along. With the anchor, the same metres are read back."""
    from roomprint.formats.plans.geojson import CARRIED

    own = {name: part for name, part in layout.to_dict().items() if name in CARRIED and part}
    return json.dumps({"type": "FeatureCollection", **own, "features": features}, ensure_ascii=False)


def _write_imdf(layout: Layout, path: Path) -> None:
    from roomprint.formats.plans.imdf import LANGUAGE

    features, now = _features(layout), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps({"version": "1.0.0", "created": now, "language": LANGUAGE}))
        for part in IMDF_PARTS:
            if (own := [feature for feature in features if feature["feature_type"] == part]) or part == "unit":
                archive.writestr(f"{part}.geojson", _collection(layout, own))
