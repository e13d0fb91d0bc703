"""Compiling for the first run on two cores, and while the command scans, reads or serves."""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from roomprint.core.jit import is_cached
from roomprint.core.scans import Scans
from roomprint.inference.decision import Confidence, calibrate, decide
from roomprint.methods.auto import Auto, fusion
from roomprint.places import Estimator, Places, Queries, Scores
from roomprint.tracking import kalman, motion, walk
from roomprint.tracking.hearing import hearing
from roomprint.tracking.pooling import Pooling
from roomprint.tracking.state import TrackState, stacked
from roomprint.tracking.walk import Steps


def _score(survey: Scans) -> None:
    Auto.fit(survey).score(Queries.singly(survey.readings))


def _track(survey: Scans) -> None:
    """With scores that are made up, and of the types that a method gives."""
    places, zeros, start = Places.of(survey, np.arange(2)), np.zeros(2), np.array([0, 2])
    scores = Scores(np.zeros((2, 1), np.int32), np.zeros((2, 1)), zeros, zeros)
    scores = scores._replace(nowhere=zeros, gain=zeros)
    steps, moves = Steps.of(zeros, Queries.singly(survey.readings), np.zeros(2, bool)), motion.learn(survey, places, ())
    Pooling.of(Places.of(survey.with_columns(room="a", x=None), np.arange(2))).scores(scores)
    states, smoothing = stacked([TrackState()]), motion.Smoothing()
    hearing(states, start, survey.readings)
    followed = walk.follow(places, moves, smoothing, states, start, steps, scores)
    beliefs = walk.smoothed_beliefs(places, moves, smoothing, start, followed)
    decisions = decide(places, Estimator(1), beliefs)
    calibrate(decisions, places, Confidence(), beliefs, 0.0)
    seen = kalman.Measured(zeros, followed.pace.fresh, decisions.storey, decisions.x, decisions.y, decisions.radius)
    kalman.kalman_filter(states, start, seen, 1.0, True)


PARTS = {"score": (_score, fusion), "track": (_track, kalman)}  # each with the module whose kernel it compiles last


@contextmanager
def precompiling(idle: bool = False, wait: bool = True) -> Iterator[None]:
    """Have the default method's kernels compiled when the block ends, or without `wait`, as many as are by then.

    Other processes do that meanwhile, and unless the block leaves this one `idle`, it then does a part itself.
    """
    parts = [part for part, (_, last) in PARTS.items() if not is_cached(last)]
    own, helpers, quiet = [] if idle else parts[:1], [], subprocess.DEVNULL
    with ExitStack() as stack:
        for part in parts[len(own) :]:
            command = [sys.executable, "-P", "-m", __name__, part]  # -P: imports nothing from the current folder
            helpers.append(stack.enter_context(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)))
            stack.callback(helpers[-1].kill)
        yield
        if wait:
            for part in own:
                compile_part(part)
            for helper in helpers:
                helper.wait()  # what it fails to compile is compiled on first use


def precompile() -> None:
    with precompiling():
        pass


def compile_part(part: str) -> None:
    survey = Scans.from_dicts([{"a": -50.0, "b": -70.0}, {"a": -70.0, "b": -50.0}], x=[0.0, 5.0], y=[0.0, 0.0])
    usual = gc.get_threshold()
    gc.set_threshold(0)  # collecting would take an eighth of the time
    try:
        PARTS[part][0](survey)
    finally:
        gc.freeze()
        gc.set_threshold(*usual)


if __name__ == "__main__":
    compile_part(sys.argv[1])
