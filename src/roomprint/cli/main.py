"""The entry point: gathers the commands, and turns expected failures into one message."""

import io
import logging
import platform
import signal
import sys
from typing import Annotated

import typer

from roomprint.cli import demo, evaluate, laptop, models, serve, tables
from roomprint.cli.terminal import progress_bar
from roomprint.core import progress
from roomprint.core.errors import RoomprintError
from roomprint.core.files import failure

X86_64_V2 = ("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16")

app = typer.Typer(
    help="Which room, and where on which floor, from Wi-Fi and Bluetooth signal strengths.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (demo, laptop, models, evaluate, tables, serve):
    app.add_typer(module.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("roomprint", version("roomprint"))
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    if context.invoked_subcommand != "scan":  # which uses neither NumPy nor Polars
        _check_processor()


def _check_processor() -> None:
    """Without x86-64-v2, importing NumPy or Polars ends in "Illegal instruction"."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    if missing := [name.upper() for name in X86_64_V2 if not features.get(name)]:
        raise RoomprintError(
            f"This processor lacks {', '.join(missing)}, which roomprint needs. In a virtual machine, set the "
            "processor type to host or x86-64-v2. Otherwise use a computer from about 2012 or later."
        )


class _Terminated(SystemExit):
    """Unwinds the command on SIGTERM, so that no half-written file stays behind."""


def _terminate(number: int, _frame: object) -> None:
    raise _Terminated(128 + number)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # files and pipes get UTF-8 in any locale, as tables do
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    messages, handler = logging.getLogger("roomprint"), logging.StreamHandler()
    messages.setLevel(logging.INFO)
    messages.addHandler(handler)
    shown = progress.display.set(progress_bar)
    on_terminate = signal.signal(signal.SIGTERM, _terminate)
    try:
        app(arguments, prog_name="roomprint")
    except _Terminated:
        signal.signal(signal.SIGTERM, on_terminate)
        signal.raise_signal(signal.SIGTERM)  # which systemd takes for a clean stop
        raise
    except (RoomprintError, OSError) as error:
        sys.exit(failure(error))
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        progress.display.reset(shown)
        messages.removeHandler(handler)
