import numpy as np
import pytest

pytest.importorskip("carla_msgs")
pytest.importorskip("moderngl")

from carla_msgs import msg as carla
from derived_object_msgs.msg import ObjectArray
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from ros_harness import wait_until
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from explicit_da_ros.nodes.base import LATCHED
from explicit_da_ros.nodes.processes import NodeProcesses
from explicit_da_ros.road.opendrive_writer import highway

EGO = "/carla/hero"
STREAMS = {
    "/clock": Clock,
    "/tf": TFMessage,
    "/carla/status": carla.CarlaStatus,
    "/carla/objects": ObjectArray,
    f"{EGO}/objects": ObjectArray,
    f"{EGO}/odometry": Odometry,
    f"{EGO}/vehicle_status": carla.CarlaEgoVehicleStatus,
    f"{EGO}/rgb_front/image": Image,
    f"{EGO}/rgb_front/camera_info": CameraInfo,
}


@pytest.fixture
def start(probe, tmp_path):
    """Start a paused simulator. It gets a process of its own, as OpenGL and SUMO want one thread."""
    with NodeProcesses(probe.context, tmp_path) as nodes:

        def started(**parameters):
            usual = {"role_name": "hero", "paused": True, "real_time_factor": 0.0, "image_width": 64}
            nodes.start("simulator_node", usual | {"image_height": 48} | parameters)
            return nodes

        yield started


def test_it_speaks_as_the_bridge_does_and_waits_for_each_command(probe, start, tmp_path):
    road = highway([(300, 0), (300, 1 / 200)], start=(0, 0, np.pi / 2))
    (tmp_path / "road.xodr").write_text(road)
    heard = {topic: probe.listen(kind, topic, raw=False) for topic, kind in STREAMS.items()}
    start(map_file=tmp_path / "road.xodr", vehicles=10, command_timeout=600.0)
    control = probe.publisher(carla.CarlaControl, "/carla/control")
    commands = probe.publisher(carla.CarlaEgoVehicleControl, f"{EGO}/vehicle_control_cmd")
    maps = []
    probe.node.create_subscription(String, "/carla/map", maps.append, LATCHED)
    assert wait_until(lambda: maps)[0].data == road
    probe.status("simulator_node")

    odometry = heard[f"{EGO}/odometry"]
    control.publish(carla.CarlaControl(command=carla.CarlaControl.PLAY))
    for tick in range(1, 21):
        wait_until(lambda tick=tick: len(odometry) == tick)
        commands.publish(carla.CarlaEgoVehicleControl(throttle=1.0, steer=0.1))
    probe.status("simulator_node", vehicle_control_cmd_received=20)
    wait_until(lambda: len(odometry) == 21 and all(heard.values()))
    probe.status("simulator_node")
    assert len(odometry) == 21

    last = {topic: messages[-1] for topic, messages in heard.items()}
    own, image = odometry[-1], last[f"{EGO}/rgb_front/image"]
    assert own.header.stamp == image.header.stamp == last["/clock"].clock
    assert (own.header.stamp.sec, own.header.stamp.nanosec, last["/carla/status"].frame) == (
        1,
        50_000_000,
        21,
    )
    assert (own.header.frame_id, own.child_frame_id, image.header.frame_id) == (
        "map",
        "hero",
        "hero/rgb_front",
    )
    assert (image.encoding, image.width, len(image.data)) == ("bgra8", 64, 64 * 48 * 4)
    assert last[f"{EGO}/rgb_front/camera_info"].k[:3] == pytest.approx([32, 0, 32])
    assert [link.child_frame_id for link in last["/tf"].transforms] == ["hero", "hero/rgb_front"]
    # The car heads north and steers right. Odometry is in its own frame, and objects in the map's.
    assert own.twist.twist.linear.x > 2
    assert own.twist.twist.angular.z < 0
    ego, *others = last["/carla/objects"].objects
    assert ego.twist.linear.y > 2
    assert [other.id for other in others] == [other.id for other in last[f"{EGO}/objects"].objects] != []
    assert last[f"{EGO}/vehicle_status"].control.throttle == 1
    for topic in STREAMS:
        qos = probe.node.get_publishers_info_by_topic(topic)[0].qos_profile
        assert (qos.reliability, qos.durability) == (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)


def test_it_steps_once_on_request_and_goes_on_without_commands_after_the_timeout(probe, start):
    odometry = probe.listen(Odometry, f"{EGO}/odometry")
    events = probe.listen(carla.CarlaCollisionEvent, f"{EGO}/collision", raw=False)
    start(scenario="stopped_car:50001", command_timeout=0.001)
    control = probe.publisher(carla.CarlaControl, "/carla/control")
    probe.status("simulator_node")
    control.publish(carla.CarlaControl(command=carla.CarlaControl.STEP_ONCE))
    probe.status("simulator_node", control_received=1)
    assert len(wait_until(lambda: odometry)) == 1
    control.publish(carla.CarlaControl(command=carla.CarlaControl.PLAY))
    (event,) = wait_until(lambda: events)
    assert (event.other_actor_id, event.header.frame_id) == (2, "hero/collision")


def test_a_bad_scenario_ends_it_with_one_line(start):
    nodes = start(scenario="flying:1")
    assert nodes.running["simulator_node"].wait(120) == 1
    assert nodes.log("simulator_node").startswith("error: unknown scenario 'flying:1'")
