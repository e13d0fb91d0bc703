"""Commands for files of scans."""

from pathlib import Path
from typing import Annotated

import typer

from roomprint import formats
from roomprint.cli.outputs import check_output
from roomprint.cli.reading import ReadOption, read_options
from roomprint.core.names import warn_of_twins

app = typer.Typer()


@app.command()
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Scans in any format that is read.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .csv.gz, .parquet, .jsonl or .xlsx file. Default: print CSV."),
    ] = None,
    wide: Annotated[bool, typer.Option("--wide", help="A row for each scan and a column for each emitter.")] = False,
    reading: ReadOption = None,
) -> None:
    """Turn scans in any format into one table."""
    check_output(output, *files)
    scans = formats.read(*files, **read_options(reading))
    formats.write_scans(scans, output, wide)
    warn_of_twins("rooms", scans.room)
    warn_of_twins("devices", scans.device)


@app.command()
def datasets(
    name: Annotated[str | None, typer.Argument(help="The set to download. Without one, list them.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: your cache folder.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="URL|FILE", help="A copy of the publisher's archive.")
    ] = None,
) -> None:
    """List or download public benchmark data sets."""
    from roomprint.formats.datasets import DATASETS, download, folder_of, is_downloaded

    if name is None:
        for key, dataset in DATASETS.items():
            place = f"In {folder_of(key, cache)}" if is_downloaded(key, cache) else f"Get it: roomprint datasets {key}"
            typer.echo(f"{key}: {dataset.about}\n  {dataset.credit}, {dataset.licence}\n  {place}")
        return
    folder = download(name.lower(), cache, source)
    dataset = DATASETS[name.lower()]
    typer.echo(f"By {dataset.credit}, under {dataset.licence}. Credit them where you use it.", err=True)
    pair = f'"{folder / dataset.survey}"' + (f' --test "{folder / dataset.test}"' if dataset.test else "")
    typer.echo(f"Try: roomprint evaluate {pair}", err=True)
    typer.echo(folder)
