from base64 import b64decode

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import sync_playwright

from roomprint import Layout, Scans
from roomprint.core.layout import Emitter, Plan
from roomprint.reports import charts, evaluate, summary
from roomprint.reports.page import html
from roomprint.simulation import Building

NAMES = ["<b>x</b>", "Küche, 1/2", r"$\broken{$", "_台所 🍳", "bell\x07\x1b[2J", '"><script>document.title=1</script>']


def test_the_page_shows_every_chart_in_a_browser_by_itself_and_names_stay_text(tmp_path, program):
    building = Building(6, 24, floors=2)
    rename = dict(zip(building.rooms, NAMES, strict=True))
    survey, walk = (s.with_columns(room=[rename[r] for r in s.room]) for s in (building.survey(), building.walk(200)))
    result = evaluate(survey, walk, methods=["knn"])
    (path := tmp_path / "report.html").write_text(html(result, "<i>site</i>"), "utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        sections = page.locator("section:has(img) h2").all_inner_texts()
        images = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.src])")
        text, markup = page.inner_text("main"), page.locator("b, i, script").count()
        page.set_viewport_size({"width": 380, "height": 700})
        width = page.evaluate("document.documentElement.scrollWidth")
    assert len(sections) == 5
    assert len(images) == 7 and all(natural_width > 0 for natural_width, _ in images)
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert markup == 0 and all(name in text for name in ["<i>site</i>", *NAMES[:4]])
    assert r"$\broken{$" in b64decode(images[2][1].partition(",")[2]).decode()
    assert summary.shown("mean", result.runs[0].figures["mean"].value) in text
    assert width == 380
    assert "\x1b" not in summary.text(result)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("labels", "images"),
    [({"room": "den"}, 3), ({"x": 4e6, "y": 0}, 4), ({"room": ["a", "b", "", ""], "x": [np.nan, 0, 0, 5], "y": 0}, 5)],
)
def test_the_smallest_surveys_get_a_page(labels, images):
    scans = Scans.from_dicts([{"ap": -50 - step} for step in range(4)], **labels)
    assert html(evaluate(scans, scans, methods=["knn"]), "tiny").count("<img") == images


def test_a_plan_lies_to_scale_under_its_own_floor_and_a_bad_one_is_left_out(tmp_path, caplog):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # stored on its side, as phones do
    Image.new("RGB", (100, 2000), "red").save(tmp_path / "up.jpg", exif=exif)
    (tmp_path / "text.png").write_text("no picture")
    plans = (Plan("up.jpg", 0.01, floor=1, x=-3, y=2), Plan("gone.png", 1), Plan("text.png", 1))
    scans = Scans.from_dicts([{"ap": -50 - step} for step in range(4)], x=[0, 1, 2, 3], y=0, floor=[0, 0, 1, 1])
    (chart,) = charts.error_map(evaluate(scans, scans, methods=["knn"], layout=Layout(plans=plans)), tmp_path)
    ground, upstairs, _ = chart.figure.axes
    assert not ground.images
    assert upstairs.images[0].get_extent() == [-3, 17, 2, 3]
    assert upstairs.images[0].get_array().shape[:2] == (80, 1600)
    assert "gone.png: No such file" in caplog.text and "text.png. This is not a whole" in caplog.text


def test_a_survey_without_labels_gets_a_page():
    layout = Layout(emitters=(Emitter("a", "den"), Emitter("b", "hall")))
    test = Scans.from_dicts([{"a": -45, "b": -80}, {"a": -80, "b": -45}], room=["den", "hall"])
    assert "Which emitters the survey hears" in html(evaluate(test.unlabelled(), test, layout=layout), "placed")
