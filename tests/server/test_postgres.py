"""Several servers on one real PostgreSQL."""

import itertools
import socket
import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from roomprint.core.scans import Scans
from roomprint.learning.sites import stored_model
from roomprint.store import Store
from roomprint.store.access.keys import Keys
from roomprint.store.engine import schema


def test_either_process_goes_on_with_a_track_and_streams_see_both(pair, flat):
    _, first, second = pair
    tracker, start = stored_model(first.store).tracker("phone"), time.time() - 100
    with second.stream() as updates:
        next(updates)
        for i, room in enumerate(["kitchen", "kitchen", "hall", "study", "hall"]):
            scan = flat.scan(room) | {f"stranger {n} ü": -90 for n in range(500)}  # more than one notification holds
            (fix,) = (first, second)[i % 2].send(scan, time=start + i)["fixes"]
            expected = tracker.update(scan, start + i)
            assert (fix["room"], fix["probability"]) == (expected.room, pytest.approx(expected.probability))
        assert second.send(scan, time=start + 4)["repeated"] == 1
        assert any(device["scans"] == 5 for update in itertools.islice(updates, 8) for device in update["devices"])


def test_one_process_refits_and_builds_receivers_scans_for_all(pair, flat, wait_for):
    leader, first, second = pair
    second.call("PATCH", "devices", [{"name": "wifi-tag", "enrolled": True}])
    second.call("PATCH", "settings", {"window_seconds": 0.2, "minimum_receivers": 2})
    wait_for(lambda: leader.hub.sites[first.name].status.settings.minimum_receivers == 2)
    for client, scanner in ((first, "a"), (second, "b")):
        client.call("POST", "/passive", {"f": client.keys["scan_key"], "d": scanner, "s": {"wifi": {"tag": -50}}})
    wait_for(lambda: first.get("scans"))

    second.call("POST", "rooms/rename", {"old": "study", "new": "office"})
    second.call("POST", "model/refit", wait=120)
    for client in (first, second):
        assert client.get("model")["state"] == "ready"
        assert client.send(flat.scan("study"), f"new {id(client)}")["fixes"][0]["room"] == "office"
    assert "roomprint_refits_total{" not in second.request("GET", "/metrics").text
    assert [scan["readings"] for scan in first.get("scans", device="wifi-tag")] == [
        {"wifi": {"a-wifi": -50, "b-wifi": -50}}
    ]


def test_no_acknowledged_scan_is_lost_when_the_leader_dies_and_the_database_crashes(
    postgres, spawn, fitted, load, flat, wait_for
):
    url = postgres.new_database()
    processes = [spawn("--database", url) for _ in range(2)]  # both at once, so that both want to migrate
    processes = [process.ready() for process in processes]
    with Store(url=url) as store:
        fitted(site := store.add_site("home"))
        keys = Keys(store.database).add_usual(site.id)

        def leads(process):
            return "\nroomprint_leading 1" in process.client(site, keys).request("GET", "/metrics").text

        (leader,) = wait_for(lambda: list(filter(leads, processes)))
        (survivor,) = set(processes) - {leader}
        with load([process.url for process in processes], keys["scan_key"]) as scanners:
            scanners.wait_for_more(100)
            assert scanners.statuses == {200}
            leader.kill()
            wait_for(lambda: leads(survivor))
            scanners.wait_for_more(30)
            postgres.control("stop", "-m", "immediate")
            wait_for(lambda: 503 in scanners.statuses and survivor.http.get("/v1/health").status_code == 503)
            postgres.start()
            scanners.wait_for_more(30)
        assert scanners.statuses == {200, 503, None} and not scanners.lost(site)
        wait_for(lambda: leads(survivor))
        with (client := survivor.client(site, keys)).stream() as updates:
            client.send(flat.scan("study"))
            assert any(d["name"] == "phone" for update in itertools.islice(updates, 8) for d in update["devices"])


def test_a_site_moves_from_sqlite(postgres, start_server, cli, flat, tmp_path):
    old, url = start_server(), postgres.new_database()
    home = old.add_site("home", learned=True)
    home.send(flat.scan("hall"))
    assert cli("site", "export", "home", "--data", old.store.folder, "-o", tmp_path / "home.gz").code == 0
    assert cli("site", "add", "home", "--database", url).code == 0
    assert cli("site", "import", "home", tmp_path / "home.gz", "--database", url).code == 0
    with Store(url=url) as store:
        site = store.site("home")
        assert site.survey.scans().dicts() == home.store.survey.scans().dicts()
        assert site.survey.sessions() == home.store.survey.sessions()
        with store.database.reading() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
            assert connection.execute(schema.named(schema.changes).select()).one().room == "hall"


def test_a_database_that_is_down_is_named_without_its_password(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = cli("site", "list", "--database", f"postgres://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/db")
    assert outcome.code == 1 and "is running" in outcome.err and "hunter2" not in outcome.err


def test_a_room_counts_scans_that_are_equal_by_chance(postgres):
    with Store(url=postgres.new_database()) as store:
        survey = store.add_site("ward").survey
        survey.add(survey.start(), Scans.from_dicts([{"a": level} for level in (-60, -60, -61, -60)], room="hall"))
        assert [room.distinct for room in survey.rooms()] == [3]
