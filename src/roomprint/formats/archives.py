"""Some of the files of a zip archive or a folder, up to a size."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from roomprint.core.errors import RoomprintError

ZIP = b"PK\x03\x04"


def sizes(path: Path) -> dict[str, int]:
    """Of each file in a zip archive, unpacked. Any other file holds none."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {entry.filename: entry.file_size for entry in archive.infolist()}
    except zipfile.BadZipFile:
        return {}


def members(name: str, path: Path, wanted: Callable[[str], bool], most: int, cure: str) -> dict[str, bytes]:
    """The content of each wanted file, by its name. `cure` is for over `most` bytes in all."""
    too_large = RoomprintError(f"{name} unpacks to over {most >> 20:,} MB. {cure}")
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if wanted(file.name)]
        if sum(file.stat().st_size for file in files) > most:
            raise too_large
        return {file.name: file.read_bytes() for file in files}
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if wanted(entry.filename)]
            if sum(entry.file_size for entry in entries) > most:
                raise too_large
            return {entry.filename: _unpacked(name, archive, entry) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise RoomprintError(f"{name} is a damaged or cut-off zip archive. Get it again.") from error


def _unpacked(name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """An archive may understate a size, and only deflation can be stopped there."""
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise RoomprintError(
            f"{name} needs a password, or is packed in an unusual way. Unpack it, and give the folder."
        )
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)
