"""The disk that a SQLite database is on, and a reserve of space on it.

Even to delete, SQLite must first write its log. So a file is kept that can be given up when the disk is full.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

RESERVE_FILE = "reserve"

# In bytes, and on a small disk as a share of it.
_LOW = 1_000_000_000, 1 / 5  # with less free, old raw scans give way
_FULL = 8_000_000, 1 / 32  # with less free, no raw scan is stored, so that all else still can be
_RESERVE = 16_000_000, 1 / 8
_AMPLE = 5_000_000_000  # free bytes, with which no reserve is laid
_SPARED = 250_000  # by the reserve, for what must be written meanwhile


class Disk:
    def __init__(self, database: Path) -> None:
        self._database, self._reserve = database, database.with_name(RESERVE_FILE)
        self.total = shutil.disk_usage(database.parent).total
        self.low, self._full, self._wanted = (
            int(min(size, share * self.total)) for size, share in (_LOW, _FULL, _RESERVE)
        )

    def free(self) -> int:
        return shutil.disk_usage(self._database.parent).free

    def spare(self) -> int:
        """What would be free with the whole reserve laid."""
        return self.free() - (self._wanted - _size(self._reserve))

    def is_full(self) -> bool:
        return self.spare() < self._full

    def occupied(self) -> int:
        """By the database and its log."""
        return _size(self._database) + _size(self._database.with_name(f"{self._database.name}-wal"))

    def is_tight(self) -> bool:
        """Whether a transaction may find too little space for its log."""
        return self.free() < self._wanted

    def release_reserve(self) -> bool:
        """If it is needed, and there is one. Only half goes, since whatever filled the disk may take that too."""
        size = _size(self._reserve)
        if size == 0 or not self.is_tight():
            return False
        os.truncate(self._reserve, size // 2)
        return True

    def lay_reserve(self) -> None:
        """As much of it as there is space for."""
        free = self.free()
        lacking = min(self._wanted - _size(self._reserve), free - _SPARED)
        if lacking > 0 and free < _AMPLE:
            with suppress(OSError):  # the space went to somebody else
                self._reserve.touch(0o600)
                with self._reserve.open("ab") as file:
                    file.write(os.urandom(lacking))  # which no file system can compress


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except FileNotFoundError:
        return 0
