"""Messages and bags made with rosbags alone, so that they are independent of the readers under test."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from explicit_da_ros.recordings import message_types as types

STORES = {"jazzy": Stores.ROS2_JAZZY, "foxy": Stores.ROS2_FOXY, "noetic": Stores.ROS1_NOETIC}
CUSTOM = "acme_msgs/msg/Battery"


@cache
def store(distro="jazzy"):
    result = get_typestore(STORES[distro])
    for name, text in {**types.DEFINITIONS, CUSTOM: "float32 charge"}.items():
        if name not in result.types:
            result.register(get_types_from_msg(text, name))
    return result


def build(type_name, values, distro="jazzy"):
    """A message from nested dicts. Fields that are left out are zero or empty."""

    def field(kind, detail, value):
        if kind == Nodetype.NAME:
            return build(detail, value or {}, distro)
        if kind == Nodetype.BASE:
            return ("" if detail[0] == "string" else 0) if value is None else value
        (inner, inner_detail), length = detail
        if inner == Nodetype.NAME:
            return [build(inner_detail, each, distro) for each in value or []]
        return np.array([0] * length * (kind == Nodetype.ARRAY) if value is None else value, inner_detail[0])

    fields = store(distro).fielddefs[type_name][1]
    return store(distro).types[type_name](**{name: field(*about, values.get(name)) for name, about in fields})


def serialised(type_name, values, distro="jazzy", **options):
    write = store(distro).serialize_ros1 if distro == "noetic" else store(distro).serialize_cdr
    return bytes(write(build(type_name, values, distro), type_name, **options))


def header(time, frame="map"):
    seconds, nanoseconds = divmod(round(time * 1e9), 10**9)
    return {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame}


def xyz(x, y, z=0.0):
    return {"x": x, "y": y, "z": z}


def turn(yaw):
    return {"z": np.sin(yaw / 2), "w": np.cos(yaw / 2)}


def object_array(time, cars, frame="map", velocity=(0, 0), label=6):
    """`cars` maps each id to x, y and yaw."""
    objects = [
        {
            "header": header(0, frame),
            "id": number,
            "pose": {"position": xyz(x, y), "orientation": turn(yaw)},
            "twist": {"linear": xyz(*velocity)},
            "shape": {"type": 1, "dimensions": [4.5, 1.8, 1.5]},
            "classification": label,
            "classification_certainty": 255,
        }
        for number, (x, y, yaw) in cars.items()
    ]
    return types.OBJECT_ARRAY, {"header": header(time, frame), "objects": objects}


def tracked_objects(time, cars, frame="map", velocity=(0, 0)):
    objects = [
        {
            "object_id": {"uuid": list(number.to_bytes(16, "big"))},
            "classification": [{"label": 1, "probability": 1.0}],
            "kinematics": {
                "pose_with_covariance": {"pose": {"position": xyz(x, y), "orientation": turn(yaw)}},
                "twist_with_covariance": {"twist": {"linear": xyz(*velocity)}},
                "orientation_availability": 2,
            },
        }
        for number, (x, y, yaw) in cars.items()
    ]
    return types.TRACKED_OBJECTS, {"header": header(time, frame), "objects": objects}


def tf(time, parent, child, x, y, yaw):
    transform = {"translation": xyz(x, y), "rotation": turn(yaw)}
    return types.TF, {
        "transforms": [{"header": header(time, parent), "child_frame_id": child, "transform": transform}]
    }


def image(time, pixels, encoding="bgr8"):
    height, width = pixels.shape[:2]
    shape = {"height": height, "width": width, "step": pixels[0].nbytes, "encoding": encoding}
    return types.IMAGE, {"header": header(time, "camera"), "data": pixels.ravel().view(np.uint8), **shape}


def text(data):
    return types.STRING, {"data": data}


def write_bag(path, messages, storage="mcap", compression=None, distro="jazzy", silent=()):
    """`messages` are (topic, time, (type, values or bytes)). `silent` are (topic, type) with no message."""
    if distro == "noetic":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    with writer:
        connect = cache(lambda topic, kind: writer.add_connection(topic, kind, typestore=store(distro)))
        for topic, kind in silent:
            connect(topic, kind)
        for topic, time, (kind, values) in messages:
            raw = values if isinstance(values, bytes) else serialised(kind, values, distro)
            writer.write(connect(topic, kind), round(time * 1e9), raw)
    return path


def as_old_bare_file(folder):
    """A sqlite3 bag as its one file, with Foxy's tables: no definitions and no schema version."""
    (file,) = folder.glob("*.db3")
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    return file.rename(folder.with_suffix(".db3"))


def overtaking(time):
    """On a road of 3.5 m lanes along x: car 1 keeps its lane, and car 2 crosses to the left at 8 s."""
    shift = 3.5 * (1 - np.cos(np.pi * np.clip((time - 5.5) / 4.9, 0, 1))) / 2
    return {1: (10 + 20 * time, -8.75, 0.0), 2: (30 + 20 * time, -5.25 + shift, 0.0)}
