"""The model file: a zip of NumPy arrays and one JSON header. Reading it runs no code from the file."""

import json
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from typing import IO, Any, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from roomprint.core.errors import RoomprintError
from roomprint.core.modelfile import version1, version2
from roomprint.core.modelfile.keys import keys_of

Stored = TypeVar("Stored")

FORMAT, VERSION = "roomprint-model", 3
UPGRADES = version1.upgraded, version2.upgraded  # each to the next version
HEADER = "model.json"

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, StopIteration, TypeError, ValueError)
_hints = cache(get_type_hints)


def write(value: Any, file: IO[bytes]) -> None:
    arrays: list[NDArray[Any]] = []
    header = {"format": FORMAT, "version": VERSION, "model": _encode(value, arrays)}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def digest(value: Any) -> str:
    arrays: list[NDArray[Any]] = []
    hashed = blake2b(json.dumps(_encode(value, arrays)).encode(), digest_size=12)
    for array in arrays:
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()


def read(kind: type[Stored], file: IO[bytes], name: str, subclasses: Callable[[Any], dict[Any, type]]) -> Stored:
    """Rebuild a `kind` from its annotations. `subclasses` tells, from the stored fields, what an abstract class is."""
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(HEADER))
            if header["format"] != FORMAT:
                raise KeyError(FORMAT)
            if header["version"] > VERSION:
                raise RoomprintError(f"{name} was made by a newer roomprint. Upgrade roomprint, or fit it again.")
            stored = header["model"]
            for upgraded in UPGRADES[header["version"] - 1 :]:
                stored = upgraded(stored)
            model: Stored = _decode(kind, stored, archive, subclasses(stored))
            return model
    except _DAMAGE as error:
        raise RoomprintError(
            f"{name} is not a roomprint model, or is damaged or cut off. Copy it again, or run `roomprint fit`."
        ) from error


def _encode(value: Any, arrays: list[NDArray[Any]]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"$array": len(arrays) - 1}
    if keys := keys_of(value.__class__):
        return {key: _encode(getattr(value, field), arrays) for key, field in keys.items()}
    if isinstance(value, tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(hint: Any, data: Any, archive: zipfile.ZipFile, subclasses: dict[Any, type]) -> Any:
    if isinstance(data, list):
        items = [item for item in get_args(hint) if item is not Ellipsis] or [Any]
        return tuple(_decode(items[i % len(items)], item, archive, subclasses) for i, item in enumerate(data))
    if not isinstance(data, dict):
        return data
    if "$array" in data:
        with archive.open(f"{data['$array']}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)
    kind = next(subclasses.get(option, option) for option in (hint, *get_args(hint)) if keys_of(option))
    values = {keys_of(kind)[key]: item for key, item in data.items()}
    return kind(**{field: _decode(_hints(kind)[field], item, archive, subclasses) for field, item in values.items()})
