"""ObjectArray and TrackedObjects, straight from and to their bytes."""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.cdr import PREFIX, Header, Raw, Reader, Writer, reading
from explicit_da_ros.recordings.limits import MAX_OBJECTS
from explicit_da_ros.recordings.message_types import OBJECT_ARRAY, TRACKED_OBJECTS
from explicit_da_ros.recordings.poses import poses_of, yaw_of
from explicit_da_ros.recordings.stamped import Objects

OBJECT_TYPES = (OBJECT_ARRAY, TRACKED_OBJECTS)
PEDESTRIAN, CAR, BARRIER, SIGN = 4, 6, 10, 11  # derived_object_msgs
BOX = 1  # shape_msgs
FIRST_NON_VEHICLE = 7  # in Autoware's labels: pedestrian, animal, hazard and so on
ORIENTATION_AVAILABLE = 2
# Bytes that may follow the last field, once and for each object: Fast DDS overestimates an empty sequence.
PADDING = 8

# Steps over the object at an offset. Returns the offsets of its end, of three fields that its decoder
# needs, and then of each of its length fields.
Step = Callable[[Callable[..., tuple[int]], memoryview, int], tuple[int, ...]]


def decode_objects(raw: Raw, type_name: str) -> Objects:
    """The objects of an ObjectArray, in Foxy's layout or the later one, or of a TrackedObjects."""
    with reading(raw, type_name) as reader:
        header, count = reader.header(), reader.value("I")
        if count > MAX_OBJECTS:
            raise InputError(f"{type_name} claims {count} objects; the limit is {MAX_OBJECTS}")
        if type_name == TRACKED_OBJECTS:
            return _tracked_objects(reader, header, count)
        with suppress(ValueError, IndexError, struct.error):
            return _object_array(reader, header, count, shape_has_polygon=True)
        return _object_array(reader, header, count, shape_has_polygon=False)


def _offsets(reader: Reader, count: int, step: Step, columns: int) -> Ints:
    """What `step` returns for each object, as (columns, count)."""
    body, length_at = reader.body, struct.Struct(f"{reader.order}I").unpack_from
    rows, end, slack = [], reader.at, PADDING * (count + 1)
    for _ in range(count):
        rows.append(step(length_at, body, end))
        end = rows[-1][0]
        # The first object may be aligned differently. The others usually have one layout, and they
        # do if all their length fields equal the second one's.
        stride = end - rows[0][0]
        if len(rows) == 2 and stride % 8 == 0 and 0 <= len(body) - end - (count - 2) * stride <= slack:
            guess = np.array(rows[1])[:, None] + stride * np.arange(-1, count - 1)
            lengths = _view(reader, "u4")[guess[4:, 1:] >> 2]
            if (lengths == lengths[:, :1]).all():
                guess[:, 0] = rows[0]
                return guess
    if not 0 <= len(body) - end <= slack:
        raise ValueError(f"{len(body) + len(PREFIX)} bytes do not match its {count} objects")
    return np.array(rows, dtype=np.int64).reshape(count, columns).T


