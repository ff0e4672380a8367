import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.errors import InputError
from explicit_da_ros.road import opendrive
from explicit_da_ros.road.lane import wrap_angle
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway

ROAD = highway([(60, 0), (60, 0.01)], lanes=2, oncoming_lanes=1)


def with_shape(shape, length=60):
    return highway([(length, 0)], lanes=2, oncoming_lanes=2).replace("<line />", shape)


def assert_agrees_with_carla(text, tolerance):
    carla = pytest.importorskip("carla")
    waypoints = carla.Map("map", text).generate_waypoints(3.0)
    poses = [waypoint.transform for waypoint in waypoints]
    position = np.array([(pose.location.x, -pose.location.y, pose.location.z) for pose in poses])
    heading = -np.radians([pose.rotation.yaw for pose in poses])
    match = LaneMap(parse_opendrive(text)).match(position, heading)
    width_error = match.width - [waypoint.lane_width for waypoint in waypoints]
    heading_error = wrap_angle(match.heading - heading)
    agrees = (abs(match.offset) < tolerance) & (abs(heading_error) < 0.05) & (abs(width_error) < 0.01)
    assert agrees.mean() > 0.995


@pytest.mark.parametrize("town", ["Town03", "Town04", "Town06"])
def test_towns_agree_with_carla(data, town):
    assert_agrees_with_carla((data / "maps" / f"{town}.xodr").read_text(), tolerance=0.05)


@pytest.mark.parametrize(
    "shape",
    [
        '<arc curvature="-0.02" />',
        '<spiral curvStart="0" curvEnd="0.03" />',
        '<poly3 a="0" b="0" c="0.002" d="-0.00001" />',
        '<paramPoly3 aU="0" bU="1" cU="0" dU="0" aV="0" bV="0" cV="0.002" dV="0" pRange="arcLength" />',
        '<paramPoly3 aU="0" bU="60" cU="0" dU="0" aV="0" bV="0" cV="8" dV="-2" pRange="normalized" />',
    ],
)
def test_each_curve_agrees_with_carla(shape):
    assert_agrees_with_carla(with_shape(shape), tolerance=0.03)


@given(st.floats(-0.05, 0.05), st.floats(5, 100))
def test_a_spiral_of_constant_curvature_is_an_arc(curvature, length):
    spiral = parse_opendrive(with_shape(f'<spiral curvStart="{curvature}" curvEnd="{curvature}" />', length))
    arc = parse_opendrive(with_shape(f'<arc curvature="{curvature}" />', length))
    np.testing.assert_allclose(spiral[0].centre, arc[0].centre, atol=1e-6)


def test_neighbours_run_the_same_way():
    inner, outer, oncoming = parse_opendrive(ROAD)
    assert [(lane.left, lane.right) for lane in (inner, outer, oncoming)] == [(-1, 1), (0, -1), (-1, -1)]
    np.testing.assert_allclose([inner.centre[0, 1], outer.centre[0, 1]], [-1.75, -5.25])
    np.testing.assert_allclose(oncoming.centre[-1], [0, 1.75, 0])


def test_left_hand_traffic_reverses_lanes_and_sides():
    inner, outer, _ = parse_opendrive(ROAD.replace("<road ", '<road rule="LHT" '))
    assert inner.centre[-1, 0] == 0
    assert (inner.left, outer.right) == (1, 0)


def test_a_shoulder_parts_neighbours():
    text = highway(lanes=3).replace('id="-2" type="driving"', 'id="-2" type="shoulder"')
    assert [(lane.left, lane.right) for lane in parse_opendrive(text)] == [(-1, -1), (-1, -1)]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + ROAD.replace("\n", "\r\n").encode(),
        b"\n\n" + ROAD.encode(),
        ROAD.replace("utf-8", "utf-16").encode("utf-16"),
        ROAD.replace("<OpenDRIVE>", '<OpenDRIVE xmlns="urn:asam">').encode(),
        ROAD.replace("driving", "Driving").encode(),
    ],
    ids=["windows", "blank-lines", "utf-16", "namespace", "case"],
)
def test_a_map_as_tools_save_it_gives_the_same_lanes(saved, tmp_path):
    (tmp_path / "map.xodr").write_bytes(saved)
    for lane, clean in zip(load_map(tmp_path / "map.xodr").lanes, parse_opendrive(ROAD), strict=True):
        np.testing.assert_array_equal(lane.centre, clean.centre)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not well-formed"),
        (ROAD[:400], "not well-formed"),
        ("<html/>", "root element is <html>"),
        ("<OpenDRIVE/>", "no driving lanes"),
        (re.sub("<planView>.*</planView>", "", ROAD, flags=re.S), "road 1 of the map: it has no <geometry>"),
        (ROAD.replace("<line />", "<wiggle />"), "not a line, arc"),
        (ROAD.replace('a="3.5"', 'a="nan"'), "<width> needs a finite number for a"),
        (ROAD.replace('a="3.5"', 'a="3,5"'), "not '3,5'"),
        (ROAD.replace('a="3.5"', 'a="1e6"'), "wider than"),
        (re.sub("<width[^>]*>", "", ROAD), "has no <width>"),
        (ROAD.replace('length="120"', 'length="1e12"'), "km of lanes"),
    ],
    ids=range(11),
)
def test_a_malformed_map_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        LaneMap(parse_opendrive(text))


def test_a_huge_file_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(opendrive, "MAX_BYTES", 100)
    (tmp_path / "big.xodr").write_text(ROAD)
    with pytest.raises(InputError, match=r"big\.xodr.*limit"):
        load_map(tmp_path / "big.xodr")


@given(st.data())
def test_a_damaged_attribute_gives_a_usable_map_or_an_input_error(data):
    spot = data.draw(st.sampled_from(list(re.finditer(r'(?<==")[^"]*', ROAD))))
    value = data.draw(st.sampled_from(["", "0", "-5", "1e308", "-1e308", "1e-300", "inf", "x", "7"]))
    with contextlib.suppress(InputError):
        lane_map = LaneMap(parse_opendrive(ROAD[: spot.start()] + value + ROAD[spot.end() :]))
        assert np.isfinite(lane_map.pose(0, 1.0)[0]).all()
