import json

import numpy as np
import pytest

from explicit_da_ros.errors import InputError
from explicit_da_ros.nodes.wiring import objects_for, remappings
from explicit_da_ros.road.maps import load_map


def ego(role="ego_vehicle", town="Town04", spawn_point=""):
    return json.loads(objects_for(role, town, spawn_point))["objects"][1]


def test_the_parameter_file_and_its_page_are_current():
    pytest.importorskip("carla")
    pytest.importorskip("carla_msgs")
    from scripts.write_parameters import contents

    for path, text in contents().items():
        assert path.read_text() == text, "run: python -m scripts.write_parameters"


def test_the_objects_file_spawns_every_sensor_that_the_nodes_read():
    sensors = {sensor["id"] for sensor in ego("hero")["sensors"]}
    topics = [
        name
        for node in ("lane_change_node", "collision_node", "driver_node")
        for name in remappings(node, "hero").values()
    ]
    assert {name.split("/")[3] for name in topics if name.startswith("/carla/hero/")} <= sensors
    assert ego("hero")["id"] == "hero"


def test_the_ego_starts_in_a_middle_lane_of_town04s_highway(data):
    place = ego()["spawn_point"]
    position = np.array([[place["x"], place["y"], place["z"]]])
    match = load_map(data / "maps" / "Town04.xodr").match(position, np.radians([place["yaw"]]))
    assert match.has_left[0] and match.has_right[0] and not match.junction[0]
    assert abs(match.offset[0]) < 0.1 and abs(np.degrees(match.heading[0]) - place["yaw"]) < 1


def test_another_town_gets_the_given_spawn_point_or_the_bridges_choice():
    assert "spawn_point" not in ego(town="Town06")
    assert ego(town="Town06", spawn_point="1,2,3,0,0,90")["spawn_point"]["yaw"] == 90
    with pytest.raises(InputError, match="x,y,z,roll,pitch,yaw"):
        ego(spawn_point="1,2")
