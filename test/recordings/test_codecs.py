"""The byte codecs against rclpy's serialiser."""

import contextlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recording_builders import header, image, object_array, serialised, tf, tracked_objects, turn, xyz

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import message_types as types
from explicit_da_ros.recordings import verdict_messages as verdicts
from explicit_da_ros.recordings.cdr import Header, read_header
from explicit_da_ros.recordings.image_messages import decode_image, encode_image, to_bgr
from explicit_da_ros.recordings.limits import MAX_OBJECTS
from explicit_da_ros.recordings.object_messages import decode_objects, encode_object_array
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.recordings.transforms import Transforms

NAMES = st.text("abc_/é", max_size=11)
NUMBERS = st.floats(-1e6, 1e6)
HEADERS = st.builds(Header, st.integers(0, 2**31 * 10**9 - 1), NAMES)
POLYGONS = st.lists(st.just(xyz(1.0, 2.0, 3.0)), max_size=3).map(lambda points: {"points": points})
POSES = st.tuples(NUMBERS, NUMBERS, NUMBERS, st.floats(-3.1, 3.1))


def ros_class(type_name):
    package, _, name = type_name.split("/")
    return getattr(pytest.importorskip(f"{package}.msg"), name)


def rclpy_reads(raw, type_name):
    return pytest.importorskip("rclpy.serialization").deserialize_message(raw, ros_class(type_name))


def rclpy_writes(type_name, values):
    message = rclpy_reads(serialised(type_name, values), type_name)
    return pytest.importorskip("rclpy.serialization").serialize_message(message)


def pose(values):
    return {"position": xyz(*values[:3]), "orientation": turn(values[3])}


@st.composite
def alike_or_not(draw, layout):
    """Objects as (id, pose, layout). All alike takes the fast path, and one odd one must leave it."""
    usual = draw(layout)
    layouts = draw(st.lists(st.just(usual), max_size=7) | st.lists(st.just(usual) | layout, max_size=7))
    return [(draw(st.integers(0, 2**32 - 1)), draw(POSES), each) for each in layouts]


@st.composite
def some_objects(draw, names):
    rows = draw(st.lists(st.tuples(names, POSES, st.booleans()), max_size=6))
    poses = np.array([row[1] for row in rows]).reshape(-1, 4)
    vehicles = np.array([row[2] for row in rows], bool)
    return Objects(
        1.25, [row[0] for row in rows], poses[:, :3], poses[:, 3], abs(poses[:, :3]), vehicles, draw(NAMES)
    )


def assert_poses(found, rows):
    expected = np.array([row[1] for row in rows]).reshape(-1, 4)
    np.testing.assert_array_equal(found.position, expected[:, :3])
    np.testing.assert_allclose(found.yaw, expected[:, 3], atol=1e-9)


@pytest.mark.parametrize("writer", ["rclpy", "foxy", "big-endian"])
@given(
    frame=NAMES,
    rows=alike_or_not(st.tuples(NAMES, POLYGONS, st.integers(0, 3), POLYGONS, st.integers(0, 11))),
)
def test_object_array_is_read_in_every_layout(writer, frame, rows):
    objects = [
        {
            "header": header(7, name),
            "id": number,
            "pose": pose(place),
            "polygon": outline,
            "shape": {"dimensions": [4.0, 2.0, 1.5][:sides], "polygon": base},
            "classification": label,
            "classification_certainty": 255 * (label > 0),
        }
        for number, place, (name, outline, sides, base, label) in rows
    ]
    values = {"header": header(12.5, frame), "objects": objects}
    if writer == "rclpy":
        raw = rclpy_writes(types.OBJECT_ARRAY, values)
    else:
        raw = serialised(
            types.OBJECT_ARRAY, values, *["foxy"] * (writer == "foxy"), little_endian=writer == "foxy"
        )
    found = decode_objects(raw, types.OBJECT_ARRAY)
    assert (found.time, found.frame_id, found.ids) == (12.5, frame, [str(row[0]) for row in rows])
    assert_poses(found, rows)
    assert found.size.tolist() == [[4, 2, 1.5] if row[2][2] == 3 else [0, 0, 0] for row in rows]
    assert found.is_vehicle.tolist() == [row[2][4] not in (4, 10, 11) for row in rows]


