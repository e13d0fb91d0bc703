import io
import json
import zipfile
from pathlib import Path
from typing import NamedTuple, get_args, get_type_hints

import numpy as np
import pytest

import roomprint
from roomprint import Model, RoomprintError
from roomprint.core import modelfile
from roomprint.core.modelfile.keys import KEYS, keys_of
from roomprint.inference.encoding import Encoder
from roomprint.learning.experience import Experience, StoredExperience
from roomprint.methods import BUILT_IN, Method, find
from roomprint.model import TrackState
from roomprint.simulation import Building

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def model():
    return roomprint.fit(Building(3, 12).survey())


def altered(model, name, change):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return file.getvalue()


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_cut_off_file_is_refused(model, share, tmp_path):
    data, path = model.to_bytes(), tmp_path / "site.roomprint"
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(RoomprintError, match=r"site\.roomprint is not a roomprint model, or is damaged or cut off"):
        roomprint.load(path)


def test_a_flipped_byte_is_refused_or_harmless(model):
    data = model.to_bytes()
    for position in np.random.default_rng(0).integers(len(data), size=100):
        try:
            loaded = Model.from_bytes(data[:position] + bytes([data[position] ^ 0x55]) + data[position + 1 :])
        except RoomprintError:
            continue
        assert loaded.to_bytes() == data


def test_another_archive_is_refused(tmp_path):
    np.savez(tmp_path / "other.npz", np.zeros(3))
    with pytest.raises(RoomprintError, match="not a roomprint model"):
        roomprint.load(tmp_path / "other.npz")


def test_a_newer_file_asks_for_an_upgrade(model):
    newer = altered(model, modelfile.HEADER, lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(RoomprintError, match="Upgrade roomprint"):
        Model.from_bytes(newer)


def test_a_pickle_is_never_loaded(model):
    np.save(pickled := io.BytesIO(), np.array([print], object))
    with pytest.raises(RoomprintError, match="not a roomprint model"):
        Model.from_bytes(altered(model, "0.npy", lambda _: pickled.getvalue()))


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    def interrupted(_, file):
        file.write(b"half")
        raise KeyboardInterrupt

    model.save(path := tmp_path / "site.roomprint")
    monkeypatch.setattr(modelfile, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert roomprint.load(path).id == model.id
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["auto", "mvgmm", "knn", "pnn", "klmvg", "kjsd", "kjbd"])
def test_models_stored_in_version_1_still_give_their_answers(name):
    """`stored/` holds a model of each method, fitted on a tiny simulated survey, and how each scored then."""
    stored = json.loads((STORED / "version-1.json").read_text())
    with zipfile.ZipFile(STORED / "version-1.zip") as models:
        model = Model.from_bytes(models.read(name))
    tracker = model.tracker()
    for step, (scan, then) in enumerate(zip(stored["scans"], stored[name], strict=True)):
        place, score, _, fit, *_ = model.locator.score(
            Encoder(model.emitters, model.calibration).burst([scan], None, None)
        )
        assert [score[place == p].item() for p in then["places"]] == pytest.approx(then["scores"], abs=1e-3)
        assert fit.item() == pytest.approx(then["fit"], abs=1e-3)
        assert model.locate(scan).room == then["room"]
        assert tracker.update(scan, 60 * step).room in model.rooms


def test_models_and_an_experience_stored_in_version_2_still_give_their_answers():
    stored = json.loads((STORED / "version-2.json").read_text())
    with zipfile.ZipFile(STORED / "version-2.zip") as files:
        assert len(Experience.from_bytes(files.read("experience")).scans) == stored["inferred"]
        for name in ("rooms", "positions", "layout"):
            fixes = Model.from_bytes(files.read(name)).locate_all(stored["scans"], always_guess=True)
            for fix, then in zip(fixes, stored[name], strict=True):
                # The expert on whole rooms is gone, and the map has taken over its say.
                assert [fix.room, fix.probability] == pytest.approx(then, abs=0.15 if name == "rooms" else 1e-3)


def test_a_track_of_a_version_2_model_grows_as_sure_as_it_was_calibrated_to():
    scan = json.loads((STORED / "version-2.json").read_text())["scans"][1]
    with zipfile.ZipFile(STORED / "version-2.zip") as files:
        model = Model.from_bytes(files.read("rooms"))
    tracker = model.tracker()
    for step in range(10):
        fix = tracker.update({emitter: dbm + step % 3 - 1 for emitter, dbm in scan.items()}, 3 * step)
    most = model.locator.live.confidence.probability(np.ones(1), len(model.rooms))
    assert fix.probability > 0.95 * most


@pytest.mark.parametrize("name", ["home", "walked"])
def test_models_stored_in_version_3_still_give_their_answers(name):
    """Motion sensors taught the simulated home. The other site was surveyed by walking, with ranges."""
    with zipfile.ZipFile(STORED / "version-3.zip") as files:
        tracker = Model.from_bytes(files.read(name)).tracker()
    for step in json.loads((STORED / "version-3.json").read_text())[name]:
        fix = tracker.update(**step["given"])
        assert {field: getattr(fix, field) for field in step["fix"]} == pytest.approx(step["fix"], abs=0.02)


def test_an_experience_stored_in_version_3_keeps_what_sensors_taught():
    stored = json.loads((STORED / "version-3.json").read_text())
    with zipfile.ZipFile(STORED / "version-3.zip") as files:
        experience = Experience.from_bytes(files.read("experience"))
    assert (len(experience.scans), experience.sighted.sum()) == (stored["inferred"], stored["sighted"])


def stored_classes(hint):
    for argument in get_args(hint):
        yield from stored_classes(argument)
    if isinstance(hint, type) and (
        names := getattr(hint, "_fields", None) or getattr(hint, "__dataclass_fields__", None)
    ):
        yield hint, list(names)
        for name in names:
            yield from stored_classes(get_type_hints(hint)[name])


def test_every_stored_field_has_its_key():
    for root in (Model, StoredExperience, *map(find, BUILT_IN)):
        for kind, names in stored_classes(root):
            assert kind.__name__ in KEYS or kind is Method
            assert sorted(keys_of(kind).values()) == sorted(names)


def test_a_renamed_field_keeps_its_key(monkeypatch):
    class Confidence(NamedTuple):
        warmth: float

    Confidence.__module__ = "roomprint.later"
    monkeypatch.setitem(KEYS, "Confidence", "temperature=warmth")
    modelfile.write(Confidence(2.0), file := io.BytesIO())
    assert json.loads(zipfile.ZipFile(file).read(modelfile.HEADER))["model"] == {"temperature": 2.0}
    assert modelfile.read(Confidence, file, "It", lambda _: {}).warmth == 2.0


def test_the_state_of_a_track_from_version_1_starts_afresh():
    assert TrackState.from_bytes(bytes(128 + 12 * 20)).time == -np.inf
