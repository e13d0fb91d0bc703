"""Commands that make and use a model: fit, locate, track and check."""

import json
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from roomprint.cli.outputs import check_model_output, check_output
from roomprint.cli.reading import ReadOption, read_options
from roomprint.core.errors import RoomprintError

if TYPE_CHECKING:
    from roomprint.core.fix import Fixes

app = typer.Typer()
log = logging.getLogger(__name__)

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `roomprint fit`.")]
ScansArgument = Annotated[Path, typer.Argument(metavar="SCANS", help="A table of scans, in any format that is read.")]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", help="Write here, not to standard output.")]
GuessOption = Annotated[bool, typer.Option("--always-guess", help="Answer even for scans from an unknown place.")]
LayoutOption = Annotated[Path | None, typer.Option(help="Doors, room outlines and plans: TOML, GeoJSON or IMDF.")]
DetectionsOption = Annotated[Path | None, typer.Option(help="What the layout's motion sensors reported meanwhile.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="OPTION=VALUE", help="An option of the method.")]
InertialOption = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="The phones' own sensors: steps, magnetic field and pressure.")
]
ClusterOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")]


def parse_settings(settings: list[str] | None) -> dict[str, str]:
    for setting in settings or ():
        if "=" not in setting:
            raise RoomprintError(f"--set takes OPTION=VALUE, as in --set k=5, not {setting!r}.")
    pairs = (setting.partition("=") for setting in settings or ())
    return {name.strip().lower().replace("-", "_"): value for name, _, value in pairs}


@app.command()
def fit(
    output: Annotated[Path, typer.Option("--output", "-o", help="Where to save the model.")],
    survey: Annotated[
        list[Path] | None, typer.Argument(metavar="[SCANS]...", help="Labelled with rooms or positions, or unlabelled.")
    ] = None,
    layout: LayoutOption = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, mvgmm, knn, pnn, klmvg, kjsd, kjbd, forest, 5nn or module:Class.")
    ] = "auto",
    settings: SetOption = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="WALK", help="Unlabelled scans of devices that were carried together.")
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="DEVICE", help="Calibrate the others onto this.")] = None,
    inertial: InertialOption = None,
    detections: DetectionsOption = None,
    cluster: ClusterOption = None,
    reading: ReadOption = None,
) -> None:
    """Learn a site from a survey, from where its emitters are, and from use; and save the model."""
    from roomprint import formats
    from roomprint.cluster import on_cluster
    from roomprint.learning import fitting
    from roomprint.learning.precompile import precompiling
    from roomprint.methods.choice import choose

    check_output(output, *(survey or ()), layout, calibration, detections, *inertial or ())
    check_model_output(output)
    chosen: dict[str, Any] = parse_settings(settings)
    choose(method, chosen)  # a mistake shows before the survey is read
    with precompiling(wait=method == "auto"):
        scans = formats.read(*survey, **read_options(reading)) if survey else None
        walk = formats.read(calibration, **read_options(reading)) if calibration else None
        sensed = formats.read_inertial(inertial, **read_options(reading)) if inertial else None
    with on_cluster(cluster):
        model = fitting.fit(
            scans,
            method=method,
            layout=layout,
            calibration=walk,
            reference=reference,
            detections=detections,
            inertial=sensed,
            **chosen,
        )
    model.save(output)
    log.info("%s Saved %s.", model.health.summary, output)


@app.command()
def locate(
    model: ModelArgument,
    scans: ScansArgument,
    output: OutputOption = None,
    by: Annotated[Literal["session"] | None, typer.Option(help="Locate each session as one burst.")] = None,
    always_guess: GuessOption = False,
    reading: ReadOption = None,
) -> None:
    """Say where each scan, or each burst, was taken."""
    from roomprint import formats
    from roomprint.model import load

    check_output(output, model, scans)
    loaded, chunks = load(model), formats.read_chunks(scans, by, **read_options(reading))
    formats.write_fixes(_warning_if_lost(loaded.locate_all(chunk, by, always_guess) for chunk in chunks), output)


@app.command()
def track(
    model: ModelArgument,
    scans: ScansArgument,
    output: OutputOption = None,
    live: Annotated[bool, typer.Option("--live", help="Use no later scan, as a server must.")] = False,
    decoder: Annotated[
        Literal["marginal", "viterbi"] | None,
        typer.Option(help="The likeliest room at each step, or the likeliest whole path (mvgmm's default)."),
    ] = None,
    always_guess: GuessOption = False,
    inertial: InertialOption = None,
    detections: DetectionsOption = None,
    cluster: ClusterOption = None,
    reading: ReadOption = None,
) -> None:
    """Follow each device and session over time."""
    from roomprint import formats
    from roomprint.cluster import on_cluster
    from roomprint.model import load

    check_output(output, model, scans, detections, *inertial or ())
    loaded, chunks = load(model), formats.read_chunks(scans, "walk", **read_options(reading))
    sensed = formats.read_inertial(inertial, **read_options(reading)) if inertial else None
    with on_cluster(cluster):
        fixes = loaded.track_chunks(chunks, live, decoder, always_guess, detections, sensed)
        formats.write_fixes(_warning_if_lost(fixes), output)


@app.command()
def check(
    model: ModelArgument,
    recent: Annotated[
        Path | None, typer.Argument(metavar="RECENT_SCANS", help="Newer scans, to compare with the survey.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    reading: ReadOption = None,
) -> None:
    """Say what limits a model's accuracy, and what to do about it."""
    from roomprint import formats
    from roomprint.model import load

    health = load(model).check(formats.read(recent, **read_options(reading)) if recent else None)
    print(json.dumps(asdict(health), ensure_ascii=False) if as_json else health)


def _warning_if_lost(parts: Iterable["Fixes"]) -> Iterator["Fixes"]:
    known = False
    for fixes in parts:
        known |= bool(fixes.known.any())
        yield fixes
    if not known:
        log.warning("No scan looks like a surveyed place. `roomprint check MODEL SCANS` compares their emitters.")
