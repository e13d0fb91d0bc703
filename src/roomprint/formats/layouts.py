"""Layout files: TOML, GeoJSON, and IMDF archives."""

import json
import logging
import os
import tomllib
import unicodedata
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

import tomli_w

from roomprint.core.earth import Anchor
from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.layout import Layout

log = logging.getLogger(__name__)

LARGEST_ARCHIVE = 256 << 20  # bytes, unpacked
IMDF_PARTS = ("building", "level", "unit", "opening", "relationship", "emitter")


def read_layout(path: str | os.PathLike[str], anchor: Anchor | None = None) -> Layout:
    """Read TOML, GeoJSON, or IMDF as an archive or a folder. Degrees become the metres of `anchor`, if one is given."""
    try:
        if Path(path).is_dir() or (content := Path(path).read_bytes()).startswith(b"PK\x03\x04"):
            return _from_features(_imdf_parts(Path(path)), str(path), anchor)
        text = _text(content)
        if text.lstrip().startswith("{"):
            return _from_features([content], str(path), anchor)
        data = tomllib.loads(text)
    except OSError as error:
        raise RoomprintError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise RoomprintError(f"{path} is a damaged archive ({error}). Get it again.") from error
    except (ValueError, RecursionError) as error:
        raise RoomprintError(
            f'{path} is not TOML in UTF-8: {error}. A layout looks like: doors = [["hall", "kitchen"]]'
        ) from error
    if not data:
        log.warning("%s is empty, so there are no doors, outlines or plans.", path)
    return Layout.from_dict(data, str(path))


def _text(content: bytes) -> str:
    return unicodedata.normalize("NFC", content.decode(json.detect_encoding(content)))  # as in scans


def _imdf_parts(path: Path) -> list[bytes]:
    def wanted(name: str) -> bool:
        return PurePath(name).stem.lower() in IMDF_PARTS and name.lower().endswith("json")

    if path.is_dir():
        parts = [file.read_bytes() for file in sorted(path.iterdir()) if wanted(file.name)]
    else:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if wanted(member.filename)]
            if sum(member.file_size for member in members) > LARGEST_ARCHIVE:
                raise RoomprintError(f"{path} unpacks to over {LARGEST_ARCHIVE >> 20} MB. Export fewer levels.")
            if any(member.flag_bits & 1 for member in members):
                raise RoomprintError(f"{path} needs a password. Unpack it, and give the folder.")
            parts = list(map(archive.read, members))
    if not parts:
        raise RoomprintError(f"{path} is not IMDF: it has no unit.geojson. Give a TOML, GeoJSON or IMDF layout.")
    return parts


def _from_features(parts: list[bytes], source: str, anchor: Anchor | None) -> Layout:
    from shapely.errors import ShapelyError

    from roomprint.formats.geojson import layout_of

    try:
        # Twice, since JSON may spell an accent as an escape.
        documents = [json.loads(_text(json.dumps(json.loads(part), ensure_ascii=False).encode())) for part in parts]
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
    from roomprint.formats.imdf import Features

    if layout.anchor is None:
        raise RoomprintError("GeoJSON is in degrees, and this layout has no anchor. Anchor it, or write it as TOML.")
    return list(Features(layout, layout.anchor))


def _collection(layout: Layout, features: list[dict[str, Any]]) -> str:
    """What has no shape goes along. With the anchor, the same metres are read back."""
    own = {name: part for name, part in layout.to_dict().items() if name in ("anchor", "plans", "sensors") and part}
    return json.dumps({"type": "FeatureCollection", **own, "features": features}, ensure_ascii=False)


def _write_imdf(layout: Layout, path: Path) -> None:
    from roomprint.formats.imdf import LANGUAGE

    features, now = _features(layout), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps({"version": "1.0.0", "created": now, "language": LANGUAGE}))
        for part in IMDF_PARTS:
            if (own := [feature for feature in features if feature["feature_type"] == part]) or part == "unit":
                archive.writestr(f"{part}.geojson", _collection(layout, own))
