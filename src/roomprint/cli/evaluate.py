"""The commands that measure how well methods do: on one survey, and on many."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.models import (
    ClusterOption,
    DetectionsOption,
    InertialOption,
    LayoutOption,
    SetOption,
    parse_settings,
)
from roomprint.cli.outputs import check_output
from roomprint.cli.reading import ReadOption, read_options
from roomprint.core.errors import RoomprintError

app = typer.Typer()
log = logging.getLogger(__name__)

MethodOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Methods to compare, such as auto, forest, knn(k=3) or sklearn.svm:SVC; default auto."
    ),
]
SplitOption = Annotated[
    str, typer.Option(metavar="NAME", help="auto, sessions, days, devices, points, blocks, random or stop-and-go.")
]
FoldsOption = Annotated[int, typer.Option(min=2, max=1000, metavar="N", help="At most this many folds.")]
HeightOption = Annotated[float, typer.Option(metavar="METRES", help="Between floors; 0 for 2D errors.")]


@app.command()
def evaluate(
    survey: Annotated[list[Path], typer.Argument(metavar="SURVEY", help="Scans labelled with rooms or positions.")],
    test: Annotated[
        list[Path] | None, typer.Option(metavar="SCANS", help="Labelled scans to score, in place of held-out ones.")
    ] = None,
    method: MethodOption = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Answers made elsewhere: scan, and room or x, y, floor.")
    ] = None,
    settings: SetOption = None,
    layout: LayoutOption = None,
    split: SplitOption = "auto",
    folds: FoldsOption = 5,
    mode: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="alone, burst, live or replay; default alone, and for walks live and replay."),
    ] = None,
    floor_height: HeightOption = 4.0,
    calibration: Annotated[Path | None, typer.Option(metavar="WALK", help="As for fit.")] = None,
    reference: Annotated[str | None, typer.Option(metavar="DEVICE", help="As for fit.")] = None,
    detections: DetectionsOption = None,
    inertial: InertialOption = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page of charts.")] = None,
    errors: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each scan's answer and error.")] = None,
    write_split: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each survey scan's fold.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    cluster: ClusterOption = None,
    reading: ReadOption = None,
) -> None:
    """Measure accuracy on held-out scans, and compare methods."""
    from roomprint import formats, reports
    from roomprint.cluster import on_cluster
    from roomprint.core.files import replacing
    from roomprint.formats.writing import writer_for
    from roomprint.reports import provenance, summary

    if test and write_split:
        raise RoomprintError("With --test the survey is not split, so there is no split to write. Drop one of the two.")
    outputs = [path for path in (report, errors, write_split) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise RoomprintError("Two outputs have the same name, and one would overwrite the other. Name them apart.")
    for output in outputs:
        check_output(output, *survey, *test or (), *predictions or (), layout, calibration, detections, *inertial or ())
    for table in filter(None, (errors, write_split)):
        writer_for(table.name)
    if report and report.suffix.lower() not in (".html", ".htm", ""):
        raise RoomprintError(f"The report is a web page, but its name is {report}. End it in .html.")
    how = read_options(reading)
    scans = formats.read(*survey, **how)
    tested = formats.read(*test, **how) if test else None
    walk = formats.read(calibration, **how) if calibration else None
    with on_cluster(cluster), _each_message_once():
        result = reports.evaluate(
            scans,
            tested,
            methods=_methods(method, predictions),
            options=parse_settings(settings),
            predictions={str(path): formats.read_fixes(path, **how) for path in predictions or ()},
            modes=_listed(mode),
            split=split,
            folds=folds,
            layout=layout,
            calibration=walk,
            reference=reference,
            detections=detections,
            inertial=formats.read_inertial(inertial, **how) if inertial else None,
            floor_height=floor_height,
        )
    files = {"survey": survey, "test": test, "layout": layout, "calibration": calibration, "predictions": predictions}
    files |= {"detections": detections, "inertial": inertial}
    result = replace(result, inputs=provenance.inputs(files), reading=how)
    try:
        if errors:
            formats.write_table(result.error_columns(), errors)
        if write_split:
            formats.write_table(result.split_columns(), write_split)
        if report:
            from roomprint.reports.page import html

            page = html(result, ", ".join(path.name for path in survey), layout.parent if layout else Path())
            with replacing(report) as scratch:
                scratch.write_text(page, "utf-8")
    finally:  # a full disk must not cost the figures, nor a closed pipe the files
        print(json.dumps(result.to_dict(), ensure_ascii=False) if as_json else summary.text(result), flush=True)
    if outputs:
        log.info("Wrote %s.", ", ".join(map(str, outputs)))


@app.command()
def bench(
    sets: Annotated[
        list[str],
        typer.Argument(
            metavar="SET",
            help="A folder with survey and test files, one survey, a .mat file, or a published set: ujiindoorloc, "
            "tampere, uji-library, uji-library-later, uji-ble, sod-cetc or sod-hcxy.",
        ),
    ],
    method: MethodOption = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Answers made elsewhere: a folder with a file named after each set."),
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .csv, .md, .tex or .json table, or .pdf figures. May be repeated."),
    ] = None,
    settings: SetOption = None,
    split: SplitOption = "auto",
    folds: FoldsOption = 5,
    mode: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="alone (default), burst, live or replay.")
    ] = None,
    floor_height: HeightOption = 4.0,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Of published sets, as for datasets.")] = None,
    cluster: ClusterOption = None,
    reading: ReadOption = None,
) -> None:
    """Run methods on many data sets, and give tables and figures."""
    from roomprint.cluster import on_cluster
    from roomprint.reports import benches, cases, comparison

    folders = _by_label(predictions or [])
    names = list(cases.named(sets))
    inputs = [file for name in sets for file in cases.files_of(name).values()]
    for label, folder in folders.items():
        inputs += benches.tables_by_set(label, folder, names).values()
    for path in output or ():
        check_output(path, *inputs)
        comparison.form_of(path)
    with on_cluster(cluster), _each_message_once():
        result = benches.bench(
            sets,
            cache=cache,
            reading=read_options(reading),
            methods=_methods(method, predictions),
            options=parse_settings(settings),
            predictions=folders,
            modes=_listed(mode),
            split=split,
            folds=folds,
            floor_height=floor_height,
        )
    try:
        for path in output or ():
            result.save(path)
    finally:
        print(result.text(), end="", flush=True)


def _by_label(predictions: list[Path]) -> dict[str, Path]:
    """A column is headed by the name of its folder or file, since a path has no place in a paper."""
    labelled = {path.resolve().name if path.is_dir() else path.stem: path for path in predictions}
    if len(labelled) < len(predictions):
        raise RoomprintError("Two sets of predictions have the same name, which heads their column. Name them apart.")
    return labelled


def _methods(named: list[str] | None, predictions: list[Path] | None) -> list[str]:
    return _listed(named) or ([] if predictions else ["auto"])


def _listed(values: list[str] | None) -> list[str]:
    from roomprint.methods.choice import split

    return [name for value in values or () for name in split(value)]


@contextmanager
def _each_message_once() -> Iterator[None]:
    """Every fold of every method would say much the same. What is said of a file or a data set is all shown."""
    said: dict[object, logging.LogRecord] = {}

    def is_new(record: logging.LogRecord) -> bool:
        of_input = record.name.startswith(("roomprint.formats", "roomprint.reports"))
        return said.setdefault(record.getMessage() if of_input else record.msg, record) is record

    handlers = list(logging.getLogger("roomprint").handlers)
    for handler in handlers:
        handler.addFilter(is_new)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_new)
