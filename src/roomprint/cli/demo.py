"""The command that shows everything on a simulated building."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.outputs import check_output
from roomprint.core.errors import RoomprintError

app = typer.Typer()
log = logging.getLogger(__name__)

EMITTERS_PER_ROOM = 6
STRANGER = "phone-5"  # the phone least like the others walks, and takes no part in the survey


@app.command()
def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture: .png, .svg or .pdf.")] = Path(
        "roomprint-demo.png"
    ),
    rooms: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="The size of the building.")] = 20,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Another number gives another building.")] = 0,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the survey, walk and layout in this new folder.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Show simulated people live in the browser instead.")] = False,
    host: Annotated[str, typer.Option(help="With --serve: the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="With --serve: the port.")] = 8003,
) -> None:
    """Survey a simulated building, track a walk with and without its steps, and draw it."""
    if serve:
        from roomprint.server.page.demo import serve_demo

        serve_demo(host, port)
        return
    kind = output.suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise RoomprintError(f"Cannot tell which kind of picture {output} should be. End it in .png, .svg or .pdf.")
    if output.parent != save:  # which is yet to be made
        check_output(output)
    if save and save.exists() and any(save.iterdir()):
        raise RoomprintError(f"{save} is not empty, and a real survey there could be overwritten. Name a new folder.")

    from roomprint.learning.precompile import precompiling

    with precompiling():
        from roomprint import formats, reports
        from roomprint.core.files import replacing
        from roomprint.learning.fitting import fit
        from roomprint.reports import tables
        from roomprint.reports.picture import walk_picture
        from roomprint.simulation import PHONES, Building
        from roomprint.simulation.phone import columns, sensed_walk

        building = Building(rooms, EMITTERS_PER_ROOM * rooms, seed=seed)
        phones = [phone for phone in PHONES if phone != STRANGER]
        survey = building.survey(sessions=len(phones), points=6, scans=5, devices=phones)
        walk, samples = sensed_walk(building, 480, STRANGER, stay=16, rate=25)
        print(
            f"All data here is simulated: a building of {rooms} rooms and {len(building.emitters)} emitters.\n"
            f"{len(phones)} different phones survey it in {len(survey):,} scans. Then another one walks through it."
        )
        if save:
            save.mkdir(parents=True, exist_ok=True)
            formats.write_scans(survey, save / "survey.csv")
            formats.write_scans(walk, save / "walk.csv")
            formats.write_table(columns(samples), save / "inertial.csv")
            formats.write_layout(building.layout, save / "layout.toml")
        log.info("Fitting and tracking. The first run on a computer also compiles, and takes longer.")
    model, blind = fit(survey, layout=building.layout), walk.unlabelled()
    answers = {
        "each scan alone": model.locate_all(blind, always_guess=True),
        "tracked live": model.track(blind, live=True, always_guess=True),
        "replayed afterwards": model.track(blind, always_guess=True),
        "live, with steps": model.track(blind, live=True, always_guess=True, inertial=samples),
        "replayed, with steps": model.track(blind, always_guess=True, inertial=samples),
    }
    runs = reports.evaluate(survey, walk, methods=(), predictions=answers, layout=building.layout).runs
    shown = ("accuracy", "mean", "p90")
    rows = [
        [what, *(tables.shown(name, run.figures[name].value) for name in shown)]
        for what, run in zip(answers, runs, strict=True)
    ]
    header = ["", "right room", "mean error", "9 in 10 within"]
    print(f"\n{tables.aligned(tables.Table(f'The walk, {len(walk)} scans', header, rows))}\n")
    with replacing(output) as scratch:
        scratch.write_bytes(walk_picture(building, walk, runs[-1], kind))
    print(f"The plan with the true and the tracked walk is in {output}.")
    if save:
        print(f"The survey, the walk, its sensors and the layout are in {save}, to try fit, track and evaluate on.")
