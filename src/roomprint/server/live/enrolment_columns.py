"""Which line of an enrolment list is its header, and what each column holds.

Addresses count for more than words: the column that holds them is the devices', whatever its head is called.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import dropwhile

from roomprint.core.errors import RoomprintError
from roomprint.formats.names import plain

Rows = dict[int, list[str]]  # cells by line number

UUID = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"

# Mistyped ones too, so that their line is refused and not taken for a header.
_ADDRESS = re.compile(
    rf"(wifi-|bluetooth-)?(\w\w?([:-]\w\w?){{3,15}}|\d{{12}}|(?=\d*[a-f])[0-9a-f]{{10,13}}|[0-9a-f]{{4}}(\.[0-9a-f]{{4}}){{2}})"
    rf"|(ibeacon|eddy|irk):.+|{UUID}.+",
    re.I,
)
_ALIAS = re.compile(r"[a-z0-9_.-]+(:.+)?")  # as ESPresense writes ids
_DEVICE_HEADS = (
    "device",
    "deviceid",
    "id",
    "tagid",
    "beaconid",
    "mac",
    "macaddress",
    "address",
    "tag",
    "beacon",
    "name",
)
_TITLE_HEADS = ("title", "name", "label", "alias", "description", "equipment", "asset", "item")
_OTHER_HEADS = {"group": ("group", "category"), "irk": ("irk",)}
_IBEACON_HEADS = (("uuid", "ibeaconuuid", "proximityuuid"), ("major", "ibeaconmajor"), ("minor", "ibeaconminor"))


@dataclass(frozen=True)
class Columns:
    header: int  # its line, or 0; what is above it is skipped
    width: int
    device: tuple[int, ...]  # one, or an iBeacon's UUID, major and minor
    fields: dict[str, int]


def find_columns(rows: Rows) -> Columns:
    header = _worded_header(rows) or _header_above_addresses(rows)
    heads = [plain(cell) for cell in rows.get(header, ())]
    body = [row for number, row in rows.items() if number > header]
    fields = {field: column for field, names in _OTHER_HEADS.items() if (column := _named(heads, names)) is not None}
    device = _device_columns(heads, body, fields.get("irk"))
    width = max(len(heads), len(device) + 1)
    free = [column for column in range(width) if column not in (*device, *fields.values())]
    titles = [column for name in _TITLE_HEADS for column in free if _cell(heads, column) == name]
    if not titles and (len(free) == 1 or (device == (0,) and 1 in free)):
        titles = free
    return Columns(header, width, device, fields | ({"title": titles[0]} if titles else {}))


def _worded_header(rows: Rows) -> int:
    """The first line whose words name columns. None follows an address."""
    for place, (number, row) in enumerate(rows.items()):
        if any(map(_ADDRESS.fullmatch, row)):
            break
        heads = [plain(cell) for cell in row]
        if _ibeacon_columns(heads):
            return number
        if (device := _named(heads, _DEVICE_HEADS)) is None:
            continue
        # One such word alone could be a device's title.
        others = {*_TITLE_HEADS, *(name for names in _OTHER_HEADS.values() for name in names)} - {heads[device]}
        if others.intersection(heads) or sum(map(bool, row)) == 1 or place == device == 0:
            return number
    return 0


def _header_above_addresses(rows: Rows) -> int:
    """The last line above a column of nothing but addresses, unless it looks like a device itself."""
    below_titles = dropwhile(lambda row: not any(row[1:]) and not _ADDRESS.fullmatch(row[0]), rows.values())
    column = _address_column(list(below_titles), None)
    if column is None:
        return 0
    others = [number for number, row in rows.items() if not _ADDRESS.fullmatch(_cell(row, column))]
    above = [number for number, other in zip(rows, others, strict=False) if number == other]
    if not above:
        return 0
    is_alias = _ALIAS.fullmatch(_cell(rows[above[-1]], column))
    if column == 0 and (is_alias or above != others):
        return 0
    if column > 0 and not is_alias and _cell(rows[above[-1]], column):
        return above[-1]
    raise RoomprintError(
        f"Line {above[-1]} could be a device or a heading. Put this line above it, or in place of a heading: "
        f"{'title,device' if column else 'device,title'}"
    )


def _device_columns(heads: list[str], body: list[list[str]], irk: int | None) -> tuple[int, ...]:
    named = _named(heads, _DEVICE_HEADS)
    if named is not None and _holds_addresses(body, named):
        return (named,)
    ibeacon = _ibeacon_columns(heads) if heads else _unheaded_ibeacon_columns(body)
    column = _address_column([_without(row, ibeacon) for row in body], irk)
    if column is None:
        return ibeacon or (named or 0,)
    if named is not None and heads[named] == "device" and _cell(heads, column) not in _DEVICE_HEADS:
        return (named,)
    return (column,)


def _address_column(body: list[list[str]], irk: int | None) -> int | None:
    columns = [column for column in range(max(map(len, body), default=0)) if column != irk]
    return next((column for column in columns if _holds_addresses(body, column)), None)


def _holds_addresses(body: list[list[str]], column: int) -> bool:
    """On at least half of its lines."""
    return 0 < len(body) <= 2 * sum(bool(_ADDRESS.fullmatch(_cell(row, column))) for row in body)


def _ibeacon_columns(heads: list[str]) -> tuple[int, ...]:
    columns = tuple(column for names in _IBEACON_HEADS if (column := _named(heads, names)) is not None)
    return columns if len(columns) == len(_IBEACON_HEADS) else ()


def _unheaded_ibeacon_columns(body: list[list[str]]) -> tuple[int, ...]:
    for row in body[:1]:
        for first in range(len(row)):
            if re.fullmatch(rf"{UUID} \d+ \d+", " ".join(row[first : first + 3]), re.I):
                return first, first + 1, first + 2
    return ()


def _named(heads: list[str], names: Iterable[str]) -> int | None:
    return next((heads.index(name) for name in names if name in heads), None)


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _without(row: list[str], columns: tuple[int, ...]) -> list[str]:
    return ["" if column in columns else cell for column, cell in enumerate(row)]
