"""A list of devices to enrol, as people write it or a spreadsheet saves it."""

import logging
import re
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from roomprint.core.errors import RoomprintError
from roomprint.core.names import MAX_NAME, emitter_id, mac_address
from roomprint.server.live.enrolment_columns import UUID, Columns, Rows, find_columns
from roomprint.server.sources.espresense import public_id
from roomprint.server.sources.gateways import ibeacon
from roomprint.store.names import Spellings, device_identity
from roomprint.store.tracks.devices import MAX_DEVICES, Device
from roomprint.store.tracks.enrolment import Wanted
from roomprint.store.values import Name

log = logging.getLogger(__name__)

MAX_CHARACTERS = 4_000_000
MAX_LINES = MAX_DEVICES + 100  # that are not empty
MAX_COLUMNS = 100

_SEPARATORS = ",;\t"
_ENTRY: TypeAdapter[tuple[str, dict[str, str]]] = TypeAdapter(tuple[Name, dict[str, Name]])
_BARE_IRK = re.compile(r"(irk:)?([0-9a-f]{32}|[a-z0-9+/]{22}==)", re.I)
_NAMED_BY_IRK = re.compile(r"irk(?::|[_-]?(?=[0-9a-f]{32}$))(.+)", re.I)
_IBEACON = re.compile(rf"(?:ibeacon:)?({UUID})[_:-](\d{{1,5}})[_:-](\d{{1,5}})", re.I)
_LIKE_A_MAC = re.compile(
    r"(?:wifi-|bluetooth-)?(\w\w?(:\w\w?){3,15}|\w\w(-\w\w){3,15}|(?=\d*[a-f])[0-9a-f]{10,13})", re.I
)
_EUI_64 = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){7}", re.I)
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.I)


@dataclass(frozen=True)
class Line:
    number: int
    device: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What a line would make of its device."""

    line: int
    name: str
    title: str | None
    group: str | None
    irk: Annotated[bool, Field(description="Whether the line gives one")]
    change: Literal["new", "changed", "unchanged"]


def read_enrolment(text: str) -> Wanted:
    return {line.device: line.fields for line in read_lines(text)}


def read_lines(text: str) -> list[Line]:
    """One for each device. A line is a device and perhaps its title, unless a header names the columns."""
    rows = _rows(text)
    columns = find_columns(rows)
    if columns.header > min(rows, default=0):
        log.info("Took line %d as the header, and skipped what is above it.", columns.header)
    lines: dict[str, Line] = {}
    for line in (_line(number, row, columns) for number, row in rows.items() if number > columns.header):
        first = lines.setdefault(device_identity(line.device), line)
        if any(first.fields.get(field, value) != value for field, value in line.fields.items() if field != "tag"):
            raise RoomprintError(
                f"Lines {first.number} and {line.number} say different things of one device. Correct or drop one."
            )
        first.fields.update(line.fields)
    if not lines:
        raise RoomprintError("The file lists no devices. Put one on each line, as in: watch, My watch")
    return list(lines.values())


def preview(lines: Iterable[Line], devices: Iterable[Device]) -> list[Outcome]:
    known = {device.name: device for device in devices}
    names = Spellings(known, device_identity)
    groups = Spellings(device.group for device in known.values() if device.group)
    outcomes = []
    for line in lines:
        name, fields = names.of(line.device), line.fields
        old = known.get(name) or Device(name)
        title = fields.get("title", old.title)
        group = groups.adopt(fields["group"]) if "group" in fields else old.group
        same = old.enrolled and (title, group) == (old.title, old.group) and "irk" not in fields
        change: Any = "new" if name not in known else "unchanged" if same else "changed"
        outcomes.append(Outcome(line.number, name, title, group, "irk" in fields, change))
    return outcomes


def check_id(device: str) -> None:
    """Refuse a secret, and an address that no receiver could ever hear."""
    if _BARE_IRK.fullmatch(device) and not _NAMED_BY_IRK.fullmatch(device):
        raise RoomprintError(
            "That device looks like an IRK, which must not be shown. Put irk: before it. "
            "For an iBeacon, give its major and minor too."
        )
    if _ROUNDED.fullmatch(device):
        raise RoomprintError(
            f"A spreadsheet has rounded an address to {device}. Format its column as text, and retype it."
        )
    if (like := _LIKE_A_MAC.fullmatch(device)) and not (mac_address(like[1]) or _EUI_64.fullmatch(device)):
        raise RoomprintError("That is not a whole MAC address. It needs six pairs of 0-9 and A-F: C0:00:00:00:00:01")


def described(device: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The device's name, which holds no IRK, and its fields, with the IRK as bytes. A name may be `irk:KEY`."""
    for field in ("title", "group"):
        if _BARE_IRK.fullmatch(fields.get(field) or ""):
            raise RoomprintError(f"That {field} looks like an IRK, which must not be shown. Give it in a column `irk`.")
    if beacon := _IBEACON.fullmatch(device):
        heard_as = ibeacon(beacon[1], int(beacon[2]), int(beacon[3]))
        if device_identity(heard_as) != device_identity(device):
            fields = {"tag": device} | fields  # for receivers that do spell it that way
        device = heard_as
    if named := _NAMED_BY_IRK.fullmatch(device):
        fields = {"irk": named[1]} | fields
        device = f"irk:{_irk(named[1]).hex()}"
    if text := fields.get("irk"):
        tag = public_id(f"irk:{(irk := _irk(text)).hex()}")  # as receivers that resolve it themselves call it
        fields = {"enrolled": True} | fields | {"irk": irk} | ({} if named else {"tag": tag})
    return tag_name(device), fields


