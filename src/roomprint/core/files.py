"""Where data is kept, and writing a file so that it is either whole or untouched."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from roomprint.core.errors import RoomprintError


def default_folder() -> Path:
    return Path(os.environ.get("ROOMPRINT_DATA") or platformdirs.user_data_path("roomprint", appauthor=False))


def failure(error: RoomprintError | OSError) -> str:
    """A command's last words. The system's errors name their file, and not their number."""
    if isinstance(error, OSError):
        return f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error.strerror or error}."
    return f"Error: {error}"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once the block succeeds. Only its owner may read it."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a device or a pipe, which must stay what it is
        yield target
        return
    target = target.resolve()
    try:
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=f".{target.name}")
    except OSError as error:
        raise RoomprintError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from error
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
