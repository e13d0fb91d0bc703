"""Evaluating the same methods on many data sets."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomprint.core.errors import RoomprintError
from roomprint.reports import cases, provenance
from roomprint.reports import predictions as outside
from roomprint.reports.answering import contenders
from roomprint.reports.comparison import Bench
from roomprint.reports.evaluation import evaluate
from roomprint.reports.protocol import checked_modes
from roomprint.reports.results import run_label

log = logging.getLogger(__name__)


def bench(
    sets: str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any],
    *,
    methods: str | Sequence[Any] | Mapping[str, Any] = ("auto",),
    options: Mapping[str, Any] | None = None,
    predictions: Mapping[str, Any] | None = None,
    modes: str | Sequence[str] = (),
    split: str = "auto",
    layout: Any = None,
    cache: Path | None = None,
    reading: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Bench:
    """Evaluate on each data set, with `evaluate`'s arguments. By default each scan is located alone.

    A set is a folder, a file or the name of a published one. A mapping names them, and may also hold a survey in
    memory, `(survey, test)` or `(survey, test, layout)`. Each of the `predictions` is a mapping from a set's name to
    its table, or a folder with a file for each set. What does not suit a set leaves an empty cell.
    `split` and `layout` are for the sets that have no test scans or layout of their own.
    """
    named = cases.named(sets)
    modes = checked_modes(modes) or ["alone"]
    chosen = contenders(methods, options or {})
    brought = {
        label: tables_by_set(label, source, list(named)) for label, source in outside.by_label(predictions).items()
    }
    if not chosen and not brought:
        raise RoomprintError("There is nothing to evaluate. Name a method, or give predictions.")
    reading = reading or {}

    evaluations = {}
    for name, source in named.items():
        tables = {label: by_set[name] for label, by_set in brought.items() if name in by_set}
        if not chosen and not tables:
            log.warning("Left out %s, for which there are no predictions.", name)
            continue
        log.info("Evaluating %s.", name)
        try:
            case = cases.load(source, cache, **reading)
            evaluation = evaluate(
                case.survey,
                case.test,
                layout=case.layout or layout,
                methods=methods,
                options=options,
                predictions={label: outside.read(label, table, **reading) for label, table in tables.items()},
                modes=modes,
                split=split if case.test is None else "auto",
                skip_unsuited=True,
                **arguments,
            )
        except RoomprintError as error:
            raise RoomprintError(f"{name}: {error}") from error
        lacking = {label: "It has no predictions for this set." for label in brought if label not in tables}
        evaluations[name] = replace(
            evaluation,
            skipped={**evaluation.skipped, **lacking},
            inputs=provenance.inputs({"layout": layout} | case.files | {"predictions": list(tables.values())}),
            reading=reading,
        )

    labels = [run_label(method, mode) for method in chosen for mode in modes]
    result = Bench(evaluations, (*labels, *brought))
    if not result.results():
        raise RoomprintError(" ".join(["Nothing could be scored.", *result.omissions()]))
    return result


def tables_by_set(label: str, source: Any, names: Sequence[str]) -> dict[str, Any]:
    """One column's predictions for each of the named sets that it has any for."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and not Path(source).exists():
        raise RoomprintError(f"The predictions {source} are no file or folder.")
    if isinstance(source, Mapping):
        tables = {name: source[name] for name in names if name in source}
    elif is_path and Path(source).is_dir():
        tables = {name: file for name in names if (file := _file_for(name, Path(source)))}
    elif len(names) == 1:
        tables = {names[0]: source}
    else:
        raise RoomprintError(
            f"The predictions {label} are one table, but there are {len(names)} data sets. "
            f"Give a folder with a file for each, such as {_stem(names[0])}.csv, or in Python a mapping by set."
        )
    if not tables:
        raise RoomprintError(f"The predictions {label} are for none of the sets. Name them after {', '.join(names)}.")
    return tables


def _file_for(name: str, folder: Path) -> Path | None:
    """`site.csv` or `site.parquet`, for the set `site` or `site.mat`, in any letter case."""
    stem = folder / _stem(name)
    files = sorted(file for file in stem.parent.glob("*") if _stem(file.name).lower() == stem.name.lower())
    if len(files) > 1:
        raise RoomprintError(f"{folder} has both {files[0].name} and {files[1].name} for {name}. Keep one.")
    return files[0] if files else None


def _stem(name: str) -> str:
    """Without a file's ending, such as .csv.gz. The .2 of site-1.2 is none."""
    return re.sub(r"\.[a-z][a-z0-9]*(\.gz)?$", "", name, flags=re.IGNORECASE)
