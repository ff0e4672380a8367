"""The launch files under the real `ros2 launch`. These run under `colcon test`, and skip without ROS."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import pytest
from ament_index_python import get_package_prefix
from ros_harness import wait_until
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification, Detection3DArray

from explicit_da_ros.bundle.store import SHIPPED
from explicit_da_ros.recordings.image_messages import encode_image
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.road.opendrive_writer import highway

# Not imported here, because importing it changes this process's logging.
pytestmark = pytest.mark.skipif(not find_spec("launch_ros"), reason="needs launch_ros")

# The arguments that the bridge's two launch files declare.
BRIDGE_ARGUMENTS = {
    "carla_ros_bridge": (
        "host port timeout passive synchronous_mode synchronous_mode_wait_for_vehicle_control_command "
        "fixed_delta_seconds town register_all_sensors ego_vehicle_role_name"
    ),
    "carla_spawn_objects": "objects_definition_file spawn_point_ego_vehicle spawn_sensors_only",
}
# Notes what it was given. In the bridge's place it starts the embedded simulator, which has the same topics.
STAND_IN = """
import json, pathlib
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

def start(context):
    given = {{name: context.launch_configurations[name] for name in {names}}}
    pathlib.Path({note!r}).write_text(json.dumps(given))
    if "town" not in given:
        return []
    wait = "synchronous_mode_wait_for_vehicle_control_command"
    parameters = {{"role_name": given["ego_vehicle_role_name"], wait: given[wait] == "True", "vehicles": 5,
                  "image_width": 160, "image_height": 120}}
    return [Node(package="explicit_da_ros", executable="simulator_node", parameters=[parameters])]

def generate_launch_description():
    declared = [DeclareLaunchArgument(name, default_value="default") for name in {names}]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
"""


@pytest.fixture
def launch(probe, tmp_path):
    @contextmanager
    def running(file, **arguments):
        environment = {
            **os.environ,
            "ROS_DOMAIN_ID": str(probe.context.get_domain_id()),
            "ROS_LOG_DIR": str(tmp_path / "log"),
            "AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}",
        }
        command = ["ros2", "launch", "explicit_da_ros", file, *(f"{k}:={v}" for k, v in arguments.items())]
        with (tmp_path / "output").open("w") as output:
            process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)
            print(text := (tmp_path / "output").read_text())
        assert "process has died" not in text and "Traceback" not in text

    return running


@pytest.fixture
def bridge(tmp_path):
    """Installs stand-ins for the bridge's packages. Yields a port of our own, where no server listens."""
    pytest.importorskip("carla")
    pytest.importorskip("libsumo")
    index = tmp_path / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True)
    for package, names in BRIDGE_ARGUMENTS.items():
        (index / package).touch()
        (tmp_path / "share" / package).mkdir()
        text = STAND_IN.format(names=names.split(), note=str(tmp_path / f"{package}.json"))
        (tmp_path / "share" / package / f"{package}.launch.py").write_text(text)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def wait_for_verdict(probe):
    answers = probe.listen(Classification, "/collision_node/output/collision", raw=False)
    wait_until(lambda: answers and answers[-1].results, timeout=120)


def wait_for_clear_road(probe):
    states = probe.listen(Classification, "/brake_node/output/state", raw=False)
    wait_until(lambda: states and states[-1].results[0].class_id == "clear", timeout=120)


def test_predictors_take_the_role_and_a_parameter_file(launch, probe, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        "collision_node:\n  ros__parameters:\n    model: nowhere\n    threads: 2\n"
    )
    with launch(
        "predictors.launch.py",
        role="hero",
        params_file=tmp_path / "mine.yaml",
        collision_model=SHIPPED / "collision",
    ):
        assert probe.status("lane_change_node", "waiting for /carla/hero/objects")
        assert probe.status("collision_node", "waiting for /carla/hero/rgb_front/image")


def test_nodes_start_although_colcon_wrote_another_interpreter_into_the_scripts(launch, probe, tmp_path):
    shutil.copytree(get_package_prefix("explicit_da_ros"), tmp_path, dirs_exist_ok=True)
    for script in (tmp_path / "lib" / "explicit_da_ros").iterdir():
        script.write_text("#!/bin/false\n" + script.read_text())
    with launch("predictors.launch.py"):
        assert probe.status("collision_node", "waiting for")


def test_the_native_camera_reaches_the_collision_node(launch, probe):
    answers = probe.listen(Classification, "/collision_node/output/collision")
    with launch("carla_native.launch.py"):
        camera = probe.publisher(Image, "/carla/hero/rgb/image")
        probe.status("collision_node")
        camera.publish(encode_image(Frame(0.0, np.zeros((60, 80, 4), np.uint8), "bgra8"), "rgb"))
        assert wait_until(lambda: answers)


def test_replay_answers_up_to_the_end_of_the_bag_and_ends(launch, probe, cli, tmp_path):
    (tmp_path / "road.xodr").write_text(highway())
    (tmp_path / "car.csv").write_text(
        "time,id,x,y\n" + "".join(f"{k / 10},1,{2 * k},-5\n" for k in range(80))
    )
    cli("convert", tmp_path / "car.csv", "--map", tmp_path / "road.xodr", "--out", tmp_path / "bag")
    answers = probe.listen(Detection3DArray, "/lane_change_node/output/lane_changes", raw=False)
    with launch("replay.launch.py", bag=tmp_path / "bag") as process:
        assert process.wait(120) == 0
    # This listener may be discovered after the first answers.
    steps = [round(10 * answer.header.stamp.sec + answer.header.stamp.nanosec / 1e8) for answer in answers]
    assert steps[-30:] == list(range(50, 80))
    assert answers[-1].detections[0].results[1].hypothesis.score > 0.5


def test_the_simulator_closes_the_loop(launch, probe):
    pytest.importorskip("moderngl")
    with launch("simulator.launch.py", scenario="following:1"):
        wait_for_clear_road(probe)


def test_carla_runs_in_lock_step_under_the_chosen_role(launch, probe, bridge, tmp_path):
    with launch("carla.launch.py", role="car7", host="127.0.0.1", port=bridge):
        wait_for_clear_road(probe)
        assert probe.status("traffic_node", f"waiting for CARLA at 127.0.0.1:{bridge}")
    given = json.loads((tmp_path / "carla_ros_bridge.json").read_text())
    assert (given["town"], given["port"], given["timeout"]) == ("Town04", str(bridge), "60")
    assert given["synchronous_mode_wait_for_vehicle_control_command"] == "True"
    objects = json.loads((tmp_path / "carla_spawn_objects.json").read_text())["objects_definition_file"]
    assert '"id": "car7"' in (tmp_path / objects).read_text()


def test_watching_carla_sends_no_command_and_does_not_hold_the_bridge(launch, probe, bridge, tmp_path):
    with launch("carla.launch.py", control="false", host="127.0.0.1", port=bridge):
        wait_for_verdict(probe)
        assert probe.node.count_publishers("/carla/ego_vehicle/vehicle_control_cmd") == 0
    given = json.loads((tmp_path / "carla_ros_bridge.json").read_text())
    assert given["synchronous_mode_wait_for_vehicle_control_command"] == "False"
