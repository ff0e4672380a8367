import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.control.driver import STOP, Driver, DrivingSettings
from explicit_da_ros.control.route import Route
from explicit_da_ros.control.vehicle import Command, Ego
from explicit_da_ros.road.lane import straight_road
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway
from explicit_da_ros.simulation.scripted import ScriptedTraffic
from explicit_da_ros.simulation.world import free_world

BENDS = LaneMap(parse_opendrive(highway([(200, 0), (60, 1 / 25), (60, -1 / 25), (150, 0)], lanes=1)))


def drive(lane_map, speed, seconds):
    """Speeds, sideways accelerations and lane matches of a drive from a standstill."""
    world = free_world(lane_map, ScriptedTraffic([], 0.1, seconds), 0.1, look=0)
    driver, command, rows = Driver(lane_map, DrivingSettings(speed=speed)), Command(), []
    for _ in range(round(seconds / 0.1)):
        world.step(command)
        command = driver.update(world.ego)
        rows.append(
            [*world.ego.position, world.ego.yaw, world.car.speed, world.car.speed * world.car.yaw_rate]
        )
    rows = np.array(rows)
    return rows[:, 4], rows[:, 5], lane_map.match(rows[:, :3], rows[:, 3])


def test_it_reaches_its_set_speed():
    speeds, _, match = drive(LaneMap(straight_road([3.5], 2000)), 25, 30)
    assert speeds[-1] == pytest.approx(25, abs=0.1)
    assert speeds.max() < 25.5
    assert np.abs(match.offset).max() < 0.01


def test_it_slows_for_tight_curves_and_stops_before_the_road_ends():
    speeds, sideways, match = drive(BENDS, 20, 60)
    assert speeds.max() > 18
    assert np.abs(sideways).max() < 3.6
    assert np.abs(match.offset).max() < 0.5
    assert speeds[-1] == 0
    assert 2 < BENDS.length[0] - match.s[-1] < 10


@pytest.mark.parametrize("town", ["Town03", "Town04"])
def test_it_keeps_its_lane_through_a_real_towns_joins_and_junctions(data, town):
    speeds, _, match = drive(load_map(data / "maps" / f"{town}.xodr"), 20, 120)
    assert len(set(match.lane)) > 8
    assert match.lane.min() >= 0
    assert np.abs(match.offset).max() < 0.8
    assert speeds[50:].min() > 2


def test_it_steers_with_carlas_sign():
    left_of_centre = Ego(0.0, np.array([50.0, -1.0, 0.0]), 0.0, 10.0)
    assert Driver(BENDS, DrivingSettings()).update(left_of_centre).steer > 0


def test_it_stops_off_the_map_and_when_facing_the_wrong_way():
    for position, yaw in (((50.0, 40.0, 0.0), 0.0), ((50.0, -1.75, 0.0), np.pi)):
        driver = Driver(BENDS, DrivingSettings())
        assert driver.update(Ego(0.0, np.array(position), yaw, 10.0)) == STOP
        assert not driver.on_road


@given(st.floats(1, 460), st.floats(-5, 5))
def test_projecting_undoes_placing(along, offset):
    route = Route(BENDS, 0)
    _, found_along, found_offset = route.project(route.place(along, offset)[0], 0, route.length)
    assert (found_along, found_offset) == pytest.approx((along, offset), abs=0.15)