def tag_name(device: str) -> str:
    """As receivers' readings name it: one spelling of FIND3's `wifi-MAC`, and never an IRK, which is secret."""
    kind, _, address = device.partition("-")
    return f"{kind}-{emitter_id(address)}".lower() if kind.lower() in ("wifi", "bluetooth") else public_id(device)


def _irk(text: str) -> bytes:
    digits = re.sub(r"^irk[:_-]?|[\s:-]", "", text, flags=re.I)
    with suppress(ValueError):
        if len(irk := bytes.fromhex(digits) if len(digits) == 32 else b64decode(digits, validate=True)) == 16:
            return irk
    raise RoomprintError("An IRK is 32 hexadecimal digits, or 24 characters of base64. Copy it again, whole.")


def _line(number: int, row: list[str], columns: Columns) -> Line:
    """An empty cell changes nothing."""
    if any(row[columns.width :]):
        raise RoomprintError(
            f"Line {number} has too many cells. Put quotes around a title that holds a comma, "
            "or name all the columns in a header, as in: device,title,notes"
        )
    cells = dict(enumerate(row))
    device = "_".join(cells.get(column, "") for column in columns.device)
    if len(columns.device) > 1 and not _IBEACON.fullmatch(device):
        raise RoomprintError(f"Line {number} needs an iBeacon's UUID, and its major and minor as whole numbers.")
    given = {field: cells[column] for field, column in columns.fields.items() if cells.get(column)}
    try:
        device, given = _ENTRY.validate_python((device, given))
        check_id(device)
        return Line(number, *described(device, given | {"enrolled": True}))
    except RoomprintError as error:
        raise RoomprintError(f"Line {number}: {error}") from error
    except ValidationError as error:
        raise RoomprintError(
            f"Line {number} needs a device. It and its title may have up to {MAX_NAME} printable characters."
        ) from error


def _rows(text: str) -> Rows:
    """The separator is the one that most lines have first."""
    from roomprint.formats.rows import BadRow, text_rows  # Polars is slow to import

    lines = _lines(text)
    if not lines:
        return {}
    numbers, joined = list(lines), "\n".join(lines.values())
    firsts = re.findall(f"^[^{_SEPARATORS}\n]*([{_SEPARATORS}])", joined, re.M)
    try:
        rows = text_rows(joined, max(_SEPARATORS, key=firsts.count), strict=True)
    except BadRow as error:
        raise RoomprintError(f"Line {numbers[error.index]} cannot be read. {error.cause}") from error
    for number, row in zip(numbers, rows, strict=False):
        if "\n" in "".join(row):
            raise RoomprintError(f"Line {number} has a quote that it does not close. Keep a device on one line.")
    stripped = ([cell.strip() for cell in row] for row in rows)
    return {number: row for number, row in zip(numbers, stripped, strict=False) if any(row)}


def _lines(text: str) -> dict[int, str]:
    """By number, without comments, empty lines and the empty cells that end a line."""
    if len(text) > MAX_CHARACTERS:
        raise RoomprintError(
            f"The list is larger than {MAX_CHARACTERS / 1e6:g} MB. Leave out the columns it does not need."
        )
    lines: dict[int, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        line = line.rstrip(f"{_SEPARATORS} ")
        if not line or line.lstrip().startswith(("#", "```")):
            continue
        if sum(map(line.count, _SEPARATORS)) >= MAX_COLUMNS:
            raise RoomprintError(f"Line {number} has over {MAX_COLUMNS} columns. Leave out those that are not needed.")
        if len(lines) == MAX_LINES:
            raise RoomprintError(f"The list is too long. A site has at most {MAX_DEVICES:,} devices.")
        lines[number] = line
    return lines
