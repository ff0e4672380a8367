"""The simulated world on the CARLA bridge's topics, with its types, QoS and frames."""

from functools import partial

import numpy as np
from carla_msgs.msg import (
    CarlaCollisionEvent,
    CarlaEgoVehicleControl,
    CarlaEgoVehicleStatus,
    CarlaStatus,
    CarlaWorldInfo,
)
from derived_object_msgs.msg import ObjectArray
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from explicit_da_ros.control.vehicle import SIZE
from explicit_da_ros.nodes.base import LATCHED, STREAM
from explicit_da_ros.nodes.vehicle_messages import encode_odometry, pose_of, stamp_of
from explicit_da_ros.recordings.cdr import NS, Header, Writer
from explicit_da_ros.recordings.image_messages import encode_image
from explicit_da_ros.recordings.object_messages import encode_object_array
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.simulation.bicycle import MASS
from explicit_da_ros.simulation.camera import Lens
from explicit_da_ros.simulation.world import World

EGO_ID = "1"
CAMERA = "rgb_front"
OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # the rotation from x forward to z forward, x right


class BridgeTopics:
    """Apart from the latched ones, a message is built only while someone subscribes."""

    def __init__(self, node: Node, role: str, lens: Lens, step_length: float) -> None:
        self._role, self._lens, self._step_length = role, lens, step_length
        publisher = partial(node.create_publisher, qos_profile=STREAM)
        latched = QoSProfile(depth=10, durability=LATCHED.durability)
        self._map = publisher(String, "/carla/map", qos_profile=latched)
        self._world_info = publisher(CarlaWorldInfo, "/carla/world_info", qos_profile=latched)
        self._status = publisher(CarlaStatus, "/carla/status")
        self._clock = publisher(Clock, "clock")
        self._tf = publisher(TFMessage, "/tf", qos_profile=QoSProfile(depth=100))
        self._all_objects = publisher(ObjectArray, "/carla/objects")
        self._objects = publisher(ObjectArray, f"/carla/{role}/objects")
        self._camera_info = publisher(CameraInfo, f"/carla/{role}/{CAMERA}/camera_info")
        self._image = publisher(Image, f"/carla/{role}/{CAMERA}/image")
        self._collision = publisher(CarlaCollisionEvent, f"/carla/{role}/collision")
        self._odometry = publisher(Odometry, f"/carla/{role}/odometry")
        self._vehicle_status = publisher(CarlaEgoVehicleStatus, f"/carla/{role}/vehicle_status")

    def publish_map(self, name: str, opendrive: str) -> None:
        self._world_info.publish(CarlaWorldInfo(map_name=name, opendrive=opendrive))
        self._map.publish(String(data=opendrive))

    def publish_status(self, frame: int, running: bool) -> None:
        if self._status.get_subscription_count():
            self._status.publish(
                bytes(Writer().values("Q", frame).values("f", self._step_length).values("?", 1, running))
            )

    def publish_tick(self, world: World, control: CarlaEgoVehicleControl) -> None:
        ego, car = world.ego, world.car
        header = Header.at(ego.time, "map")
        # Drawing comes first, so that it does not count against the time that the others have to answer.
        image = world.render(self._lens) if self._image.get_subscription_count() else None
        self._clock.publish(bytes(Writer().values("i", *divmod(header.stamp_ns, NS))))
        if self._camera_info.get_subscription_count():
            self._camera_info.publish(self._describe_camera(header))
        if image is not None:
            self._image.publish(
                encode_image(Frame(ego.time, image, "bgra8"), self._frame(CAMERA), header.stamp_ns)
            )
        if self._tf.get_subscription_count():
            self._tf.publish(self._transforms(header, world))
        if self._objects.get_subscription_count():
            self._objects.publish(encode_object_array(world.objects, world.velocities, header.stamp_ns))
        if self._all_objects.get_subscription_count():
            self._all_objects.publish(_with_ego(header, world))
        for contact in world.contacts:
            x, y = MASS * contact.velocity
            event = Writer().header(header._replace(frame_id=self._frame("collision")))
            # The bridge leaves the impulse in CARLA's left-handed frame.
            self._collision.publish(bytes(event.values("I", int(contact.other)).values("d", x, -y, 0)))
        if self._vehicle_status.get_subscription_count():
            self._vehicle_status.publish(_vehicle_status(header, world, control))
        self._odometry.publish(encode_odometry(header, self._role, ego, car.velocity[1], car.yaw_rate))

    def _frame(self, sensor: str) -> str:
        return f"{self._role}/{sensor}"

    def _transforms(self, header: Header, world: World) -> bytes:
        message = Writer().values("I", 2).header(header).string(self._role).values("d", *pose_of(world.ego))
        message.header(header._replace(frame_id=self._role)).string(self._frame(CAMERA))
        return bytes(message.values("d", *self._lens.mount, *OPTICAL))

    def _describe_camera(self, header: Header) -> CameraInfo:
        lens = self._lens
        focal = lens.width / (2 * np.tan(np.radians(lens.fov) / 2))
        matrix = np.array([[focal, 0, lens.width / 2], [0, focal, lens.height / 2], [0, 0, 1]])
        info = CameraInfo(width=lens.width, height=lens.height, distortion_model="plumb_bob", d=[0.0] * 5)
        info.header.stamp, info.header.frame_id = stamp_of(header), self._frame(CAMERA)
        info.k, info.r, info.p = matrix.ravel(), np.eye(3).ravel(), (matrix @ np.eye(3, 4)).ravel()
        return info


def _with_ego(header: Header, world: World) -> bytes:
    ego, others = world.ego, world.objects
    everyone = Objects(
        ego.time,
        [EGO_ID, *others.ids],
        np.vstack([ego.position, others.position]),
        np.r_[ego.yaw, others.yaw],
        np.vstack([SIZE, others.size]),
        np.r_[True, others.is_vehicle],
    )
    return encode_object_array(everyone, np.vstack([world.ego_velocity, world.velocities]), header.stamp_ns)


def _vehicle_status(header: Header, world: World, control: CarlaEgoVehicleControl) -> CarlaEgoVehicleStatus:
    car = world.car
    status = CarlaEgoVehicleStatus(velocity=float(np.hypot(*car.velocity)), control=control)
    status.header.stamp, status.header.frame_id = stamp_of(header), header.frame_id
    acceleration = complex(car.acceleration, car.speed * car.yaw_rate) * np.exp(1j * car.yaw)
    status.acceleration.linear.x, status.acceleration.linear.y = (
        float(acceleration.real),
        float(acceleration.imag),
    )
    status.orientation.z, status.orientation.w = pose_of(world.ego)[5:]
    return status
