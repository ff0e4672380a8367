"""Odometry and control commands, to and from the types in `control`."""

import math

import numpy as np
from builtin_interfaces.msg import Time
from carla_msgs.msg import CarlaEgoVehicleControl

from explicit_da_ros.control.vehicle import Command, Ego
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.cdr import NS, Header, Raw, Writer, reading
from explicit_da_ros.recordings.poses import poses_of, yaw_of

_COVARIANCE = bytes(36 * 8)


def stamp_of(header: Header) -> Time:
    seconds, nanoseconds = divmod(header.stamp_ns, NS)
    return Time(sec=seconds, nanosec=nanoseconds)


def pose_of(ego: Ego) -> list[float]:
    """Position and quaternion."""
    return poses_of(ego.position[None], np.array([ego.yaw]))[0].tolist()


def encode_odometry(header: Header, child_frame: str, ego: Ego, sideways: float, yaw_rate: float) -> bytes:
    """The twist is in the vehicle's own frame."""
    message = Writer().header(header).string(child_frame).values("d", *pose_of(ego))
    message.raw += _COVARIANCE
    message.values("d", ego.speed, sideways, 0, 0, 0, yaw_rate).raw += _COVARIANCE
    return bytes(message)


def decode_odometry(raw: Raw) -> tuple[Header, Ego]:
    with reading(raw, "nav_msgs/msg/Odometry") as reader:
        header, _child_frame, values = reader.header(), reader.string(), reader.values("d", 7 + 36 + 6 + 36)
    position, yaw, speed = values[:3], float(yaw_of(np.array([values[3:7]]))[0]), values[7 + 36]
    if not all(abs(value) < 1e8 for value in (*position, yaw, speed)):
        raise InputError(
            "the odometry's position, orientation or speed is not set, or is not a usable number"
        )
    return header, Ego(header.time, np.array(position), yaw, speed)


def command_of(message: CarlaEgoVehicleControl) -> Command:
    """Values beyond their range are cut to it, as CARLA does."""
    if not math.isfinite(message.throttle + message.steer + message.brake):
        raise InputError("the command's throttle, steer or brake is not finite")
    return Command(
        throttle=min(max(message.throttle, 0.0), 1.0),
        steer=min(max(message.steer, -1.0), 1.0),
        brake=min(max(message.brake, 0.0), 1.0),
        reverse=message.reverse,
    )


def fill_command(message: CarlaEgoVehicleControl, header: Header, command: Command) -> CarlaEgoVehicleControl:
    """Write a command into a message, whose gear and hand brake stay as they are."""
    message.header.stamp = stamp_of(header)
    message.throttle, message.steer, message.brake = map(float, command[:3])
    message.reverse = command.reverse
    return message
