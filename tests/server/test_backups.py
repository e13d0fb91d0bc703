"""Backups of a whole store, and imports, on both kinds of database."""

import gzip
import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from roomprint.core.errors import RoomprintError
from roomprint.store import Store, archive
from roomprint.store.alerts.events import Selection
from roomprint.store.alerts.webhooks import Webhooks
from roomprint.store.engine.facts import Facts

VIEWS = ("sessions", "history", "events", "layout", "zones", "keys")


def views(client):
    seen = {view: client.get(view) for view in VIEWS}
    return seen | {"keys": [key["id"] for key in seen["keys"]]}


def test_a_backup_made_while_serving_comes_back_whole_by_way_of_postgresql(start_server, postgres, flat, cli, tmp_path):
    first, url = start_server(), postgres.new_database()
    home = first.add_site("home", learned=True)
    home.call("PUT", "zone", {"rooms": ["hall"]}, name="front")
    home.send(flat.scan("hall"))
    before, backup = views(home), tmp_path / "backup.db"
    assert cli("site", "backup", "-o", backup, "--data", first.store.folder).code == 0
    assert "Stop it first" in cli("site", "restore", backup, "--replace", "--data", first.store.folder).err

    assert cli("site", "restore", backup, "--database", url).code == 0
    assert "--replace" in cli("site", "restore", backup, "--database", url).err
    with Store(url=url) as store:
        store.add_site("second").survey.extend(flat.survey())  # new rows take no id that is in use
    assert cli("site", "backup", "-o", backup, "--database", url).code == 0
    assert cli("site", "restore", backup, "--data", tmp_path / "new").code == 0
    second = start_server(Store(tmp_path / "new"))
    again = type(home)(second.http, second.store.site("home"), home.keys)
    assert views(again) == before
    assert again.send(flat.scan("study"), "tag")["fixes"][0]["room"] == "study"
    second.store.close()


def test_a_backup_or_a_restore_destroys_nothing_unasked(cli, tmp_path):
    data, other, backup, letter = (tmp_path / name for name in ("data", "other", "backup.db", "letter"))
    for folder in (data, other):
        with Store(folder) as store:
            store.add_site(folder.name)
    letter.write_text("Dear all")
    for precious in (letter, data / "roomprint.db", data / "roomprint.db-wal", other / "roomprint.db"):
        assert "Choose another name" in cli("site", "backup", "-o", precious, "--data", data).err
    assert "no database" in cli("site", "backup", "-o", backup, "--data", tmp_path / "typo").err
    assert cli("site", "backup", "-o", backup, "--data", data).code == 0
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:-5000])
    for bad in (letter, tmp_path / "cut"):
        assert "not a whole backup" in cli("site", "restore", bad, "--replace", "--data", other).err
    assert "--replace" in cli("site", "restore", backup, "--data", other).err
    for file, name in ((backup, "data"), (other / "roomprint.db.before-restore", "other")):
        assert cli("site", "restore", file, "--replace", "--data", other).code == 0
        with Store(other) as store:
            assert [status.name for status in store.sites()] == [name]


def test_of_two_imports_at_once_one_is_refused(postgres, flat):
    with Store(url=postgres.new_database()) as store:
        (source := store.add_site("source")).survey.extend(flat.survey())
        exported, target, together = b"".join(archive.export(source)), store.add_site("target"), threading.Barrier(2)

        def restore():
            together.wait()
            archive.restore(target, io.BytesIO(exported))

        with ThreadPoolExecutor(2) as pool:
            errors = [job.exception() for job in [pool.submit(restore), pool.submit(restore)]]
        assert sorted(isinstance(error, RoomprintError) for error in errors) == [False, True]
        assert len(target.survey.scans()) == len(source.survey.scans())


@pytest.mark.parametrize("secrets", [False, True])
def test_only_an_export_with_secrets_holds_the_end_of_a_webhooks_address(tmp_path, secrets):
    with Store(tmp_path) as store:
        Webhooks(source := store.add_site("source")).add("https://receiver.invalid/t0ken?key=t0ken", Selection())
        exported = b"".join(archive.export(source, secrets))
        archive.restore(target := store.add_site("target"), io.BytesIO(exported))
        (hook,) = Webhooks(target).all()
    assert (b"t0ken" in gzip.decompress(exported), "t0ken" in hook.url, hook.failure is None) == (secrets,) * 3
    assert hook.paused and hook.url.startswith("https://receiver.invalid/")


def test_a_sign_in_link_leads_to_where_the_server_listened(cli, tmp_path):
    with Store(tmp_path) as store:
        Facts(store.database).set("url", "https://127.0.0.1:8443")
    assert cli("site", "link", "--data", tmp_path).out.startswith("https://127.0.0.1:8443/#sign-in=")
