import subprocess
import sys
import time

import numpy as np
import pytest

pytest.importorskip("carla_msgs")

from carla_msgs.msg import CarlaEgoVehicleControl
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from ros_harness import wait_until
from rosgraph_msgs.msg import Clock
from vision_msgs.msg import Classification

from explicit_da_ros.control.vehicle import Ego
from explicit_da_ros.nodes.brake_node import BrakeNode
from explicit_da_ros.nodes.vehicle_messages import decode_odometry, encode_odometry, stamp_of
from explicit_da_ros.recordings.cdr import Header
from explicit_da_ros.recordings.verdict_messages import encode_classification

NODE = "brake_node"


def odometry(stamp, frame="map", x=0.0):
    return encode_odometry(
        Header.at(stamp, frame), "car", Ego(stamp, np.array([x, 2, 3]), 1.0, 10.0), 0.1, 0.2
    )


class Bench:
    """A brake on simulated time, with the test as its driver, collision predictor and simulator."""

    def __init__(self, probe, timeout):
        probe.host(BrakeNode, use_sim_time=True, use_lane_changes=False, timeout=timeout)
        self.sent = probe.listen(CarlaEgoVehicleControl, f"/{NODE}/output/command", raw=False)
        self.states = probe.listen(Classification, f"/{NODE}/output/state", raw=False)
        self.odometry = probe.publisher(Odometry, f"/{NODE}/input/odometry")
        self.commands = probe.publisher(CarlaEgoVehicleControl, f"/{NODE}/input/command")
        self.warnings = probe.publisher(Classification, f"/{NODE}/input/warning")

    def warn(self, stamp, name):
        self.warnings.publish(encode_classification(Header.at(stamp, "camera"), [(name, 0.99)]))

    def answer(self, number):
        wait_until(lambda: min(len(self.sent), len(self.states)) >= number)
        return self.sent[number - 1], self.states[number - 1].results[0].class_id

    def tick(self, stamp, name="safe"):
        """With an unstamped command, as most drivers send."""
        number = len(self.sent) + 1
        self.commands.publish(
            CarlaEgoVehicleControl(throttle=0.5, steer=-0.25, gear=2, manual_gear_shift=True)
        )
        self.odometry.publish(odometry(stamp))
        self.warn(stamp, name)
        return self.answer(number)


def test_odometry_bytes_agree_with_rclpy():
    message = deserialize_message(odometry(1.5), Odometry)
    twist = message.twist.twist
    assert (message.child_frame_id, twist.linear.x, twist.linear.y, twist.angular.z) == ("car", 10, 0.1, 0.2)
    _, ego = decode_odometry(odometry(1.5))
    assert [ego.time, *ego.position, ego.yaw, ego.speed] == pytest.approx([1.5, 0, 2, 3, 1, 10])


def test_one_command_a_tick_once_the_predictor_has_answered(probe):
    bench = Bench(probe, timeout=600.0)
    command, state = bench.tick(1.0)
    assert (command.throttle, command.steer, command.gear, state) == (0.5, -0.25, 2, "clear")
    for _ in range(3):
        bench.commands.publish(CarlaEgoVehicleControl(throttle=0.5))
    bench.odometry.publish(odometry(1.5))
    probe.status(NODE, odometry_received=2, command_received=4)
    assert len(bench.sent) == 1
    bench.warn(1.5, "collision")
    assert bench.answer(2)[1] == "collision"
    command, _ = bench.tick(2.0, "collision")
    assert (command.throttle, command.brake, command.header.stamp.sec) == (0, 1, 2)
    probe.status(NODE, state="collision", reason="collision warning")
    assert len(bench.sent) == 3


def test_silence_times_out_into_a_gentle_stop_that_names_the_input(probe):
    bench = Bench(probe, timeout=0.1)
    bench.odometry.publish(odometry(1.0))
    command, state = bench.answer(1)
    assert (state, command.throttle) == ("stale", 0)
    assert 0 < command.brake < 0.4
    probe.status(NODE, reason="no recent command")


def test_a_late_driver_is_stale_and_one_on_another_clock_is_not(probe):
    bench = Bench(probe, timeout=0.0)
    bench.odometry.publish(odometry(100.0))
    for count, (tick, stamp, state) in enumerate([(101.0, 96.0, "stale"), (102.0, 1.7e9, "clear")], 1):
        bench.answer(count)
        command = CarlaEgoVehicleControl(throttle=0.5)
        command.header.stamp = stamp_of(Header.at(stamp, ""))
        bench.commands.publish(command)
        bench.warn(tick, "safe")
        probe.status(NODE, command_received=count, warning_received=count)
        bench.odometry.publish(odometry(tick))
        assert bench.answer(count + 1)[1] == state


@pytest.mark.parametrize("node", ["brake_node", "driver_node", "simulator_node"])
def test_a_missing_message_package_is_named_in_one_line(node, tmp_path):
    (tmp_path / "carla_msgs.py").write_text("raise ModuleNotFoundError(name='carla_msgs')")
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import explicit_da_ros.nodes.{node}"
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert result.stderr.startswith("error: this needs the ROS package carla_msgs")


def test_lost_odometry_stops_the_car_but_a_pause_sends_nothing(probe):
    bench = Bench(probe, timeout=600.0)
    clock = probe.publisher(Clock, "/clock")
    clock.publish(Clock(clock=stamp_of(Header.at(1.0, ""))))
    bench.tick(1.0)
    time.sleep(1.0)
    assert len(bench.sent) == 1
    stamps = iter(range(2, 10_000))
    wait_until(
        lambda: clock.publish(Clock(clock=stamp_of(Header.at(next(stamps), "")))) or len(bench.sent) > 1
    )
    command, state = bench.answer(2)
    assert (state, command.throttle) == ("stale", 0)


def test_bad_messages_are_skipped_and_the_node_carries_on(probe):
    bench = Bench(probe, timeout=600.0)
    for raw in (odometry(0.5, x=np.nan), odometry(0.5)[:90], odometry(0.5, frame="odom")):
        bench.odometry.publish(raw)
    probe.status(NODE, odometry_rejected=3)
    bench.commands.publish(CarlaEgoVehicleControl(throttle=float("nan")))
    bench.warn(0.5, "fine")
    probe.status(NODE, command_rejected=1, warning_rejected=1)
    assert bench.sent == []
    assert bench.tick(1.0)[1] == "clear"
