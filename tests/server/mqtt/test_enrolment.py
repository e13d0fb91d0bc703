import pytest

from roomprint import RoomprintError
from roomprint.server.live.enrolment import read_enrolment

IRK = "00112233445566778899aabbccddeeff"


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
        ("," * 200_000 + "\nb" * 200, "Line 1 cannot be read"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_line_but_not_its_secrets(text, cause):
    with pytest.raises(RoomprintError, match=cause) as refusal:
        read_enrolment(text)
    assert IRK not in str(refusal.value)
