"""Compiling for the first run: the kernels that score here, and those that decide and track in a second process."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from roomprint.core.jit import is_cached
from roomprint.core.scans import Scans
from roomprint.inference.decision import Confidence, calibrate, decide
from roomprint.methods.auto import Auto
from roomprint.places import Estimator, Places, Queries, Scores
from roomprint.tracking import kalman, motion
from roomprint.tracking.state import TrackState
from roomprint.tracking.walk import Steps, advance

YOUNG_OBJECTS = 200_000  # between collections of garbage, which at Python's usual rate take an eighth of the compiling


def precompile(method: str = "auto") -> None:
    """Do nothing once the kernels are cached. Whatever the second process fails to compile is compiled on first use."""
    if method != "auto" or is_cached(kalman._filter) or os.cpu_count() == 1:
        return
    # -P, so that no file in the user's folder is taken for a module.
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as helper, _collecting_rarely():
        try:
            _score(_survey())
            helper.wait()
        finally:
            helper.kill()


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _survey() -> Scans:
    return Scans.from_dicts([{"a": -50.0, "b": -70.0}, {"a": -70.0, "b": -50.0}], x=[0.0, 5.0], y=[0.0, 0.0])


def _score(survey: Scans) -> None:
    Auto.fit(survey).score(Queries.singly(survey.readings))


def _track(survey: Scans) -> None:
    """With scores that are made up, and of the types that a method gives."""
    places, zeros, start = Places.of(survey, np.arange(2)), np.zeros(2), np.array([0, 2])
    scores = Scores(np.zeros((2, 1), np.int32), np.zeros((2, 1)), zeros, zeros)
    steps, moves = Steps.of(zeros, survey.readings, np.zeros(2, bool)), motion.learn(survey, places, ())
    beliefs, states = advance(places, moves, motion.Smoothing(), [TrackState()], start, steps, scores, True)
    _, _, storey, x, y, spread, _ = decisions = decide(places, Estimator(1), beliefs.scores)
    calibrate(decisions, places, Confidence(), zeros, 0.0)
    kalman.kalman_filter(states.numbers, start, steps.time, beliefs.fresh, storey, x, y, spread, 1.0, True)


if __name__ == "__main__":
    with _collecting_rarely():
        _track(_survey())