@given(frame=NAMES, rows=alike_or_not(st.tuples(st.lists(st.integers(0, 11), max_size=3), POLYGONS)))
def test_tracked_objects_are_read(frame, rows):
    def chance(k):
        return [0.3, 0.6, 0.1][k]

    objects = [
        {
            "object_id": {"uuid": list(number.to_bytes(16, "big"))},
            "classification": [{"label": label, "probability": chance(k)} for k, label in enumerate(labels)],
            "kinematics": {"pose_with_covariance": {"pose": pose(place)}, "orientation_availability": 2},
            "shape": {"footprint": footprint, "dimensions": xyz(4.0, 2.0, 1.5)},
        }
        for number, place, (labels, footprint) in rows
    ]
    raw = rclpy_writes(types.TRACKED_OBJECTS, {"header": header(3, frame), "objects": objects})
    found = decode_objects(raw, types.TRACKED_OBJECTS)
    assert found.ids == [f"{row[0]:032x}" for row in rows]
    assert_poses(found, rows)
    assert found.size.tolist() == [[4, 2, 1.5]] * len(rows)
    assert found.is_vehicle.tolist() == [([0, *row[2][0][:2]])[-1] < 7 for row in rows]


def test_an_orientation_that_is_not_known_gives_no_yaw():
    kind, values = tracked_objects(0, {1: (0, 0, 1.0)})
    values["objects"][0]["kinematics"]["orientation_availability"] = 1
    assert np.isnan(decode_objects(serialised(kind, values), kind).yaw).all()
    unset = Objects(0, ["1"], np.zeros((1, 3)), np.array([np.nan]), np.zeros((1, 3)), np.ones(1, bool))
    assert np.isnan(decode_objects(encode_object_array(unset), types.OBJECT_ARRAY).yaw).all()


@given(some_objects(st.integers(0, 2**32 - 1).map(str)))
def test_object_array_is_written(objects):
    message = rclpy_reads(encode_object_array(objects, velocity=objects.position / 2), types.OBJECT_ARRAY)
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (1, 250_000_000)
    assert [str(each.id) for each in message.objects] == objects.ids
    for k, each in enumerate(message.objects):
        assert each.header == message.header and each.header.frame_id == objects.frame_id
        assert (each.pose.position.y, each.twist.linear.z) == (
            objects.position[k, 1],
            objects.position[k, 2] / 2,
        )
        assert each.pose.orientation.z == pytest.approx(np.sin(objects.yaw[k] / 2))
        assert (each.shape.type, list(each.shape.dimensions)) == (1, objects.size[k].tolist())
        assert each.classification == (6 if objects.is_vehicle[k] else 4)


@given(HEADERS, some_objects(NAMES), st.integers(0, 99))
def test_lane_change_outputs_are_written_and_read(stamp, objects, seed):
    random = np.random.default_rng(seed)
    decisions = random.integers(-1, 3, len(objects.ids))
    chances = np.where(decisions[:, None] < 0, np.nan, random.random((len(decisions), 3)))
    raw = verdicts.encode_lane_changes(stamp, objects, chances)
    message = rclpy_reads(raw, types.DETECTIONS)
    assert read_header(raw) == stamp
    assert [each.id for each in message.detections] == objects.ids
    for k, each in enumerate(message.detections):
        expected = list(zip(("left", "follow", "right"), chances[k], strict=True)) * int(decisions[k] >= 0)
        assert [(result.hypothesis.class_id, result.hypothesis.score) for result in each.results] == expected
        assert all(result.pose.pose == each.bbox.center for result in each.results)
        assert (each.bbox.center.position.x, each.bbox.size.z) == (objects.position[k, 0], objects.size[k, 2])
        assert each.header == message.header
    np.testing.assert_array_equal(verdicts.decode_detections(raw)[1], chances)

    message = rclpy_reads(verdicts.encode_decisions(stamp, objects, chances, decisions), types.DETECTIONS)
    changing = np.flatnonzero(np.isin(decisions, [0, 2]))
    assert [[result.hypothesis.score for result in each.results] for each in message.detections] == [
        [chances[k, decisions[k]]] for k in changing
    ]
    found, sides = verdicts.decode_decisions(
        pytest.importorskip("rclpy.serialization").serialize_message(message)
    )
    assert (found.ids, sides.tolist()) == ([objects.ids[k] for k in changing], decisions[changing].tolist())
    np.testing.assert_allclose(found.yaw, objects.yaw[changing], atol=1e-9)


@given(HEADERS, st.none() | st.floats(0, 1), st.booleans())
def test_collision_outputs_are_written_and_read(stamp, probability, warning):
    both = [] if probability is None else [("collision", probability), ("safe", 1 - probability)]
    for raw, expected in (
        (verdicts.encode_collision(stamp, probability), both),
        (verdicts.encode_warning(stamp, probability, warning), both[:1] if warning else both[1:]),
    ):
        assert [
            (each.class_id, each.score) for each in rclpy_reads(raw, types.CLASSIFICATION).results
        ] == expected
        assert verdicts.decode_classification(raw) == (stamp, expected)


