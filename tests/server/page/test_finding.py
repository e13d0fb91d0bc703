"""A ward finds its equipment among thirty tags."""

import pytest
from playwright.sync_api import expect

ROOMS = [
    {"room": room, "points": [[5 * i, 0], [5 * i + 5, 0], [5 * i + 5, 4], [5 * i, 4]]}
    for i, room in enumerate(("kitchen", "hall", "study"))
]
# Notes where the canvases put each text, by the text.
NOTE_TEXTS = """() => {
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.texts = {};
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        texts[text] = [x, y - 6, x + this.measureText(text).width, y + 6];
        fillText.call(this, text, x, y);
    };
}"""


def address(number):
    return f"ac:23:3f:a0:07:{number:02x}"


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.fixture
def ward(home, flat):
    """Pumps 1 to 10 are in the kitchen, 11 to 20 in the hall, and ten beds in the study."""
    home.call("PUT", "layout", {"outlines": ROOMS, "doors": [["kitchen", "hall"], ["hall", "study"]]})
    pumps = [{"name": address(n), "title": f"Infusion pump {n}", "group": "Pumps"} for n in range(1, 21)]
    beds = [{"name": address(n), "title": f"Bed {n}", "group": "Furniture"} for n in range(21, 31)]
    home.call("PATCH", "devices", pumps + beds)
    home.call("PATCH", "settings", {"away_seconds": 3600})
    scans = [{"device": address(n + 1), "wifi": flat.scan(flat.rooms[n // 10])} for n in range(30)]
    home.call("POST", "scans", scans)
    return home


@pytest.mark.parametrize("visitor", ["phone"], indirect=True)
def test_search_finds_a_group_a_number_and_an_address_and_rows_tell_tags_apart(ward, admin):
    found = admin.page.locator(".occupancy .chip > span:not(.dot)")
    for search, titles in [
        ("infusion 7", ["Infusion pump 7"]),
        ("AC233FA00711", ["Infusion pump 17"]),
        ("ac-23-3f-a0-07-15", ["Bed 21"]),
        ("furniture", [f"Bed {n}" for n in range(21, 31)]),
        ("hall pump 12", ["Infusion pump 12"]),
    ]:
        admin.fill("Find a device or room", search)
        expect(found).to_have_text(titles)

    ward.call("PATCH", "devices", [{"name": address(7), "title": f"Infusion pump, {'very ' * 12}old, 7"}])
    admin.go("History")
    admin.page.get_by_label("Device").select_option("")
    expect(admin.page.locator(".who")).to_have_count(30)
    assert admin.page.locator(".who").evaluate_all("rows => rows.every(row => row.scrollWidth <= row.clientWidth)")
    assert admin.fits_the_screen()


def test_labels_keep_off_the_names_of_rooms(ward, admin, flat):
    admin.sees("30 devices in 3 rooms")
    admin.page.evaluate(NOTE_TEXTS)
    for width in (1280, 1000, 700, 360):
        admin.page.set_viewport_size({"width": width, "height": 800})
        admin.drawing()
        admin.page.evaluate("texts = {}")
        admin.press("Show all")
        admin.drawing()
        texts = admin.page.evaluate("texts")
        labels = [box for text, box in texts.items() if text.startswith(("Infusion", "Bed"))]
        assert labels
        assert not any(overlap(label, texts[room]) for label in labels for room in flat.rooms)
