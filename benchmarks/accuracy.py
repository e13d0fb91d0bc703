"""The default method beside common peers, and without each of its parts.

    python benchmarks/accuracy.py CASE... [--track | --homes | --use | --senses | --parts | --without-building NAME]

A case is a folder with `survey.*` and `test.*` tables and perhaps a `layout.toml`. The error is the percentage of
wrong rooms or, without rooms, the mean distance in metres. Every test scan is located alone, and must be answered.
For --homes, the test scans are walks through rooms, perhaps with `survey-detections.*` and `test-detections.*` tables.
For --use, the survey has unlabelled scans, or the layout places emitters, or both.
For --senses, the scans have ranges, or there are `survey-inertial.*` and `test-inertial.*` tables.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
from experiments import print_table
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import roomprint
from roomprint import Fixes, Model, Scans
from roomprint.formats import read_inertial, read_layout
from roomprint.methods.auto import Auto
from roomprint.validation.metrics import FLOOR_HEIGHT

UNHEARD = -104.0
SETTLED_SECONDS = 30.0  # in one room, after which a change to a wrong one is a false move


def read(case: Path) -> tuple[Scans, Scans]:
    survey = [roomprint.read(path) for path in case.glob("survey.*")] or [Scans.from_dicts([])]
    return survey[0], roomprint.read(next(case.glob("test.*")))


def beside(case: Path, name: str) -> Path | None:
    return next(case.glob(f"{name}.*"), None)


def fitted(case: Path, survey: Scans) -> Model:
    return roomprint.fit(survey, layout=beside(case, "layout"), detections=beside(case, "survey-detections"))


def target(scans: Scans | Fixes, rooms: bool) -> np.ndarray:
    if rooms:
        return scans.room
    return np.column_stack((scans.x, scans.y, FLOOR_HEIGHT * np.nan_to_num(getattr(scans, "floor", 0 * scans.x))))


def error(guess: np.ndarray, test: Scans) -> float:
    truth = target(test, test.has("room"))
    return float(100 * np.mean(guess != truth) if test.has("room") else np.linalg.norm(guess - truth, axis=1).mean())


def alone(model: Model, test: Scans) -> float:
    return error(target(model.locate_all(test.unlabelled(), always_guess=True), test.has("room")), test)


def scikit_peers(survey: Scans, test: Scans) -> Iterator[float]:
    both, rooms = Scans.concat([survey, test]), survey.has("room")
    train, query = np.split(both.readings.dense(len(both.emitters), UNHEARD).astype(np.float32), [len(survey)])
    heard = (train != UNHEARD).any(axis=0)
    neighbours = (KNeighborsClassifier if rooms else KNeighborsRegressor)(5, weights="distance")
    forest = (RandomForestClassifier if rooms else RandomForestRegressor)(
        max_features="sqrt", n_jobs=-1, random_state=0
    )
    for peer in (neighbours, forest):
        yield error(peer.fit(train[:, heard], target(survey, rooms)).predict(query[:, heard]), test)


def peers(survey: Scans, test: Scans) -> Iterator[float]:
    yield from scikit_peers(survey, test)
    yield alone(roomprint.fit(survey, method="knn", distance="sorensen", signal="powed", k=11), test)


def compare(case: Path) -> list[object]:
    survey, test = read(case)
    model, rooms = fitted(case, survey), survey.has("room")
    fixes = model.locate_all(test.unlabelled(), always_guess=True)
    if rooms:
        stated, held = fixes.probability.mean(), np.mean(fixes.room == test.room)
    else:
        stated, held = 0.9, np.mean(np.hypot(fixes.x - test.x, fixes.y - test.y) <= fixes.radius)
    confidence = f"{stated:.0%} / {held:.0%}", f"{np.mean(~fixes.known[test.readings.heard > 0]):.1%}"
    return [case.name, len(test), error(target(fixes, rooms), test), *peers(survey, test), *confidence]


def errors(model: Model, test: Scans) -> list[float]:
    """Alone and, for walks, live and replayed."""
    walked = test.has("time") and test.has("session") and np.nanmedian(np.abs(np.diff(test.time))) < 10
    tracks = [model.track(test.unlabelled(), live=live, always_guess=True) for live in (True, False) if walked]
    return [alone(model, test), *(error(target(fixes, test.has("room")), test) for fixes in tracks)]


def follow(case: Path) -> list[object]:
    survey, test = read(case)
    return [case.name, *errors(fitted(case, survey), test)]


def false_moves(said: np.ndarray, test: Scans) -> float:
    """For each hour that a device has been settled in a room."""
    order, start = test.walks()
    said, room, time = said[order], test.room[order], test.time[order]
    arrived = room != np.roll(room, 1)
    arrived[start[:-1]] = True
    settled = time - time[arrived][np.cumsum(arrived) - 1] >= SETTLED_SECONDS
    moves = settled & (said != room) & (said != np.roll(said, 1))
    return float(3600 * moves.sum() / (time - np.roll(time, 1))[settled].sum())


def usual_error(case: Path, survey: Scans, test: Scans) -> float:
    """The forest's or, without a survey, that of the loudest receiver's room."""
    if survey.has("room"):
        _, forest = scikit_peers(survey.take(survey.labelled), test)
        return forest
    rooms = {emitter.id: emitter.room for emitter in read_layout(case / "layout.toml").emitters}
    loudest = [rooms.get(max(scan, key=scan.get, default=None), "") for scan in test.dicts()]
    return error(np.array(loudest, object), test)


def home(case: Path) -> list[object]:
    survey, test = read(case)
    model, detections = fitted(case, survey), beside(case, "test-detections")
    live, replay = (
        model.track(test.unlabelled(), live, always_guess=True, detections=detections) for live in (True, False)
    )
    ours = alone(model, test), error(live.room, test), error(replay.room, test)
    confidence = f"{live.probability.mean():.0%} / {np.mean(live.room == test.room):.0%}"
    return [case.name, len(test), usual_error(case, survey, test), *ours, confidence, false_moves(live.room, test)]


def use(case: Path) -> list[object]:
    survey, test = read(case)
    models = (fitted(case, scans) for scans in (survey.take(survey.labelled), survey))
    figures = (" / ".join(f"{value:.2f}" for value in errors(model, test)) for model in models)
    return [case.name, survey.labelled.sum(), (~survey.labelled).sum(), *figures]


def placed(fixes: Fixes, test: Scans) -> str:
    held = np.mean(np.hypot(fixes.x - test.x, fixes.y - test.y) <= fixes.radius)
    return f"{error(target(fixes, False), test.with_columns(room=None)):.2f} ({held:.0%})"


def ranges(case: Path) -> Iterator[list[object]]:
    survey, test = read(case)
    levels, both = roomprint.fit(replace(survey, ranges=None)), roomprint.fit(survey)
    for given, model, scans in (("levels", levels, replace(test, ranges=None)), ("and ranges", both, test)):
        yield [case.name, len(test), given, placed(model.locate_all(scans.unlabelled(), always_guess=True), test)]


def steps(case: Path) -> Iterator[list[object]]:
    survey, test = read(case)
    surveyed, sensed = (read_inertial(next(case.glob(f"{part}-inertial.*"))) for part in ("survey", "test"))
    plain, walked = roomprint.fit(survey), roomprint.fit(survey, inertial=surveyed)
    for given, model, samples in (
        ("levels", plain, None),
        ("steps, of the track only", plain, sensed),
        ("steps, of the survey too", walked, replace(sensed, field=sensed.field * np.nan)),
        ("and the magnetic field", walked, sensed),
    ):
        tracks = (model.track(test.unlabelled(), live, always_guess=True, inertial=samples) for live in (True, False))
        yield [case.name, len(test), given, *(placed(fixes, test) for fixes in tracks)]


PARTS = {
    "no map expert": {"fusion.mixing_weights": (0.0, 1.0)},
    "no kernel expert": {"fusion.mixing_weights": (1.0,), "fusion.exponents": ((1.3, 0.0),)},
    "no mixture": {"fusion.mixing_weights": (1.0, 0.0)},
    "no ridge solve": {"kernel.parameters.ridge": 5.0},
    "no self-tuning": None,
}


def ablate(case: Path) -> np.ndarray:
    survey, test = read(case)
    model, usual = roomprint.fit(survey), Auto.fit(survey.take(survey.readings.heard > 0).distinct())
    untuned = {name: attrgetter(name)(usual) for name in usual.choices()}
    methods = (model.method.chosen(part or untuned) for part in PARTS.values())
    locators = (replace(model.locator, method=method) for method in methods)
    return np.array([alone(replace(model, locator=locator), test) for locator in locators]) / alone(model, test)


def leave_out(case: Path, building: str) -> list[object]:
    survey, test = read(case)
    unknown = ~roomprint.fit(survey.take(survey.building != building)).locate_all(test.unlabelled()).known
    return [
        case.name,
        *(f"{unknown[rows].mean():.1%}" for rows in (test.building == building, test.building != building)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path, metavar="CASE")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--track", action="store_true", help="compare single scans with tracking")
    choice.add_argument("--homes", action="store_true", help="compare tracking of rooms with what is usual in homes")
    choice.add_argument("--use", action="store_true", help="compare fitting without and with the unlabelled scans")
    choice.add_argument("--senses", action="store_true", help="compare levels with steps, the field and ranges")
    choice.add_argument("--parts", action="store_true", help="leave out each part of the method")
    choice.add_argument("--without-building", metavar="NAME", help="leave a building out of the survey")
    arguments = parser.parse_args()
    cases = arguments.cases
    if arguments.track:
        print_table("Error", ("case", "alone", "live", "replay"), map(follow, cases))
    elif arguments.homes:
        header = ("case", "test scans", "usual", "alone", "live", "replay", "stated / true", "false moves an hour")
        print_table("Percent wrong", header, map(home, cases))
    elif arguments.use:
        print_table("Error: alone / live / replay", ("case", "taught", "use", "without", "with"), map(use, cases))
    elif arguments.senses:
        for case in cases:
            rows, modes = (steps, ("live", "replay")) if any(case.glob("test-inertial.*")) else (ranges, ("alone",))
            print_table("Error (within the radius)", ("case", "test scans", "given", *modes), rows(case))
    elif arguments.parts:
        ratios = np.array([ablate(case) for case in cases])
        rows = zip(PARTS, np.exp(np.log(ratios).mean(axis=0)), ratios.min(axis=0), ratios.max(axis=0), strict=True)
        print_table("Error, against the whole method's", ("", "geometric mean", "least", "most"), rows)
    elif arguments.without_building:
        rows = (leave_out(case, arguments.without_building) for case in cases)
        print_table("Test scans called unknown", ("case", "in that building", "elsewhere"), rows)
    else:
        header = ("case", "test scans", "auto", "5-NN", "forest", "Sørensen 11-NN", "stated / true", "unknown")
        print_table("Error", header, map(compare, cases))


if __name__ == "__main__":
    main()
