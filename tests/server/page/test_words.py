"""The page speaks to people who do not program."""

import io
import shlex
import time

import fastexcel
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect
from typer.testing import CliRunner

from roomprint.cli import site
from roomprint.store import Store


def test_the_sign_in_screens_command_works_and_any_title_names_a_site(visitor, spawn, tmp_path):
    server = spawn("--data", tmp_path / "my data").ready()
    visitor.page.goto(server.url)
    command = shlex.split(visitor.page.locator(".copyable code").inner_text())
    visitor.page.goto(CliRunner().invoke(site.app, command[2:]).stdout.strip())
    for title in ("Дом", "Дача", "Straße 5"):
        visitor.fill("Name of the site", title)
        visitor.press("Make the site")
        expect(visitor.page).to_have_title(f"Get started · {title}")
        visitor.page.goto(f"{server.url}/#new-site")
    with Store(tmp_path / "my data") as store:
        assert [status.name for status in store.sites()] == ["site", "site-2", "strasse-5"]
    assert server.http.get("/v1/sign-in").json() == {"options": f"--port {server.http.base_url.port}", "provider": None}


def test_a_word_is_no_number_and_keeping_less_deletes_at_once(admin, home, flat):
    home.call("PATCH", "settings", {"history_days": 90})
    home.call("PATCH", "devices", [{"name": "tag", "title": "Keys"}])
    home.new_key("read", device="tag")
    home.send(flat.scan("hall"), time=time.time() - 40 * 86_400)
    admin.go("Settings", "Keys")
    admin.sees("only Keys")
    admin.go("Site")
    admin.fill("Days to keep room history", "")
    admin.keys(*"thirty", "Enter")
    assert not admin.page.locator("form").evaluate("form => form.checkValidity()")
    assert home.get("history", start=0, end=time.time() - 35 * 86_400) != []
    admin.fill("Days to keep room history", "30")
    admin.fill("Name of the site", "Our flat")
    admin.press("Save")
    admin.answer("Keep less")
    assert home.get("history", start=0, end=time.time() - 35 * 86_400) == []
    expect(admin.page.locator("#header .site")).to_have_text("Our flat")


def test_a_failure_covers_nothing_and_goes_with_the_next_success(admin, home, tmp_path):
    admin.go("Plan")
    chooser = admin.page.locator("[type=file][accept^=image]")
    (huge := tmp_path / "huge.png").write_bytes(bytes(20_000_001))
    chooser.set_input_files(huge)
    admin.sees("The picture is over 20 MB")
    notice, view = (admin.page.locator(part).bounding_box() for part in (".notice.bad", "main"))
    assert notice["y"] + notice["height"] <= view["y"]
    admin.press("Add a floor")
    admin.answer("Add")
    expect(admin.page.locator(".notice.bad")).to_have_count(0)

    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (80, 40)).save(file := io.BytesIO(), "WEBP", exif=exif)
    chooser.set_input_files({"name": "turned.webp", "mimeType": "image/webp", "buffer": file.getvalue()})
    admin.sees("It covers 15.0 m by 30.0 m")
    served = Image.open(
        io.BytesIO(home.request("GET", "picture", params={"name": home.get("pictures")[0]["name"]}).content)
    )
    assert (served.size, served.getexif().get(ExifTags.Base.Orientation)) == ((40, 80), None)


def test_stairs_are_marked(admin, home, wait_for):
    square = [[0, 0], [4, 0], [4, 4], [0, 4]]
    home.call(
        "PUT",
        "layout",
        {"outlines": [{"room": r, "points": square, "floor": n} for n, r in enumerate(["hall", "study"])]},
    )
    admin.go("Plan")
    admin.sees("1 outlined on this floor")
    before = admin.drawing(layer=0)
    admin.press("Add a door")
    admin.page.get_by_label("To").last.select_option("study")
    admin.answer("Add")
    wait_for(lambda: admin.drawing(layer=0) != before)


def test_downloaded_fixes_have_titles_and_local_times(admin, home, flat):
    home.call("PATCH", "devices", [{"name": "ac:23:3f:a0:00:01", "title": "=Keys"}])
    home.send(flat.scan("hall"), "ac:23:3f:a0:00:01")
    admin.go("Settings", "Downloads")
    (fix,) = fastexcel.read_excel(admin.download("Fixes as Excel")).load_sheet(0).to_polars().to_dicts()
    assert (fix["device"], fix["time"].timestamp()) == ("=Keys", pytest.approx(home.get("devices")[0]["seen"], abs=1))


def test_refusals_are_in_plain_words(editor, empty):
    editor.expects_failed_requests = True
    for verb in (editor.answer, editor.press):
        editor.press("Add a floor")
        editor.fill("Name", "Attic")
        verb("Add")
    expect(editor.page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Attic")
    editor.fill("Number", "3")
    editor.answer("Add", {"Name": "Roof"})

    damaged = {"name": "plan.zip", "mimeType": "application/zip", "buffer": b"PK\x03\x04" + bytes(range(256))}
    editor.page.get_by_label("Upload GeoJSON or IMDF").set_input_files(damaged)
    expect(editor.page.locator(".notice.bad")).to_contain_text("damaged")

    editor.go("Settings", "Site")
    for label, text in [("Name of the site", "  "), ("Seconds of silence until away", "700000")]:
        editor.fill(label, text)
        assert not editor.page.get_by_label(label).evaluate("input => input.checkValidity()")
