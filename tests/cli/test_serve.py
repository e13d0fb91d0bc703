import json
import signal
from pathlib import Path

import pytest
from typer.main import get_command

from roomprint.cli import serve
from roomprint.store import Settings, Store, archive
from roomprint.store.access.keys import Keys
from roomprint.store.tracks.devices import Devices


@pytest.fixture
def site(cli, tmp_path):
    return lambda *arguments: cli("site", *arguments, "--data", tmp_path)


def test_add_prints_four_keys_once(site, tmp_path):
    keys = json.loads(site("add", "home", "--json").out)
    with Store(tmp_path) as store:
        rights = {name: Keys(store.database).find(secret).rights for name, secret in keys.items()}
    assert rights == {f"{right}_key": (right,) for right in ("scan", "learn", "read", "admin")}
    again = site("add", "home", "--json")
    assert (again.code, again.out, "already" in again.err) == (1, "", True)


def test_a_site_learned_on_a_laptop_gets_its_keys(site, tmp_path):
    with Store(tmp_path) as store:
        store.add_site("home")
    assert "admin_key" in site("add", "home").out


def test_keys_are_made_adopted_listed_and_revoked(site):
    site("add", "home")
    secret = site("key", "home", "--rights", "Read, scan", "--device", "phone").out.strip()
    assert site("key", "home", "--adopt", "smiths").code == 0
    listed = json.loads(site("keys", "home", "--json").out)[4:]
    assert [(key["rights"], key["device"]) for key in listed] == [("scan,read", "phone"), ("scan", None)]
    assert site("revoke", "home", listed[1]["id"]).code == 0
    table = site("keys", "home").out
    assert len(table.splitlines()) == 6 and secret not in table
    assert "/#sign-in=" in site("link").out


def test_learn_set_enrol_and_remove(site, tmp_path):
    site("add", "home")
    (table := tmp_path / "survey.csv").write_text("scan,room,emitter,rssi\n1,hall,a,-40\n2,den,a,-70\n3,,a,-50\n")
    assert "Added 2 scans" in site("learn", "home", table).err
    assert "Added 0 scans" in site("learn", "home", table).err
    assert json.loads(site("list", "--json").out) == [{"site": "home", "rooms": 2, "failure": None}]
    (layout := tmp_path / "layout.toml").write_text('[[emitters]]\nid = "a"\nroom = "hall"\n')
    assert "1 placed emitters" in site("learn", "home", "--layout", layout).err
    assert "scan_days=2.0\nhistory_days=none" in site("set", "home", "scan-days=2", "history_days=None").out
    (tags := tmp_path / "tags.txt").write_text("tile:1, Keys\n", "utf-8-sig")
    site("enrol", "home", tags)
    with Store(tmp_path) as store:
        assert [(d.name, d.title, d.enrolled) for d in Devices(store.site("home")).all()] == [("tile:1", "Keys", True)]
    site("remove", "home", "--yes")
    assert "no site yet" in site("list").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["keys", "hmoe"], "Sites: home"),
        (["key", "home", "--rights", "write"], "no right 'write'"),
        (["set", "home", "scan_days=0"], "scan_days must be above 0"),
        (["set", "home", "days=3"], "scan_days"),
        (["learn", "home"], "--layout FILE"),
        (["revoke", "home", 99], "no key 99"),
        (["import", "home", __file__], "not a whole export"),
        (["list", "--database", "postgresql://host/name"], "Drop one"),
    ],
)
def test_mistakes_are_explained(site, arguments, cause):
    site("add", "home")
    outcome = site(*arguments)
    assert outcome.code == 1 and cause in outcome.err


def test_the_manual_names_every_option_subcommand_and_setting():
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text("utf-8")
    commands = get_command(serve.app).commands
    names = [option.opts[0] for option in commands["serve"].params]
    names += [*(f"site {name}" for name in commands["site"].commands), *Settings.model_fields]
    assert [name for name in names if f"`{name}" not in manual] == []


def test_serve_explains_bad_options(cli, tmp_path):
    assert "--mqtt URL" in cli("serve", "--data", tmp_path, "--mqtt-password-file", __file__).err
    assert "PEM" in cli("serve", "--data", tmp_path, "--port", 0, "--tls-certificate", __file__).err
    assert "postgresql://" in cli("serve", "--database", "mysql://host/name").err


@pytest.mark.parametrize("name", ["roomprint.db", "roomprint.db-wal", "link", "survey.csv"])
def test_an_export_overwrites_nothing_but_an_export(site, tmp_path, name):
    site("add", "home")
    (tmp_path / "link").symlink_to(tmp_path / "roomprint.db")
    (tmp_path / "survey.csv").write_text("scan,emitter,rssi")
    assert [site("export", "home", "-o", tmp_path / "backup").code for _ in range(2)] == [0, 0]
    outcome = site("export", "home", "-o", tmp_path / name)
    assert (outcome.code, "-o site.jsonl.gz" in outcome.err, "home" in site("list").out) == (1, True, True)


def test_an_export_that_is_terminated_leaves_no_file(site, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        yield b"the first part"
        signal.raise_signal(signal.SIGTERM)

    site("add", "home")
    monkeypatch.setattr(archive, "export", interrupted)
    (folder := tmp_path / "backups").mkdir()
    left = []  # at the moment when the process would end
    default = signal.signal(signal.SIGTERM, lambda *_: left.append(list(folder.iterdir())))
    site("export", "home", "-o", folder / "home.jsonl.gz")
    signal.signal(signal.SIGTERM, default)
    assert left == [[]]
