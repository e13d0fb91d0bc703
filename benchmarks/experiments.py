"""What the benchmarks share."""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 5  # after one to warm up


def parser_for(description: str | None, experiments: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("survey", nargs="?", help="a table to fit on (default: the simulated building)")
    parser.add_argument("test", nargs="?", help="a labelled table from another visit")
    parser.add_argument("--only", nargs="+", choices=list(experiments), default=list(experiments))
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if arguments.survey and not arguments.test:
        parser.error("give a test table after the survey")
    print(f"Survey {arguments.survey}, test {arguments.test}." if arguments.survey else "The data is simulated.")
    return arguments


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""

    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"

    print(f"\n{title}\n\n{line(header)}\n{'|---' * len(header)}|")
    for row in rows:
        print(line(row), flush=True)


def seconds(*jobs: tuple[Callable[[Any], object], Sequence[Any]]) -> np.ndarray:
    """The median time of a call, for each function on its inputs. They take turns, so that both meet the same load."""

    def once(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
        time.sleep(0.05)  # OpenMP's threads spin for a while after their work, and would take a core from the next job
        start = time.perf_counter()
        for each in inputs:
            function(each)
        return (time.perf_counter() - start) / len(inputs)

    return np.median([[once(*job) for job in jobs] for _ in range(1 + ROUNDS)][1:], axis=0)


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_gigabytes() -> float:
    if sys.platform == "linux":  # where ru_maxrss starts from the parent's
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
