from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.road.lane import Lane, join_lanes, straight_road, wrap_angle
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import Road, highway, write_opendrive


def at(*points):
    return np.array(points, float)


def beside(lane_map, lane, s, offset):
    centre, heading = lane_map.pose(lane, s)
    return centre + np.stack([-np.sin(heading), np.cos(heading), 0 * heading], -1) * offset[:, None], heading


@given(
    curvature=st.floats(-0.03, 0.03),
    start=st.tuples(st.floats(-5e6, 5e6), st.floats(-5e6, 5e6), st.floats(-4, 4)),
    seed=st.integers(0, 1000),
)
def test_a_point_beside_a_lane_is_matched_back_to_it(curvature, start, seed):
    lane_map = LaneMap(parse_opendrive(highway([(30, 0), (70, curvature)], 2, 1, start=start)))
    rng = np.random.default_rng(seed)
    lane, offset = rng.integers(0, 3, 200), rng.uniform(-1.7, 1.7, 200)
    s = rng.uniform(0, 1, 200) * lane_map.length[lane]
    position, heading = beside(lane_map, lane, s, offset)
    match = lane_map.match(position, heading)
    np.testing.assert_array_equal(match.lane, lane)
    np.testing.assert_allclose(match.offset, offset, atol=0.01)
    np.testing.assert_allclose(match.s, s, atol=0.1)
    np.testing.assert_allclose(wrap_angle(match.heading - heading), 0, atol=0.01)


@given(st.floats(-4, 4), st.floats(-50, 50))
def test_the_edge_of_the_map_does_not_depend_on_where_the_road_lies(turn, shift):
    lane_map = LaneMap(parse_opendrive(highway([(20, 0)], 1, start=(shift, 0, turn))))
    s, offset = (grid.ravel() for grid in np.meshgrid(np.arange(-2.05, 22, 0.5), np.arange(-3.2, 3.3, 0.2)))
    match = lane_map.match(beside(lane_map, np.zeros(len(s), int), s, offset)[0])
    np.testing.assert_array_equal(match.lane == 0, (abs(offset) < 2.75) & (abs(s - 10) < 11))


def test_off_the_map_there_is_no_match():
    position = at((50, 30, 0), (np.nan, -2, 0), (np.inf, -np.inf, 0), (1e300, 0, 0), (50, -2, np.nan))
    match = LaneMap(straight_road([3.5], 100)).match(position)
    assert match.lane.tolist() == [-1, -1, -1, -1, 0]
    assert np.isnan(match.offset[:4]).all()


def test_lanes_of_unequal_width_meet_at_their_boundary_whatever_the_history():
    lane_map = LaneMap(straight_road([3.0, 4.5], 100))
    match = lane_map.match(at((50, -2.99, 0), (50, -3.01, 0)), previous=np.array([1, 0]))
    assert match.lane.tolist() == [0, 1]
    assert (match.has_left.tolist(), match.has_right.tolist()) == ([False, True], [True, False])


def test_heading_picks_between_crossing_roads_and_rules_out_the_wrong_way():
    roads = [Road([(100, 0)], 1), Road([(100, 0)], 1, start=(48.25, -50, np.pi / 2))]
    lane_map = LaneMap(parse_opendrive(write_opendrive(roads)))
    match = lane_map.match(at(*[(50, -1.75, 0)] * 3), np.array([0, np.pi / 2, np.pi]))
    assert match.lane.tolist() == [0, 1, -1]


def test_height_picks_between_a_bridge_and_the_road_below_and_history_where_it_is_unknown():
    (below,) = straight_road([3.5], 100)
    lane_map = LaneMap([below, replace(below, centre=below.centre + np.array([0, 0.5, 7]))])
    assert lane_map.match(at((50, -1.25, 0.5), (50, -1.75, 7.5))).lane.tolist() == [0, 1]
    flat = at((50, -1.25, np.nan), (50, -1.75, np.nan))
    assert lane_map.match(flat, previous=np.array([0, 1])).lane.tolist() == [0, 1]


def test_a_lane_that_loops_over_itself_is_matched_on_the_right_level():
    angle = np.linspace(0, 4 * np.pi, 400)
    helix = Lane(np.stack([20 * np.cos(angle), 20 * np.sin(angle), angle], 1), np.full(400, 3.5))
    match = LaneMap([helix]).match(at((-20, 0, np.pi), (-20, 0, 3 * np.pi)))
    np.testing.assert_allclose(match.s, [20 * np.pi, 60 * np.pi], atol=0.1)


def test_roads_with_opposite_reference_lines_join_without_a_jump():
    roads = [Road([(50, 0)], 2, 2), Road([(50, 0)], 2, 2, start=(100, 0, np.pi))]
    lane_map = LaneMap(parse_opendrive(write_opendrive(roads)))
    match = lane_map.match(at(*[(x, -5, 0) for x in np.arange(40, 60, 0.3)]), np.zeros(67))
    first, second = dict.fromkeys(match.lane.tolist())
    assert lane_map.lanes[first].successors == (second,)
    np.testing.assert_allclose(match.offset, 0.25, atol=1e-6)
    assert match.has_left.all()


def test_a_stub_is_not_its_own_successor():
    lanes = [straight_road([3.5], length, (x, 0))[0] for x, length in [(0, 10), (10, 0.2), (10.2, 10)]]
    assert [lane.successors for lane in join_lanes(lanes)] == [(1, 2), (2,), ()]


@pytest.mark.parametrize("town", ["Town03", "Town04"])
def test_a_drive_through_a_town_stays_on_its_centre_line(data, town):
    lane_map, rng = load_map(data / "maps" / f"{town}.xodr"), np.random.default_rng(0)
    lane = rng.integers(len(lane_map.lanes), size=100)
    s, previous, offsets = np.zeros(100), lane.copy(), []
    for _ in range(200):
        match = lane_map.match(*lane_map.pose(lane, s), previous)
        offsets.append(match.offset)
        previous, s = match.lane, s + 1.5
        for car in range(100):
            while s[car] > lane_map.length[lane[car]]:
                s[car] -= lane_map.length[lane[car]]
                lane[car] = rng.choice(lane_map.lanes[lane[car]].successors or [lane[car]])
    assert (np.abs(offsets) < 0.15).mean() > 0.995
