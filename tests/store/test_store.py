import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from roomprint.core.errors import RoomprintError
from roomprint.core.layout import Layout, Outline
from roomprint.core.scans import LABELS, Scans
from roomprint.learning.sites import fresh_model, refit, stored_model
from roomprint.store import Store
from roomprint.store.edits import Edits, Relabel, Remove
from roomprint.store.engine import schema

DAY = 86_400


def stay(site, room, count=4):
    session = site.survey.start("laptop")
    for n in range(count):
        site.survey.add(session, Scans.from_dicts([{room: -40 - n, "shared": -70}], room=room, time=1.7e9 + n))
    return session


def test_the_migrations_make_the_schema(store):
    with store.database.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_current_store_opens_without_alembic(store):
    code = "import sys; from roomprint.store import Store; Store(sys.argv[1]); sys.exit('alembic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, store.folder], check=False).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="no modes")
def test_only_the_owner_can_read_it(store, site):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (store.folder, *store.folder.iterdir())]
    assert modes == [0o700, 0o600, 0o600, 0o600]


def test_a_newer_or_damaged_store_is_explained_and_left_alone(store, tmp_path):
    with closing(sqlite3.connect(store.folder / "roomprint.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(RoomprintError, match="newer roomprint"):
        Store(store.folder)
    (tmp_path / "roomprint.db").write_text("a letter " * 100)
    with pytest.raises(RoomprintError, match="not a database"):
        Store(tmp_path)
    assert (tmp_path / "roomprint.db").read_text() == "a letter " * 100


def test_a_survey_comes_back_as_it_went_in_and_only_once(site):
    labels = {
        "room": ["007", "", "hall"],
        "x": [np.nan, 4_864_920.123456, 1],
        "y": [np.nan, 2, 3],
        "floor": [np.nan, -1, 0],
    }
    scans = Scans.from_dicts([{"a": -40.5, "b": -60}, {"b": -61}, {}], {"b": "bluetooth"}, heading=90, **labels)
    assert (site.survey.extend(scans), site.survey.extend(scans)) == (3, 0)
    stored = site.survey.scans()
    assert (stored.dicts(), stored.kinds.tolist()) == (scans.dicts(), [0, 1])
    for column in (*LABELS, "heading", "time"):
        np.testing.assert_array_equal(getattr(stored, column), getattr(scans, column))
    with pytest.raises(RoomprintError, match="no label"):
        site.survey.extend(scans.unlabelled())


def test_the_model_follows_the_survey_and_outlives_a_failed_fit(site):
    assert (site.status().stale, fresh_model(site)) == (False, None)
    session, _ = stay(site, "den"), stay(site, "hall")
    site.survey.extend(Scans.from_dicts([{}], room="heard nothing"))
    doors = tuple(("den", room) for room in ("hall", "not learned yet", "heard nothing", "only drawn"))
    site.set_layout(Layout(doors, (Outline("only drawn", ((0.0, 0.0), (1.0, 0.0), (1.0, 1.0))),)))
    assert site.status().stale
    model = fresh_model(site)
    assert (model.rooms, site.status().stale, stored_model(site).id) == (("den", "hall"), False, model.id)

    Edits(site).apply(Relabel(session=session, room="study"))
    site.configure(method="none such")
    with pytest.raises(RoomprintError):
        refit(site)
    assert ("none such" in site.status().failure, site.status().stale, stored_model(site).id) == (True, False, model.id)
    Edits(site).apply(Remove(session=None))
    assert (fresh_model(site), stored_model(site), site.status().failure) == (None, None, None)


@pytest.mark.parametrize("name", ["", "-", "a/b", "a+#", "ü", "x" * 41, "a\n", "HOME"])
def test_site_names_are_plain_and_distinct(store, site, name):
    with pytest.raises(RoomprintError):
        store.add_site(name)
