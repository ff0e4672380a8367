"""The whole loop with the shipped models: five processes over DDS."""

import json
import signal
import time

import numpy as np
import pytest

pytest.importorskip("carla_msgs")
pytest.importorskip("moderngl")

from carla_msgs.msg import CarlaControl
from nav_msgs.msg import Odometry
from typer.testing import CliRunner
from vision_msgs.msg import Classification

from explicit_da_ros.cli.closed_loop import app
from explicit_da_ros.nodes.rig import EGO, PATIENCE, STATE, running_rig
from explicit_da_ros.recordings.verdict_messages import decode_classification
from explicit_da_ros.recordings.video import read_frames
from explicit_da_ros.simulation.outcomes import judge
from explicit_da_ros.simulation.scenarios import scenario

SIMULATOR = {"fixed_delta_seconds": 0.1, "image_width": 480, "image_height": 360}
CONFLICT = "cut_in:50005"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with running_rig("both", tmp_path_factory.mktemp("logs"), {"simulator_node": SIMULATOR}) as running:
        running.warm_up()
        yield running


@pytest.fixture(scope="module")
def control(rig):
    publisher = rig.node.create_publisher(CarlaControl, "/carla/control", 10)
    rig.wait(publisher.get_subscription_count, "the simulator")
    return publisher


def trajectory(drive):
    return [(ego.time, *ego.position, ego.yaw, ego.speed) for ego in drive.egos], drive.states


def test_a_slowed_predictor_and_a_pause_give_the_same_trajectory(rig, control):
    ticks = []
    plain = rig.drive(CONFLICT)
    assert judge(plain).first_action, "the brake has to act, for its timing to matter"

    rig.watch(Odometry, f"{EGO}/odometry", ticks.append)
    rig.begin(CONFLICT)
    for tick in range(20, 50, 3):
        rig.wait(lambda tick=tick: len(ticks) >= tick, "a tick")
        predictor = rig.processes.running["collision_node" if tick % 2 else "lane_change_node"]
        predictor.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        predictor.send_signal(signal.SIGCONT)
    control.publish(CarlaControl(command=CarlaControl.PAUSE))
    time.sleep(2.0)  # longer than every wall timeout's default
    control.publish(CarlaControl(command=CarlaControl.PLAY))
    assert trajectory(rig.finish()) == trajectory(plain)


def test_a_predictor_that_hangs_stops_the_car_gently_and_its_return_lets_it_go_on(rig, control):
    states = []
    rig.watch(Classification, STATE, lambda raw: states.append(decode_classification(raw)[1][0][0]))
    rig.drive("empty_road:70000")  # until the new subscription is surely matched
    rig.set("simulator_node", real_time_factor=0.1)
    states.clear()
    rig.begin("curves:70002")
    control.publish(CarlaControl(command=CarlaControl.PAUSE))
    rig.set("brake_node", timeout=0.3)
    rig.set("simulator_node", real_time_factor=0.0)
    predictor = rig.processes.running["lane_change_node"]
    predictor.send_signal(signal.SIGSTOP)
    while states.count("stale") < 60:  # tick by tick, so that the scenario cannot run away from the test
        seen = len(states)
        control.publish(CarlaControl(command=CarlaControl.STEP_ONCE))
        rig.wait(lambda seen=seen: len(states) > seen, "a tick")
    rig.set("brake_node", timeout=PATIENCE)
    predictor.send_signal(signal.SIGCONT)
    rig.set("simulator_node", real_time_factor=1.0)
    control.publish(CarlaControl(command=CarlaControl.PLAY))
    rig.wait(lambda: states[-1] == "clear", "the recovery")
    rig.set("simulator_node", real_time_factor=0.0)
    drive = rig.finish()
    speeds = np.array([ego.speed for ego in drive.egos])
    assert speeds.min() == 0
    assert np.diff(speeds)[np.array(drive.states[:-1]) == "stale"].min() / 0.1 > -3
    assert speeds[-1] > 0.9 * speeds[0]


def test_a_short_suite(tmp_path):
    out = tmp_path / "closed_loop.json"
    arguments = ["--conflicts", "4", "--benign", "1", "--seed", "50002", "--jobs", "1", "--out", str(out)]
    result = CliRunner().invoke(app, ["suite", *arguments], catch_exceptions=False)
    report = json.loads(out.read_text())
    assert (report["crashes_without"], report["benign"], report["false_brakes"]) == (4, 1, 0)
    assert report["crashes_with"] <= 1
    assert report["distance_share"] > 0.95
    assert "stopped_car, town" in result.output


def test_the_demo_prints_a_table_and_writes_a_video_of_every_tick(tmp_path):
    out = tmp_path / "demo"
    result = CliRunner().invoke(app, ["demo", CONFLICT, "--out", str(out)], catch_exceptions=False)
    assert all(text in result.output for text in (CONFLICT, "crash at", "no contact", "cut_in at"))
    assert sum(1 for _ in read_frames(out / "demo.mp4")) == 10 * scenario(CONFLICT).duration
    assert (out / "demo.gif").stat().st_size > 10_000
