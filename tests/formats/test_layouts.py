"""Layouts as GeoJSON and IMDF."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from roomprint import Layout, RoomprintError
from roomprint.core.earth import Anchor
from roomprint.core.layout import Emitter, Outline, Plan, Sensor, Storey
from roomprint.formats import read_layout, write_layout

HERE = Anchor(48.1, 11.5)


def box(left, right, bottom=0.0, top=4.0):
    return ((left, bottom), (right, bottom), (right, top), (left, top))


def feature(kind, key, points=None, holes=(), **properties):
    def drawn(ring):
        return [[float(angle) for angle in HERE.degrees(*point)[::-1]] for point in ring]

    geometry = points and {"type": "LineString", "coordinates": drawn(points)}
    if points and len(points) > 2:
        geometry = {"type": "Polygon", "coordinates": [drawn((*ring, ring[0])) for ring in (points, *holes)]}
    return {"type": "Feature", "id": key, "feature_type": kind, "geometry": geometry, "properties": properties}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


IMDF = {
    "level": collection(
        feature("level", "g", box(0, 12), ordinal=0, name={"de": "Erdgeschoss"}),
        feature("level", "u", box(0, 12), ordinal=1, name={"de": "1"}),
    ),
    "unit": collection(
        feature("unit", "a", box(0, 4), [box(1, 2, 1, 2)], level_id="g", category="room", name={"de": "Ku\u0308che"}),
        feature("unit", "w", box(4, 4.2), level_id="g", category="concrete", name=None),
        feature("unit", "b", box(4.2, 8), level_id="g", category="walkway", name=None),
        feature("unit", "s", box(8, 12), level_id="g", category="stairs", name=None),
        feature("unit", "t", box(8, 12), level_id="u", category="stairs", name=None),
        feature("unit", "c", box(0, 8), level_id="u", category="office", name={"de": "1.10"}),
    ),
    "opening": collection(
        feature("opening", "1", ((4, 1), (4, 2)), level_id="g"),
        feature("opening", "2", ((8, 1), (8, 2)), level_id="g"),
        feature("opening", "outside", ((0, 1), (0, 2)), level_id="g"),
    ),
    "relationship": collection(feature("relationship", "r", origin={"id": "t"}, destination={"id": "c"})),
}


def test_imdf_gives_outlines_floors_and_doors(save, tmp_path):
    with zipfile.ZipFile(tmp_path / "venue.zip", "w") as archive:
        for name, text in IMDF.items():
            archive.write(save(text, f"venue/{name}.geojson"), f"venue/{name}.geojson")
    layout = read_layout(tmp_path / "venue.zip")
    assert layout == read_layout(tmp_path / "venue")
    assert layout.outlines[0] == Outline("Küche", box(0, 4), holes=(box(1, 2, 1, 2),))
    assert [(o.room, o.floor) for o in layout.outlines[1:]] == [
        ("walkway 1", 0),
        ("stairs 1", 0),
        ("stairs 2", 1),
        ("1.10", 1),
    ]
    way = ["Küche", "walkway 1", "stairs 1", "stairs 2", "1.10"]
    assert set(map(frozenset, layout.doors)) == {frozenset(way[i : i + 2]) for i in range(4)}
    assert layout.floors == (Storey(0, name="Erdgeschoss"),)
    with pytest.raises(RoomprintError, match="whole IMDF archive"):
        read_layout(tmp_path / "venue" / "unit.geojson")


def test_plain_geojson_is_read_in_a_given_frame(save):
    rooms = feature(None, 1, box(0, 4), name="den", level="B1"), feature(None, 2, box(4, 8), Room="hall", floor=-1)
    path = save(collection(*rooms, feature(None, 3, ((4, 1), (4, 2)), door="yes", level=-1)))
    layout = read_layout(path, replace(HERE, x=10))
    assert layout.outlines == (Outline("den", box(10, 14), -1), Outline("hall", box(14, 18), -1))
    assert set(*layout.doors) == {"den", "hall"}


@pytest.mark.parametrize("name", ["plan.geojson", "plan.zip", "plan.toml"])
def test_a_layout_comes_back(tmp_path, name):
    layout = Layout(
        (("den", "hall"), ("hall", "loft"), ("loft", "undrawn")),
        (
            Outline("den", box(0, 4)),
            Outline("hall", box(4, 8), holes=(box(5, 6, 2, 1),)),
            Outline("loft", box(0, 8), 1, "B"),
        ),
        (Plan("ground.png", 0.02),),
        (Emitter("aa:bb:cc:00:00:01", "den"), Emitter("beacon", x=1.5, y=2, floor=3)),
        (Storey(1, "B", "Roof"),),
        replace(HERE, bearing=33),
        (Sensor("binary_sensor.den", "den"),),
    )
    write_layout(layout, tmp_path / name)
    assert read_layout(tmp_path / name) == layout


def test_geojson_is_written_longitude_first_and_needs_an_anchor(tmp_path):
    layout = Layout(outlines=(Outline("den", box(0, 4)),))
    with pytest.raises(RoomprintError, match="no anchor"):
        write_layout(layout, tmp_path / "plan.geojson")
    write_layout(replace(layout, anchor=HERE), tmp_path / "plan.geojson")
    unit = json.loads((tmp_path / "plan.geojson").read_text())["features"][-1]
    np.testing.assert_allclose(unit["geometry"]["coordinates"][0][0], [11.5, 48.1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "FeatureCollection", "features": [', "not a valid GeoJSON"),
        (collection(), "no rooms"),
        (collection(7), "not a valid GeoJSON"),
        (collection({"geometry": {"type": "Polygon", "coordinates": [[[0, 0]]]}}), "not a valid GeoJSON"),
        (collection(feature(None, 1, box(0, 4), level="mezzanine")), "'mezzanine' must be a whole number"),
    ],
    ids=range(5),
)
def test_bad_geojson_is_named(save, text, cause):
    with pytest.raises(RoomprintError, match=cause):
        read_layout(save(text))


def test_where_outlines_overlap_the_smallest_counts():
    layout = Layout(outlines=(Outline("hall", box(0, 9)), Outline("booth", box(1, 2)), Outline("wing", box(0, 20))))
    x = np.array([1.5, 5, 15, 25])
    assert list(layout.rooms_at(x, np.ones(4), np.zeros(4), np.full(4, "", object))) == ["booth", "hall", "wing", ""]


def plain(points, **properties):
    return feature(None, "", points, **properties)


def rooms_and_doors(layout):
    return [(outline.room, outline.floor) for outline in layout.outlines], {"-".join(sorted(d)) for d in layout.doors}


@pytest.mark.parametrize(
    "other",
    [
        plain(box(4, 4.2), type="wall"),
        plain(box(4, 4.2)),
        plain(box(1, 2, 4, 4.2), name="Window 3"),
        plain(box(-1, 9, -1, 5), type="building_outline"),
        plain(box(-1, 9, -1, 5), name="Town hall"),
        plain(box(0, 8, 4, 20), landuse="grass"),
        plain(box(0, 8, 4, 20), amenity="parking", name="Visitors"),
        plain(box(0, 8, 4, 20), name="Car park"),
    ],
    ids=range(8),
)
def test_what_is_no_room_takes_no_door(save, caplog, other):
    rooms = plain(box(0, 4), name="den"), plain(box(4.2, 8), name="hall")
    layout = read_layout(save(collection(other, *rooms, plain(box(4, 4.2, 1, 2), type="door"))))
    assert rooms_and_doors(layout) == ([("den", 0), ("hall", 0)], {"den-hall"})
    assert "no rooms: 1." in caplog.text


def test_a_hall_with_booths_and_a_shape_that_says_so_are_rooms(save):
    booths = plain(box(1, 2), name="booth 1"), plain(box(3, 4), name="booth 2")
    shapes = collection(plain(box(0, 9), name="hall"), *booths, plain(box(9, 20), name="Car park", type="room"))
    assert len(read_layout(save(shapes)).outlines) == 4


@pytest.mark.parametrize("span", ["0;1;2", "0-2"])
def test_stairs_are_on_each_of_their_levels(save, span):
    rooms = {"den": "0", "gallery": "0.5", "loft": "2"}
    shapes = [plain(box(0, 4), indoor="room", name=name, level=level) for name, level in rooms.items()]
    doors = [plain(((4, 1), (4, 2)), door="yes", level=level) for level in rooms.values()]
    stairs, pond = plain(box(4, 6), indoor="room", name="stairs", level=span), plain(box(9, 19), name="pond")
    assert rooms_and_doors(read_layout(save(collection(*shapes, stairs, pond, *doors)))) == (
        [("den", 0), ("gallery", 0), ("loft", 2), ("stairs", 0), ("stairs", 1), ("stairs", 2)],
        {"den-stairs", "gallery-stairs", "loft-stairs"},
    )


def test_a_wall_is_no_room_in_any_language(save):
    shapes = {"Küche": box(0, 4), "Wand 1": box(4, 4.24), "Flur": box(4.24, 8), "Schrank": box(8, 8.7, 0, 0.7)}
    layout = read_layout(save(collection(*(plain(ring, name=name) for name, ring in shapes.items()))))
    assert [outline.room for outline in layout.outlines] == ["Küche", "Flur", "Schrank"]


def test_a_stray_shape_does_not_make_degrees_metres(save, caplog):
    stray = {"feature_type": "unit", "geometry": {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [0, 1], [0, 0]]]}}
    layout = read_layout(save(collection(stray, plain(box(0, 4), name="den"), plain(box(4, 8), name="hall"))))
    assert layout.outlines == (Outline("den", box(0, 4)), Outline("hall", box(4, 8)))
    assert "far from all the others" in caplog.text


def scribble(corners):
    return f'[[outlines]]\nroom = "den"\npoints = {np.random.default_rng(0).uniform(0, 9, (corners, 2)).tolist()}\n'


def test_walls_may_cross_a_few_times(save):
    assert len(read_layout(save(scribble(20))).outlines) == 1


def zipped(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("unit.geojson", text)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: "a." * 30_000 + "a = 1", "several dots"),
        (lambda: '"a" . ' * 30_000 + "a = 1", "several dots"),
        (lambda: "".join(f"[a{n}.b]\n" for n in range(150_001)), "over 150,000 keys"),
        (lambda: zipped(" " * (51 << 20)), "unpacks to over 50 MB"),
        (lambda: zipped("[" + "{}," * 2_000_000), "over 3,000,000 values"),
        (lambda: collection(*[{}] * 100_001), "over 100,000 features"),
        (lambda: collection(*[plain(box(0, 4), category="stairs", level=n % 2) for n in range(200)]), "on top of"),
        (lambda: collection(plain(box(0, 4), level="0-999")), "over 200 floors"),
        (lambda: zipped(IMDF["unit"])[:-30], "damaged or cut-off zip"),
        (lambda: scribble(10_001), "'den' has over 10,000 corners"),
        (lambda: scribble(5000), "cross each other over 10,000 times"),
        (lambda: scribble(100) * 20, "cross each other over 10,000 times"),
    ],
    ids=range(12),
)
def test_what_is_past_a_limit_or_damaged_is_refused(save, content, cause):
    with pytest.raises(RoomprintError, match=cause):
        read_layout(save(content()))


def test_dots_in_texts_and_comments_are_no_keys(save):
    assert read_layout(save("""# v1.2.3\ndoors = [["1.2.3", 'a.b.c']]""")).doors == (("1.2.3", "a.b.c"),)
