"""Layouts as GeoJSON and IMDF."""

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