def _view(reader: Reader, kind: str) -> np.ndarray:
    return np.frombuffer(reader.body, reader.order + kind, len(reader.body) // int(kind[1]))


def _doubles(reader: Reader, offsets: Ints, width: int) -> Floats:
    """(n, width) from n offsets."""
    return _view(reader, "f8")[(offsets[:, None] >> 3) + np.arange(width)].astype(float, copy=False)


def _step_object(
    shape_has_polygon: bool, length_at: Callable[..., tuple[int]], body: memoryview, start: int
) -> tuple[int, ...]:
    name = start + 8  # after the stamp
    name_end = name + 4 + length_at(body, name)[0]
    if body[name_end - 1] or name_end == name + 4:
        raise ValueError("an object's frame_id is not a string")
    number = (name_end + 3) & -4
    pose = (number + 6 + 7) & -8
    outline = pose + 8 * (7 + 6 + 6)  # pose, twist and acceleration
    dimensions = outline + 4 + 12 * length_at(body, outline)[0] + 4
    (sides,) = length_at(body, dimensions)
    if sides > 3:
        raise ValueError(f"a shape has {sides} dimensions")
    label = ((dimensions + 4 + 7) & -8) + 8 * sides if sides else dimensions + 4
    polygon = dimensions
    if shape_has_polygon:
        polygon, label = label, label + 4 + 12 * length_at(body, label)[0]
    return label + 8, number, pose, label, name, outline, dimensions, polygon


def _object_array(reader: Reader, header: Header, count: int, shape_has_polygon: bool) -> Objects:
    step = partial(_step_object, shape_has_polygon)
    _, number, pose, label, _, _, dimensions, _ = _offsets(reader, count, step, columns=8)
    words = _view(reader, "u4")
    poses, labels = _doubles(reader, pose, 7), _view(reader, "u1")[label]
    boxes = words[dimensions >> 2] == 3
    size = _doubles(reader, ((dimensions + 4 + 7) & -8) * boxes, 3)
    size[~boxes] = 0
    is_vehicle = (labels != PEDESTRIAN) & (labels != BARRIER) & (labels != SIGN)
    ids = list(map(str, words[number >> 2].tolist()))
    return Objects(header.time, ids, poses[:, :3], yaw_of(poses[:, 3:]), size, is_vehicle, header.frame_id)


def _step_tracked(length_at: Callable[..., tuple[int]], body: memoryview, start: int) -> tuple[int, ...]:
    labels = start + 16 + 4  # after the UUID and the existence probability
    pose = (labels + 4 + 8 * length_at(body, labels)[0] + 7) & -8
    flags = pose + 8 * (7 + 6 + 6 + 3 * 36)  # pose, twist and acceleration, with their covariances
    footprint = flags + 4
    size = (footprint + 4 + 12 * length_at(body, footprint)[0] + 7) & -8
    return size + 24, start, pose, flags, labels, footprint


def _tracked_objects(reader: Reader, header: Header, count: int) -> Objects:
    end, start, pose, flags, labels, _ = _offsets(reader, count, _step_tracked, columns=6)
    octets, poses = _view(reader, "u1"), _doubles(reader, pose, 7)
    uuids = octets[start[:, None] + np.arange(16)].tobytes().hex(" ", 16).split()
    yaw = np.where(octets[flags] == ORIENTATION_AVAILABLE, yaw_of(poses[:, 3:]), np.nan)

    # Each object takes its most probable label; with none it may be a vehicle.
    counts = _view(reader, "u4")[labels >> 2].astype(np.int64)
    owner, last = np.repeat(np.arange(count), counts), np.cumsum(counts) - 1
    entries = labels[owner] + 4 + 8 * (last[owner] - np.arange(len(owner)))
    ranked = entries[np.lexsort((_view(reader, "f4")[(entries >> 2) + 1], owner))]
    is_vehicle = np.ones(count, bool)
    is_vehicle[counts > 0] = octets[ranked[last[counts > 0]]] < FIRST_NON_VEHICLE
    size = _doubles(reader, end - 24, 3)
    return Objects(header.time, uuids, poses[:, :3], yaw, size, is_vehicle, header.frame_id)


def is_object_id(name: str) -> bool:
    """Whether an ObjectArray, whose ids are 32-bit numbers, can carry this id unchanged."""
    return name.isascii() and name.isdigit() and len(name) <= 10 and str(int(name) % 2**32) == name


def encode_object_array(
    objects: Objects, velocity: Floats | None = None, stamp_ns: int | None = None
) -> bytes:
    """An ObjectArray as the CARLA bridge fills it. `velocity` is (n, 3) m/s in the objects' frame.

    An unknown height stays NaN, and an unknown yaw becomes the zero quaternion.
    """
    if refused := [name for name in objects.ids if not is_object_id(name)]:
        raise InputError(f"an ObjectArray's ids are 32-bit numbers, which {refused[0]!r} is not")
    count = len(objects.ids)
    header = (
        Header.at(objects.time, objects.frame_id) if stamp_ns is None else Header(stamp_ns, objects.frame_id)
    )
    message = Writer().header(header).values("I", count)
    if not count:
        return bytes(message)
    stamp = bytes(Writer().header(header).align(4))[len(PREFIX) :]
    # Every object ends 4 bytes past an 8-byte boundary, so all but the first are laid out alike.
    lead = len(stamp) + 8 + -(4 + len(stamp) + 8) % 8
    layout = {
        "stamp": (f"S{len(stamp)}", 0),
        "id": ("<u4", len(stamp)),
        "classified": ("u1", len(stamp) + 5),
        "pose": (("<f8", 7), lead),
        "velocity": (("<f8", 3), lead + 56),
        "shape": (("<u4", 2), lead + 156),  # its type and its number of dimensions
        "size": (("<f8", 3), lead + 168),
        "label": ("u1", lead + 196),
        "certainty": ("u1", lead + 197),
        "age": ("<u4", lead + 200),
    }
    rows: np.ndarray = np.zeros(count, np.dtype(layout))  # type: ignore[call-overload]
    rows["stamp"], rows["id"], rows["classified"] = stamp, list(map(int, objects.ids)), 1
    rows["pose"], rows["velocity"] = (
        poses_of(objects.position, objects.yaw),
        0 if velocity is None else velocity,
    )
    rows["shape"], rows["size"] = (BOX, 3), objects.size
    rows["label"], rows["certainty"] = np.where(objects.is_vehicle, CAR, PEDESTRIAN), 255
    packed = rows.tobytes()
    message.raw += packed[: len(stamp) + 6]
    return bytes(message.align(8)) + packed[lead:]
