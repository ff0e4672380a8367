import numpy as np
import pytest

from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane import wrap_angle
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway

pytest.importorskip("libsumo")
from explicit_da_ros.simulation.traffic import Traffic, simulate_tracks

ROAD = highway([(100, 0), (200, 1 / 150)], oncoming_lanes=1, start=(500, -300, 2.0))


def test_traffic_is_seeded_replenished_and_on_the_maps_lanes():
    first, again, other = (simulate_tracks(ROAD, 40, 6, seed, step_length=0.1) for seed in (1, 1, 2))
    assert np.array_equal(first.position, again.position) and not np.array_equal(
        first.position, other.position
    )
    assert len(set(first.ids)) > 6 and len(list(first.frames())[-1].ids) >= 4
    match = LaneMap(parse_opendrive(ROAD)).match(first.position, first.yaw)
    assert (match.lane >= 0).mean() > 0.99
    assert np.nanmedian(np.abs(wrap_angle(match.heading - first.yaw))) < 0.02


def test_drivers_queue_behind_a_standing_ego_that_is_no_object():
    with Traffic(highway([(300, 0)], lanes=1), vehicles=3, step_length=0.1) as traffic:
        for _ in range(600):
            traffic.place_ego(np.array([200.0, -1.75, 0.0]), 0.0, 0.0)
            objects = traffic.step()
    assert len(objects.ids) == 3 and 185 < objects.position[:, 0].max() < 196


def test_a_map_that_sumo_cannot_read_is_named():
    with pytest.raises(InputError, match="SUMO cannot import"):
        Traffic("<OpenDRIVE>")
