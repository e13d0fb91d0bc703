"""A list of devices to enrol, as people write it or a spreadsheet saves it."""

import logging
import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.names import MAX_NAME, emitter_id
from roomprint.formats.names import plain
from roomprint.server.sources.espresense import public_id
from roomprint.store.names import device_identity
from roomprint.store.tracks.enrolment import Wanted
from roomprint.store.values import Name

log = logging.getLogger(__name__)

_ENTRY: TypeAdapter[tuple[str, dict[str, str]]] = TypeAdapter(tuple[Name, dict[str, Name]])
_BARE_IRK = re.compile(r"(irk:)?([0-9a-f]{32}|[a-z0-9+/]{22}==)", re.I)
_NAMED_BY_IRK = re.compile(r"irk(?::|[_-]?(?=[0-9a-f]{32}$))(.+)", re.I)
_DEVICE_HEADS = ("device", "deviceid", "id", "tagid", "mac", "macaddress", "address", "tag", "name")
_TITLE_HEADS = ("title", "name", "label", "alias", "description")
_MORE_HEADS = {"group": ("group", "category"), "irk": ("irk",)}

Rows = dict[int, list[str]]  # cells by line number


def read_enrolment(text: str) -> Wanted:
    """A line is a device and perhaps its title, unless a header names the columns. An empty cell changes nothing."""
    rows = _rows(text)
    header, device_column, title_column = _header(rows)
    if header > min(rows, default=0):
        log.info("Took line %d as the header, and skipped what is above it.", header)
    heads = list(map(plain, rows.get(header, ())))
    columns = {"title": title_column} | {
        field: next((heads.index(head) for head in names if head in heads), None)
        for field, names in _MORE_HEADS.items()
    }
    wanted: Wanted = {}
    seen: dict[str, tuple[int, dict[str, Any]]] = {}
    for number, row in rows.items():
        if number <= header:
            continue
        if any(row[max(len(rows.get(header, ())), 2) :]):
            raise RoomprintError(
                f"Line {number} has too many cells. Put quotes around a title that holds a comma, "
                "or name all the columns in a header, as in: device,title,notes"
            )
        cells = dict[int | None, str](enumerate(row))
        try:
            given = {field: cells[column] for field, column in columns.items() if cells.get(column)}
            device, fields = described(*_ENTRY.validate_python((cells.get(device_column, ""), given)))
        except RoomprintError as error:
            raise RoomprintError(f"Line {number}: {error}") from error
        except ValidationError as error:
            raise RoomprintError(
                f"Line {number} needs a device. It and its title may have up to {MAX_NAME} printable characters."
            ) from error
        first, earlier = seen.setdefault(device_identity(device), (number, fields))
        if any(earlier.get(field, value) != value for field, value in fields.items()):
            raise RoomprintError(f"Lines {first} and {number} say different things of one device. Correct or drop one.")
        wanted[device] = wanted.get(device, {}) | fields | {"enrolled": True}
    if not wanted:
        raise RoomprintError("The file lists no devices. Put one on each line, as in: watch, My watch")
    return wanted


def described(device: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The device's name, which holds no IRK, and its fields, with the IRK as bytes. A name may be `irk:KEY`."""
    if _BARE_IRK.fullmatch(fields.get("title") or ""):
        raise RoomprintError("That title looks like an IRK, which must not be shown. Give it in a column `irk`.")
    if named := _NAMED_BY_IRK.fullmatch(device):
        fields = {"irk": named[1]} | fields
        device = f"irk:{_irk(named[1]).hex()}"
    if text := fields.get("irk"):
        tag = public_id(f"irk:{(irk := _irk(text)).hex()}")  # as receivers that resolve it themselves call it
        fields = {"enrolled": True} | fields | {"irk": irk} | ({} if named else {"tag": tag})
    return tag_name(device), fields


def _irk(text: str) -> bytes:
    digits = re.sub(r"^irk[:_-]?|[\s:-]", "", text, flags=re.I)
    with suppress(ValueError):
        if len(irk := bytes.fromhex(digits) if len(digits) == 32 else b64decode(digits, validate=True)) == 16:
            return irk
    raise RoomprintError("An IRK is 32 hexadecimal digits, or 24 characters of base64. Copy it again, whole.")


def tag_name(device: str) -> str:
    """As receivers' readings name it: one spelling of FIND3's `wifi-MAC`, and never an IRK, which is secret."""
    kind, _, address = device.partition("-")
    return f"{kind}-{emitter_id(address)}".lower() if kind.lower() in ("wifi", "bluetooth") else public_id(device)


def _rows(text: str) -> Rows:
    """Without blank lines and comments. The separator is the one that most lines have first."""
    from roomprint.formats.rows import BadRow, text_rows  # Polars is slow to import

    lines = ["" if line.lstrip().startswith(("#", "```")) else line for line in text.splitlines()]
    firsts = re.findall("^[^,;\t\n]*([,;\t])", "\n".join(lines), re.M)
    try:
        rows = text_rows("\n".join(lines), max(",;\t", key=firsts.count), strict=True)
    except BadRow as error:
        raise RoomprintError(f"Line {error.index + 1} cannot be read. {error.cause}") from error
    for number, row in enumerate(rows, 1):
        if "\n" in "".join(row):
            raise RoomprintError(f"Line {number} has a quote that it does not close. Keep a device on one line.")
    return {number: cells for number, row in enumerate(rows, 1) if any(cells := [cell.strip() for cell in row])}


def _header(rows: Rows) -> tuple[int, int, int | None]:
    """The header's line, or 0, and the columns of the device and its title."""
    for place, (number, row) in enumerate(rows.items()):
        heads = list(map(plain, row))
        device = next((heads.index(head) for head in _DEVICE_HEADS if head in heads), None)
        title = next((heads.index(head) for head in _TITLE_HEADS if head in heads and heads[device or 0] != head), None)
        # One such word alone could be a device's title.
        more = any(head in heads for names in _MORE_HEADS.values() for head in names)
        if device is not None and (title is not None or more or sum(map(bool, row)) == 1 or place == device == 0):
            second_is_more = any(head in names for head in heads[1:2] for names in _MORE_HEADS.values())
            return number, device, 1 if title is None and device == 0 and not second_is_more else title
    return 0, 0, 1
