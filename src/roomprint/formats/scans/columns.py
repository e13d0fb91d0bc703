"""Which column of a table holds what."""

from fnmatch import fnmatchcase
from functools import cached_property
from itertools import filterfalse

import polars as pl

from roomprint.core.scans import DEGREES
from roomprint.formats.cells import Cells, distinct, tidy
from roomprint.formats.names import SYNONYMS, emitter_of, is_mac, meanings, names_emitter, plain
from roomprint.formats.options import Options, advice
from roomprint.formats.scans.wide import look_like_dbm
from roomprint.formats.table import Table, listed

KIND_NAMES = dict.fromkeys(("wifi", "wlan"), "wifi") | dict.fromkeys(("bluetooth", "ble", "bt"), "bluetooth")
RECEIVERS = ("receiver", "gateway", "anchor", "node")
CELLULAR = ("cell", "cellular", "gsm", "cdma", "umts", "wcdma", "lte", "nr", "nr5g", "5g")


class Columns:
    def __init__(self, table: Table, options: Options) -> None:
        self._table, self._options = table, options
        ignored = [title for pattern in options.ignore for title in self._matching(pattern)]
        self.emitters = [title for name in options.emitters for title in self._matching(name) or [self._title(name)]]
        self.titles = {meaning: self._title(name) for meaning, name in options.columns.items()}
        taken = {*ignored, *self.emitters, *self.titles.values()}
        self._free = [title for title in table.titles if title not in taken]
        self.titles |= meanings(self._free, taken=self.titles)
        self._find_projected_coordinates()
        self._find_last_resorts()
        if "range" in self.titles and "range" not in options.columns and self._holds_text(self.titles["range"]):
            del self.titles["range"]
        if guessed := [f"{title!r} as {meaning}" for meaning, title in self.titles.items() if plain(title) != meaning]:
            table.say(f"Took {', '.join(guessed)}.")
        has_emitters, has_levels = "emitter" in self.titles, "rssi" in self.titles or "range" in self.titles
        if has_emitters and has_levels:
            self._check_receivers()
        else:
            self._check_addresses()
        if has_emitters != has_levels:
            given, missing = ("emitter", "rssi") if has_emitters else ("rssi", "emitter")
            alike = [title for title in self._free if plain(title) in SYNONYMS[given]]
            wide = f", or, if each emitter has a column, give {' '.join(advice('ignore', title) for title in alike)}"
            raise table.error(
                f"The column {missing!r} is missing; the columns are {listed(table.titles)}. "
                f"Name it with --read {missing}=COLUMN{'' if given in options.columns else wide}."
            )

    @property
    def others(self) -> list[str]:
        return [title for title in self._free if title not in self.titles.values()]

    def _title(self, name: str) -> str:
        for title in sorted(self._table.titles, key=lambda title: title != name):
            if title.casefold() == name.strip().casefold():
                return title
        raise self._table.error(f"There is no column {name!r}, only {listed(self._table.titles)}.")

    def _matching(self, pattern: str) -> list[str]:
        """A column of that very title, or else those that match as in a shell."""
        titles = self._table.titles
        if any(title.casefold() == pattern.casefold() for title in titles):
            return [self._title(pattern)]
        found = [title for title in titles if fnmatchcase(title.casefold(), pattern.casefold())]
        if not found:
            self._table.say(f"No column matches {pattern!r}.")
        return found

    @cached_property
    def _first(self) -> Cells:
        return Cells(self._table, next(self._table.blocks(), pl.DataFrame()), self._options)

    def _holds_text(self, title: str) -> bool:
        numbers, unreadable = self._first.attempt_numbers(title)
        return unreadable.sum() > numbers.count()

    def _holds_addresses(self, title: str) -> bool:
        sample = tidy(self._first.raw(title).drop_nulls().head(20)).drop_nulls()
        return all(map(is_mac, sample)) and self._holds_text(title)

    def _holds_levels(self, title: str) -> bool:
        return look_like_dbm(self._first.attempt_numbers(title)[0].drop_nulls().to_numpy())

    def _check_addresses(self) -> None:
        """Beside a column of addresses, that of their levels would otherwise pass for one emitter."""
        if any(is_mac(emitter_of(title)) for title in self._table.titles):
            return
        candidates = [self.titles["emitter"]] if "emitter" in self.titles else filterfalse(names_emitter, self.others)
        if (title := next(filter(self._holds_addresses, candidates), None)) is None:
            return
        levels = [self.titles["rssi"]] if "rssi" in self.titles else list(filter(self._holds_levels, self.others))
        if len(levels) > 1:
            cure = (
                f"If they are the devices that were located, give {advice('device', title)}. If they are emitters, "
                f"name their one column of levels with {advice('emitter', title)} --read rssi=COLUMN, "
                "or turn the table so that each emitter has a column."
            )
        else:
            level = advice("rssi", levels[0]) if levels else "--read rssi=COLUMN"
            cure = f"If they are emitters, give {advice('emitter', title)} {level}."
        raise self._table.error(f"The column {title!r} holds MAC addresses. {cure}")

    def _check_receivers(self) -> None:
        """An address that several receivers heard is a tag if they are fixed, and an access point if they move."""
        address = self.titles["emitter"]
        receiver = next((title for title in self.others if plain(title) in RECEIVERS), None)
        if receiver is None or "emitter" in self._options.columns:
            return
        pairs = pl.DataFrame({"address": self._first.raw(address), "receiver": self._first.raw(receiver)}).drop_nulls()
        if pairs.n_unique() > pairs.n_unique("address"):
            tags = "" if "device" in self.titles else f" {advice('device', address)}"
            raise self._table.error(
                f"Either {address!r} or {receiver!r} could be the emitter. If fixed receivers heard tags, give "
                f"{advice('emitter', receiver)}{tags}. If the receivers move, give {advice('device', receiver)}."
            )

    def _find_projected_coordinates(self) -> None:
        """Longitude and latitude are metres if they are too large for degrees, as in UJIIndoorLoc."""
        pair = [self.titles.pop(name) for name in DEGREES if name in self.titles]
        if len(pair) == 2:
            names = ("y", "x") if (self._first.attempt_numbers(pair[0])[0].abs() > 360).any() else DEGREES
            if names[0] not in self.titles:
                self.titles.update(zip(names, pair, strict=True))

    def _find_last_resorts(self) -> None:
        """Titles that mean something only in a table of readings that lacks better ones, such as WiGLE's."""
        others, titles = {plain(title): title for title in reversed(self.others)}, self.titles
        if self._table.names_rooms and "name" in others and not {"room", "x", "latitude"} & titles.keys():
            titles["room"] = others["name"]
        if "emitter" not in titles and "ssid" in others and not any(map(names_emitter, self.others)):
            level = titles.get("rssi") or (titles.get("floor") if plain(titles.get("floor", "")) == "level" else None)
            if level:
                self.titles = titles = {meaning: title for meaning, title in titles.items() if title != level}
                titles |= {"emitter": others["ssid"], "rssi": level}
        if "emitter" not in titles:
            return
        if "rssi" not in titles and "power" in others:
            titles["rssi"] = others["power"]
        if not {"scan", "time", "date"} & titles.keys() and "firstseen" in others:
            titles["time"] = others["firstseen"]
        if "kind" not in titles and "type" in others:
            kinds = set(map(plain, distinct(self._first.raw(others["type"]))[1])) - {""}
            if kinds and kinds <= {*KIND_NAMES, *CELLULAR}:
                titles["kind"] = others["type"]
