"""What a person can type wrongly is refused in people's words."""

import pytest

RENAMING = {"version": 0, "edit": {"do": "rename", "old": "hall", "new": " "}}
ANCHOR = {"anchor": {"latitude": 95, "longitude": 0}}


@pytest.mark.parametrize(
    ("route", "body", "detail", "field"),
    [
        ("POST edits", RENAMING, "The new name must not be empty.", "edit.rename.new"),
        (
            "PATCH settings",
            {"away_seconds": 1e6},
            "The silence that counts as away must be at most 7 days.",
            "away_seconds",
        ),
        ("PATCH settings", {"scan_days": 0}, "The time for which raw scans are kept must be above 0.", "scan_days"),
        ("PATCH devices", [{"name": "a"}, {"name": ""}], "The name in entry 2 must not be empty.", "1.name"),
        ("PUT layout", ANCHOR, "The latitude must be at most 90.", "anchor.AnchorShape.latitude"),
        ("POST keys", {"rights": []}, "The rights must not be empty.", "rights"),
        ("POST learning", {"device": "a", "x": 1}, "A position needs both x and y.", None),
        ("PUT limit?name=Par", {"at_least": 0}, "The minimum must be at least 1.", "at_least"),
        ("PUT limit?name=Par", {"at_least": 5, "at_most": 3}, "The minimum must not be above the maximum.", None),
        ("PATCH settings", {"scandays": 1}, "scandays is not known; check its spelling.", "scandays"),
    ],
)
def test_the_detail_is_for_people_and_the_fields_are_for_programs(empty, route, body, detail, field):
    reply = empty.request(*route.split(), json=body)
    assert (reply.status_code, reply.json()["detail"]) == (422, detail)
    assert next(iter(reply.json()["fields"]), None) == field