@given(
    st.sampled_from(["bgr8", "rgb8", "bgra8", "rgba8", "mono8"]), st.integers(1, 9), st.integers(0, 5), NAMES
)
def test_images_are_views_whatever_the_padding(encoding, width, padding, frame_id):
    shape = (4, width) if encoding == "mono8" else (4, width, len(encoding) - 1)
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    kind, values = image(2.5, np.pad(pixels.reshape(4, -1), ((0, 0), (0, padding))), encoding)
    raw = rclpy_writes(kind, {**values, "width": width})
    frame = decode_image(raw, kind)
    np.testing.assert_array_equal(frame.pixels, pixels)
    assert np.shares_memory(frame.pixels, np.frombuffer(raw, np.uint8))
    message = rclpy_reads(encode_image(frame, frame_id), kind)
    assert (message.header.frame_id, message.encoding, message.width) == (frame_id, encoding, width)
    assert (bytes(message.data), message.step) == (pixels.tobytes(), pixels[0].size)


def test_red_is_red_in_every_encoding():
    for encoding, red in {
        "bgr8": [0, 0, 255],
        "rgb8": [255, 0, 0],
        "bgra8": [0, 0, 255, 9],
        "rgba8": [255, 0, 0, 9],
    }.items():
        raw = encode_image(Frame(0, np.full((2, 3, len(red)), red, np.uint8), encoding), "camera")
        assert (to_bgr(decode_image(raw, types.IMAGE)) == [0, 0, 255]).all()


PICTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))


def compressed(data, form="bgr8; jpeg compressed bgr8"):
    return serialised(types.COMPRESSED_IMAGE, {"header": header(1), "format": form, "data": list(data)})


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_images_are_read_only_when_whole(suffix):
    data = cv2.imencode(suffix, PICTURE)[1].tobytes()
    frame = decode_image(compressed(data), types.COMPRESSED_IMAGE)
    assert np.abs(frame.pixels.astype(int) - PICTURE).mean() < 4
    with pytest.raises(InputError, match="truncated"):
        decode_image(compressed(data[: len(data) * 3 // 4]), types.COMPRESSED_IMAGE)


def test_bad_images_name_the_cause():
    kind, values = image(0, PICTURE)
    for change, cause in (
        ({"encoding": "32FC1"}, "32FC1"),
        ({"height": 49}, "truncated"),
        ({"step": 100}, "truncated"),
        ({"width": 0}, "empty"),
        ({"width": 10**5, "height": 10**5}, "limit"),
    ):
        with pytest.raises(InputError, match=cause):
            decode_image(serialised(kind, {**values, **change}), kind)
    jpeg = bytearray(cv2.imencode(".jpg", PICTURE)[1].tobytes())
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = b"\x7f\xff\x7f\xff"
    with pytest.raises(InputError, match="limit"):
        decode_image(compressed(jpeg), types.COMPRESSED_IMAGE)


def test_too_many_objects_are_refused():
    raw = serialised(*object_array(0, {}))[:-4] + (MAX_OBJECTS + 1).to_bytes(4, "little")
    with pytest.raises(InputError, match=f"limit is {MAX_OBJECTS}"):
        decode_objects(raw, types.OBJECT_ARRAY)


CARS = {number: (number, 2.0, 0.5) for number in range(5)}
FIVE = decode_objects(serialised(*object_array(1, CARS)), types.OBJECT_ARRAY)
SAMPLES = {
    "objects": (serialised(*object_array(1, CARS)), lambda raw: decode_objects(raw, types.OBJECT_ARRAY)),
    "tracked": (
        serialised(*tracked_objects(1, CARS)),
        lambda raw: decode_objects(raw, types.TRACKED_OBJECTS),
    ),
    "image": (serialised(*image(1, PICTURE[:3, :4])), lambda raw: decode_image(raw, types.IMAGE)),
    "jpeg": (
        compressed(cv2.imencode(".jpg", PICTURE)[1]),
        lambda raw: decode_image(raw, types.COMPRESSED_IMAGE),
    ),
    "detections": (
        verdicts.encode_lane_changes(Header(1, "map"), FIVE, FIVE.size),
        verdicts.decode_decisions,
    ),
    "warning": (verdicts.encode_collision(Header(1, "map"), 0.5), verdicts.decode_classification),
    "tf": (serialised(*tf(1, "map", "car", 1, 2, 3)), lambda raw: Transforms().add(raw)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_damage_is_an_input_error_and_nothing_worse(name):
    raw, decode = SAMPLES[name]
    for length in range(len(raw.rstrip(b"\0"))):
        with pytest.raises(InputError):
            decode(raw[:length])
    random = np.random.default_rng(0)
    for _ in range(1000):
        damaged = np.frombuffer(raw, np.uint8).copy()
        damaged[random.integers(len(raw), size=3)] = random.choice([0, 1, 4, 127, 128, 255], 3)
        with contextlib.suppress(InputError):
            decode(damaged.tobytes())
