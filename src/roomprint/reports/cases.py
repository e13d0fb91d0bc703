"""What a bench is run on: a folder, a survey, or a published data set with its usual split."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roomprint import formats
from roomprint.core.errors import RoomprintError
from roomprint.core.scans import Scans
from roomprint.formats.datasets import download
from roomprint.formats.published import matlab_pair

ROLES = ("survey", "test", "layout")


class Case(NamedTuple):
    survey: Scans
    test: Scans | None
    layout: Any  # as `evaluate` takes it
    files: dict[str, Any]  # by role


class Split(NamedTuple):
    dataset: str
    survey: str  # a pattern for its files
    test: str
    ignore: str | None = None
    divide: Callable[[Scans], tuple[Scans, Scans]] | None = None  # where both are in one file


def _library_ble(scans: Scans) -> tuple[Scans, Scans]:
    """As in the authors' example: campaign 2 against campaign 3 without its outermost points."""
    number = scans.session.astype(int)  # phone, power, campaign and point
    campaign = number // 1000 % 10
    outer = np.isin(number % 1000, (1, 17, 18, 34, 35, 51, 52, 68))
    scans = scans.with_columns(device=number // 100_000, session=None)
    return scans.take(campaign == 2), scans.take((campaign == 3) & ~outer)


SPLITS = {
    "ujiindoorloc": Split("ujiindoorloc", "trainingData.csv*", "validationData.csv*", "SPACEID"),
    "tampere": Split("tampere", "Training_rss_*", "Test_rss_*"),
    "uji-library": Split("uji-library", "01/trn01rss.csv*", "01/tst0[1-5]rss.csv*"),
    "uji-library-later": Split("uji-library", "02/trn01rss.csv*", "25/tst0[1-5]rss.csv*"),
    "uji-ble": Split("uji-ble", "lib_rss.csv", "lib_rss.csv", divide=_library_ble),
    "sod-cetc": Split("sod", "Training_CETC331.csv", "Testing_CETC331.csv", "BuildingID"),
    "sod-hcxy": Split("sod", "Training_HCXY_AP_30.csv", "Testing_HCXY_AP.csv", "BuildingID"),
}


def _weak_phone(test: Scans) -> Scans:
    readings = test.readings._replace(value=np.round(0.85 * test.readings.value - 18))
    return replace(test, readings=readings.keep(readings.value >= -92)).with_columns(device="weak phone")


def _dead_emitters(test: Scans) -> Scans:
    alive = np.random.default_rng(0).permutation(len(test.emitters)) >= 0.3 * len(test.emitters)
    return replace(test, readings=test.readings.keep(alive[test.readings.emitter]))


CHANGES = {"+weak-phone": _weak_phone, "+dead-emitters": _dead_emitters}  # simulated, of the test scans


def named(sets: Any) -> dict[str, Any]:
    """Each set under the name of its row. All are checked, so that a slip in the last costs no work on the others."""
    if _is_name(sets):
        sets = [sets]
    if isinstance(sets, Mapping):
        found = {str(name): source for name, source in sets.items()}
    else:
        in_memory = isinstance(sets, Scans) or hasattr(sets, "columns")
        sources = [sets] if in_memory else list(sets)
        if not all(map(_is_name, sources)):
            raise RoomprintError('Scans in memory need a name. Give {"name": survey} or {"name": (survey, test)}.')
        found = _by_short_name(list(map(str, sources)))
    if not found:
        raise RoomprintError("There is nothing to run on. Name a folder, a survey or a data set.")
    for source in filter(_is_name, found.values()):
        original = _unchanged(str(source))
        if original not in SPLITS and not Path(original).exists():
            raise RoomprintError(f"{source} is no file or folder, nor one of the data sets {', '.join(SPLITS)}.")
    return found


def _is_name(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _by_short_name(paths: Sequence[str]) -> dict[str, str]:
    """Each is named by as few of its last parts as tell it from the others."""
    by_parts = {Path(os.path.abspath(path)).parts: path for path in paths}  # noqa: PTH100 (links keep their names)
    found = {}
    for parts, path in by_parts.items():
        others = by_parts.keys() - {parts}
        depth = 1
        while any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        found["/".join(parts[-depth:])] = path
    return found


def load(source: Any, cache: Path | None = None, **reading: Any) -> Case:
    """The scans of a set, as `bench` takes it: by name or path, or as `survey` or `(survey, test[, layout])`."""
    if _is_name(source):
        return _by_name(str(source), cache, reading)
    # A list of dicts is one table of scans.
    has_parts = isinstance(source, tuple | list) and not any(isinstance(part, Mapping) for part in source)
    parts = source if has_parts else [source]
    if not 1 <= len(parts) <= len(ROLES):
        raise RoomprintError("A data set is a survey, (survey, test) or (survey, test, layout).")
    return _read(dict(zip(ROLES, parts, strict=False)), reading)


def _by_name(name: str, cache: Path | None, reading: Mapping[str, Any]) -> Case:
    for suffix, change in CHANGES.items():
        if name.endswith(suffix):
            case = _by_name(name.removesuffix(suffix), cache, reading)
            if case.test is None:
                raise RoomprintError(f"{suffix} changes the test scans, and {name} has none. Give a folder with both.")
            return case._replace(test=change(case.test))
    path = Path(name)
    if name in SPLITS and not path.exists():
        return _published(SPLITS[name], cache)
    if path.is_file() and path.suffix.lower() == ".mat":
        return Case(*matlab_pair(path), None, {"survey": path})
    files = files_of(name)
    if "survey" not in files:
        raise RoomprintError("The folder has no survey file. Name its files like survey.csv and test.csv.")
    return _read(files, reading)


def _read(sources: dict[str, Any], reading: Mapping[str, Any]) -> Case:
    survey = formats.read(sources["survey"], **reading)
    test = None if sources.get("test") is None else formats.read(sources["test"], **reading)
    return Case(survey, test, sources.get("layout"), sources)


def files_of(name: str) -> dict[str, Path]:
    """Of a folder or a survey, by role."""
    path = Path(_unchanged(name))
    if not path.is_dir():
        return {"survey": path}
    files = {}
    for role in ROLES:
        found = sorted(path.glob(f"{role}.*"))
        if len(found) > 1:
            raise RoomprintError(f"{path} has both {found[0].name} and {found[1].name}. Keep one.")
        if found:
            files[role] = found[0]
    return files


def _unchanged(name: str) -> str:
    return re.sub(f"({'|'.join(map(re.escape, CHANGES))})+$", "", name)


def _published(split: Split, cache: Path | None) -> Case:
    folder = download(split.dataset, cache)
    files = {"survey": sorted(folder.glob(split.survey)), "test": sorted(folder.glob(split.test))}
    if not all(files.values()):
        raise RoomprintError(f"{folder} lacks {split.survey} or {split.test}. Remove it, to download it again.")
    survey, test = (formats.read(paths, ignore=split.ignore) for paths in files.values())
    if split.divide:
        survey, test = split.divide(survey)
    return Case(survey, test, None, files)
