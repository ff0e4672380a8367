import contextlib
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lanelet2_projection import map_coordinates
from explicit_da_ros.road.maps import load_map


def local_map(backwards=(), tags=""):
    """Two lanes of 3.5 m along x, in two stretches of 50 m, as Autoware's tools save them."""
    parts = []
    for edge in range(3):
        for stop in range(3):
            parts.append(
                f'<node id="{edge}{stop}" lat="" lon=""><tag k="local_x" v="{50 * stop}"/>'
                f'<tag k="local_y" v="{-3.5 * edge}"/></node>'
            )
        for stretch in range(2):
            stops = [stretch, stretch + 1][:: -1 if 2 * edge + stretch in backwards else 1]
            parts += [
                f'<way id="1{edge}{stretch}">',
                *(f'<nd ref="{edge}{stop}"/>' for stop in stops),
                "</way>",
            ]
    for lane, stretch in np.ndindex(2, 2):
        parts.append(
            f'<relation id="2{lane}{stretch}"><member type="way" role="left" ref="1{lane}{stretch}"/>'
            f'<member type="way" role="right" ref="1{lane + 1}{stretch}"/>'
            f'<tag k="type" v="lanelet"/>{tags}</relation>'
        )
    return f"<osm>{''.join(parts)}</osm>"


def load(folder, text):
    (folder / "map.osm").write_text(text)
    return load_map(folder / "map.osm")


@given(st.sets(st.integers(0, 5)))
def test_lanes_do_not_depend_on_the_way_that_bounds_are_drawn(tmp_path, backwards):
    lane_map = load(tmp_path, local_map(backwards))
    links = [(lane.successors, lane.left, lane.right) for lane in lane_map.lanes]
    assert links == [((1,), -1, 2), ((), -1, 3), ((3,), 0, -1), ((), 1, -1)]
    match = lane_map.match(np.array([[70, -5, 0.0]]))
    np.testing.assert_allclose([match.lane, match.s, match.offset, match.width], [[3], [20], [0.25], [3.5]])


def test_a_two_way_lanelet_has_a_lane_each_way(tmp_path):
    lane_map = load(tmp_path, local_map(tags='<tag k="one_way" v="no"/>'))
    match = lane_map.match(np.array([[70, -5, 0.0]] * 2), np.array([0, np.pi]))
    np.testing.assert_allclose(match.offset, [0.25, -0.25])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (local_map()[:-9], "well-formed"),
        (local_map(tags='<tag k="subtype" v="crosswalk"/>'), "no lanelets that cars drive on"),
        (local_map().replace('way id="100"', 'way id="9"'), "way 100"),
        (local_map().replace('v="50"', 'v="far"'), "no number"),
        (local_map().replace('v="100"', 'v="1e7"'), "limit"),
        (local_map().replace("local_x", "x"), "neither"),
    ],
)
def test_a_bad_map_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


@given(st.lists(st.tuples(st.integers(0, len(local_map())), st.text('019-e"x', max_size=2)), max_size=3))
def test_any_edit_gives_lanes_or_an_input_error(tmp_path, edits):
    text = local_map()
    for place, insertion in edits:
        text = text[:place] + insertion + text[place + 1 :]
    with contextlib.suppress(InputError):
        assert load(tmp_path, text).lanes


def test_projections(tmp_path):
    pytest.importorskip("lanelet2")
    degrees, unknown = np.array([[45.0, 9.0], [45.001, 9.0]]), np.full((2, 2), np.nan)
    # Zone 32's meridian has the easting 500 km, and the meridian arc to 45 degrees is 4,984,944.4 m.
    north = 4_984_944.4 * 0.9996 % 100_000
    np.testing.assert_allclose(map_coordinates(degrees, unknown, tmp_path)[0] % 1e5, [0, north], atol=0.1)
    for kind, east in (("LocalCartesianUTM", 0), ("TransverseMercator", 2.5)):
        origin = f"map_origin: {{latitude: 45, longitude: {9 + east}}}"
        (tmp_path / "map_projector_info.yaml").write_text(f"projector_type: {kind}\n{origin}")
        found = map_coordinates(degrees + np.array([0, east]), unknown, tmp_path)
        np.testing.assert_allclose(found, [[0, 0], [0, 111.132 * 0.9996]], atol=0.01)


def test_a_real_map_agrees_with_the_lanelet2_library(data, tmp_path):
    lanelet2 = pytest.importorskip("lanelet2")
    path = shutil.copy(data / "maps" / "lanelet2_example.osm", tmp_path)
    info = "projector_type: LocalCartesianUTM\nmap_origin: {latitude: 49, longitude: 8.4}"
    (tmp_path / "map_projector_info.yaml").write_text(info)
    lanes, rules = load_map(path).lanes, lanelet2.traffic_rules
    car = rules.create(rules.Locations.Germany, rules.Participants.Vehicle)
    theirs = lanelet2.io.load(path, lanelet2.projection.UtmProjector(lanelet2.io.Origin(49, 8.4)))
    graph = lanelet2.routing.RoutingGraph(theirs, car)
    ends = np.array([lane.centre[[0, -1], :2] for lane in lanes])

    def ours(lanelet):
        line = list(lanelet.centerline)
        distance = np.abs(ends - [[point.x, point.y] for point in (line[0], line[-1])]).max(axis=(1, 2))
        assert distance.min() < 1e-3
        return distance.argmin()

    drivable = [way for each in theirs.laneletLayer for way in (each, each.invert()) if car.canPass(way)]
    assert len(drivable) == len(lanes)
    links = []
    for lanelet in drivable:
        lane, left = lanes[ours(lanelet)], graph.left(lanelet) or graph.adjacentLeft(lanelet)
        assert lane.left == (ours(left) if left else -1)
        links += [ours(following) in lane.successors for following in graph.following(lanelet)]
    assert np.mean(links) > 0.97
