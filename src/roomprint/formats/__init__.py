"""Reading and writing scans, detections, inertial samples, fixes and layouts.

`sources` opens anything as a `Table`: files of rows by itself, JSON through `nested`, and what tools and apps write
through `logs`. `scans`, `detections`, `inertial` and `fixes` each make their kind of data from a table.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roomprint.formats.detections import read_detections
    from roomprint.formats.fixes import read_fixes
    from roomprint.formats.inertial import read_inertial
    from roomprint.formats.plans.layouts import read_layout, write_layout
    from roomprint.formats.reading import read, read_chunks
    from roomprint.formats.writing import spreadsheet_parts, table_bytes, write_fixes, write_scans, write_table

__all__ = [
    "read",
    "read_chunks",
    "read_detections",
    "read_fixes",
    "read_inertial",
    "read_layout",
    "spreadsheet_parts",
    "table_bytes",
    "write_fixes",
    "write_layout",
    "write_scans",
    "write_table",
]

# Imported on first use, so that the scan tools' parsers load without Polars.
_HOMES = {
    "detections": ("read_detections",),
    "fixes": ("read_fixes",),
    "inertial": ("read_inertial",),
    "plans.layouts": ("read_layout", "write_layout"),
    "reading": ("read", "read_chunks"),
    "writing": ("spreadsheet_parts", "table_bytes", "write_fixes", "write_scans", "write_table"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
