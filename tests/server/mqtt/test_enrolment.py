import pytest

from roomprint import RoomprintError
from roomprint.server.live.enrolment import read_enrolment

IRK = "00112233445566778899aabbccddeeff"
MAC = "C0:00:00:00:00:01"
UUID = "0a1b2c3d-0000-4000-8000-00000000beef"


def titles(text):
    return {device: fields.get("title") for device, fields in read_enrolment(text).items()}


@pytest.mark.parametrize(
    "text",
    [
        'watch, "Mine, the red one"\n\n# spare\niBeacon:1-7\n',
        "watch;Mine, the red one;\r\niBeacon:1-7;;\r\n",
        "watch\tMine, the red one\niBeacon:1-7",
        "Tags, ward 3\n\nDevice ID;Name\nwatch;Mine, the red one\niBeacon:1-7;\n",
        'sep=,\ntitle,battery,MAC address\n"Mine, the red one",80,watch\n,15,iBeacon:1-7\n',
        "name;owner\nwatch;Mine, the red one\niBeacon:1-7\n",
    ],
)
def test_ways_of_saving(text):
    assert titles(text) == {"watch": "Mine, the red one", "iBeacon:1-7": None}


@pytest.mark.parametrize(
    "text",
    [
        f"Equipment,Beacon\nPump 1,{MAC}",
        f"Beacon,Equipment\n{MAC},Pump 1",
        f"Gerät;Kennung\nPump 1;{MAC}",
        f"Station 3\n\nGerät;Kennung\nPump 1;{MAC}",
        f"Device,MAC\nPump 1,{MAC}",
        f"Name,BLE,Ward\nPump 1,{MAC},3",
        f"ID,Name,MAC\n17,Pump 1,{MAC}",
        f"MAC,UUID,Major,Minor,Name\n{MAC},{UUID},0,0,Pump 1",
        f"Pump 1,{MAC}" + "\n,," * 100_000,
    ],
    ids=range(9),
)
def test_the_column_of_addresses_is_the_devices(text):
    assert titles(text) == {MAC: "Pump 1"}


def test_an_alias_may_come_before_addresses():
    assert titles(f"watch, My watch\n{MAC}, Pump") == {"watch": "My watch", MAC: "Pump"}


@pytest.mark.parametrize(
    "text",
    [
        f"iBeacon:{UUID}-7-300,Keys",
        f"{UUID.upper()}_7_300,Keys",
        f"{UUID.replace('-', '')}_7_300,Keys",
        f"{UUID},7,300,Keys",
        f"Keys,{UUID},7,300",
        f"Name;Minor;Major;UUID\nKeys;300;7;{UUID}",
    ],
)
def test_an_ibeacon_has_one_name_however_it_is_given(text):
    assert titles(text) == {f"iBeacon:{UUID}-7-300": "Keys"}


def test_a_preview_tells_what_each_line_would_do_and_stores_nothing(empty):
    empty.call("PATCH", "devices", [{"name": name, "group": "Pumps", "enrolled": True} for name in (MAC, "watch")])
    before = empty.get("devices"), empty.get("audit")
    listed = f"mac,title,group,irk\n{MAC.replace(':', '')},Pump 1\n\nwatch\nphone,,Pumps,{IRK}"
    shown = empty.request("POST", "devices/list?preview=true", content=listed)
    assert [tuple(outcome.values()) for outcome in shown.json()] == [
        (2, MAC, "Pump 1", "Pumps", False, "changed"),
        (4, "watch", None, "Pumps", False, "unchanged"),
        (5, "phone", None, "Pumps", True, "new"),
    ]
    assert (empty.get("devices"), empty.get("audit")) == before
    stored = empty.request("POST", "devices/list", content=listed).json()
    assert {(d["name"], d["title"], d["group"]) for d in stored} == {
        (outcome["name"], outcome["title"], outcome["group"]) for outcome in shown.json()
    }


def test_one_device_is_checked_as_a_line_is(empty):
    for name in (IRK, MAC[:-3]):
        assert empty.request("PATCH", "devices", json=[{"name": name, "enrolled": True}]).status_code == 422
    assert empty.request("POST", "devices/list").json()["detail"].startswith("The file lists no devices")
    for name in (f"{UUID}_7_300", f"IBEACON:{UUID}-7-300"):
        empty.call("PATCH", "devices", [{"name": name, "enrolled": True}])
    assert [device["name"] for device in empty.get("devices")] == [f"iBeacon:{UUID}-7-300"]


def test_a_title_does_not_pass_for_a_header():
    assert titles("keys, Tag\nlaptop, Mac") == {"keys": "Tag", "laptop": "Mac"}


def test_the_category_becomes_the_group_with_or_without_titles():
    assert read_enrolment("mac,title,Category\npump,Pump 1,Pumps") == {
        "pump": {"title": "Pump 1", "group": "Pumps", "enrolled": True}
    }
    assert read_enrolment("device;category\npump;Pumps\nbed;") == {
        "pump": {"group": "Pumps", "enrolled": True},
        "bed": {"enrolled": True},
    }


def test_devices_are_named_as_receivers_name_them():
    passive, phone = read_enrolment(f"WIFI-AA-BB-CC-00-00-01\nirk:{IRK}")
    assert passive == "wifi-aa:bb:cc:00:00:01"
    assert phone.startswith("irk-") and IRK not in phone


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lists no devices"),
        ("device,title\n", "lists no devices"),
        (f"a\nirk:{IRK}, Mine, the red one", "Line 2 has too many cells"),
        ('a, "Mine\nb, Yours', "Line 1 .* quote"),
        (f"phone, {IRK}", "Line 1: That title looks like an IRK"),
        ("a\n, Keys", "Line 2 needs a device"),
        ("a\n" + "b" * 300, "Line 2 needs a device"),
        ("a" + "," * 200_000 + "b", "Line 1 has over 100 columns"),
        ("\n" * 3_900_000, "lists no devices"),
        ("\n" * 4_000_001, "larger than 4 MB"),
        ("a\n" * 1_000_000, "at most 20,000 devices"),
        (f"a\n\n{IRK}, Mine", "Line 3: That device looks like an IRK"),
        ("ABEiM0RVZneImaq7zN3u/w==", "Line 1: That device looks like an IRK"),
        ("C0:00:00:00:01,Pump", "Line 1: That is not a whole MAC address"),
        (f"Pump 1,C0-00-00-00-01\nPump 2,{MAC}", "Line 1: That is not a whole MAC address"),
        (f"mac\n{MAC}\nC0:00:00:00:0O:02", "Line 3: That is not a whole MAC address"),
        ("mac\nC000000001", "Line 2: That is not a whole MAC address"),
        ("mac\n1.23457E+11", "Line 2: A spreadsheet has rounded"),
        (f"Kennung,Gerät\n{MAC},Pump", "Line 1 could be a device or a heading.* device,title"),
        (f"My watch,watch\nPump,{MAC}", "Line 1 could be a device or a heading.* title,device"),
        (f"uuid,major,minor\n{UUID},7,", "Line 2 needs an iBeacon's UUID"),
    ],
    ids=range(21),
)
def test_a_refusal_names_the_line_but_not_its_secrets(text, cause):
    with pytest.raises(RoomprintError, match=cause) as refusal:
        read_enrolment(text)
    assert IRK not in str(refusal.value)
