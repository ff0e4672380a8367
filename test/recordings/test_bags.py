import contextlib
import sqlite3

import numpy as np
import pytest
import recording_builders as make
import yaml
from rosbags.rosbag2 import Reader

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import message_types as types
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.track_sources import load_tracks
from explicit_da_ros.recordings.video import VideoWriter, read_frames
from explicit_da_ros.road.opendrive_writer import highway

TIMES = np.arange(40) / 10
ROAD = ("/carla/map", 0, make.text(highway()))
OBJECTS = [("/objects", time, make.object_array(time, make.overtaking(time))) for time in TIMES]
CLUTTER = [("/battery", 0, (make.CUSTOM, {"charge": 0.5})), ("/note", 0, make.text("hello"))]
POSITIONS = np.array([[*car[:2], 0] for time in TIMES for car in make.overtaking(time).values()])
FORMS = {
    "mcap": {},
    "mcap-zstd-chunks": {"compression": "storage"},
    "mcap-zstd-file": {"compression": "file"},
    "mcap-zstd-messages": {"compression": "message"},
    "sqlite3": {"storage": "sqlite3"},
    "sqlite3-zstd-file": {"storage": "sqlite3", "compression": "file"},
    "sqlite3-zstd-messages": {"storage": "sqlite3", "compression": "message"},
    "foxy": {"storage": "sqlite3", "distro": "foxy"},
    "ros1.bag": {"distro": "noetic"},
    "ros1-bz2.bag": {"distro": "noetic", "compression": "bz2"},
    "ros1-lz4.bag": {"distro": "noetic", "compression": "lz4"},
}
CUT_FORMS = ["mcap", "mcap-zstd-chunks", "mcap-zstd-file", "sqlite3", "ros1.bag", "ros1-lz4.bag"]


def storage_file(path):
    return path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")


def raws(path):
    with Bag(path) as bag:
        return [message.raw for message in bag.messages(bag.topics)], bag.losses


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tracks(tmp_path, form, caplog):
    path = make.write_bag(tmp_path / form, [*CLUTTER, ROAD, *OBJECTS], **FORMS[form])
    for source in (path, storage_file(path)):
        tracks, lane_map = load_tracks(source)
        np.testing.assert_array_equal(tracks.position, POSITIONS)
        np.testing.assert_array_equal(tracks.time, TIMES.repeat(2))
        assert len(lane_map.lanes) == 3
    assert not caplog.text


def test_a_bare_file_with_no_definitions_and_no_map(tmp_path):
    folder = make.write_bag(tmp_path / "old", [*CLUTTER, *OBJECTS], "sqlite3", distro="foxy")
    path = make.as_old_bare_file(folder).rename(tmp_path / "old ?#% bag.db3")
    with pytest.raises(InputError, match="--map"):
        load_tracks(path)
    (tmp_path / "road.xodr").write_text(highway())
    np.testing.assert_array_equal(load_tracks(path, tmp_path / "road.xodr")[0].position, POSITIONS)


def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(tmp_path):
    folder, names = tmp_path / "split", [f"split_{k}.mcap" for k in range(12)]
    folder.mkdir()
    for k, name in enumerate(names):
        storage_file(make.write_bag(tmp_path / str(k), [("/n", k, make.text(str(k)))])).rename(folder / name)
    expected = [make.serialised(*make.text(str(k))) for k in range(12)]
    assert raws(folder) == (expected, [])
    about = {"relative_file_paths": names, "message_count": 12}
    (folder / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": about}))
    (folder / names[3]).unlink()
    found, losses = raws(folder)
    assert found == expected[:3] + expected[4:]
    assert "split_3.mcap is missing" in losses[0] and "11 of 12" in losses[1]
    (folder / names[4]).rename(folder / "stray.mcap")
    assert any("stray.mcap was not read" in loss for loss in raws(folder)[1])


@pytest.mark.parametrize("form", ["mcap", "sqlite3"])
def test_time_that_restarts_keeps_its_order(tmp_path, form):
    tracks, _ = load_tracks(make.write_bag(tmp_path / form, [ROAD, *OBJECTS, *OBJECTS], **FORMS[form]))
    assert [frame.time for frame in tracks.frames()] == [*TIMES, *TIMES]


def noise(count, size):
    random = np.random.default_rng(0)
    return [("/blob", k, (types.STRING, b"\0" + random.bytes(size + k % 7))) for k in range(count)]


@pytest.mark.parametrize(("count", "size"), [(3000, 900), (60, 30_000)])
@pytest.mark.parametrize("form", CUT_FORMS)
def test_a_cut_bag_gives_what_is_readable_and_says_so(tmp_path, form, count, size):
    messages = noise(count, size)
    if form.endswith(".bag"):
        messages = [(topic, time, make.text(raw.hex())) for topic, time, (_, raw) in messages]
    path = make.write_bag(tmp_path / form, messages, **FORMS[form])
    whole, file = raws(path)[0], storage_file(path)
    content = file.read_bytes()
    for share in (0.3, 0.8):
        file.write_bytes(content[: int(len(content) * share)])
        found, losses = raws(path)
        assert found == whole[: len(found)]
        assert len(found) > (share - 0.1) * count
        assert "cut short" in losses[0] and f"{len(found)} " in losses[-1]


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    file = storage_file(make.write_bag(tmp_path / "bag", noise(100, 40_000), compression="storage"))
    whole, content = raws(file)[0], file.read_bytes()
    second = content.index(b"\x28\xb5\x2f\xfd", 10**6)
    file.write_bytes(content[:second] + b"oops" + content[second + 4 :])
    found, losses = raws(file)
    assert 60 < len(found) < 100 and found[-1] == whole[-1] and "unreadable chunk" in losses[0]


def test_a_crashed_recorders_write_ahead_log_is_read(tmp_path):
    file = storage_file(make.write_bag(tmp_path / "bag", noise(1, 9), "sqlite3"))
    with contextlib.closing(sqlite3.connect(file)) as recorder:
        recorder.executescript("PRAGMA journal_mode=WAL; INSERT INTO messages VALUES (2, 1, 5, x'0001');")
        assert raws(file)[0][1] == b"\0\1"


@pytest.mark.parametrize("form", [*CUT_FORMS, "ros1-bz2.bag"])
def test_random_damage_is_an_input_error_and_nothing_worse(tmp_path, form):
    file = storage_file(make.write_bag(tmp_path / form, [*CLUTTER, *OBJECTS[:3]], **FORMS[form]))
    content, random, readable = np.fromfile(file, np.uint8), np.random.default_rng(0), 0
    for _ in range(60):
        damaged = content.copy()
        damaged[random.choice(np.flatnonzero((content != 32) & (content > 0)), 3)] = random.integers(
            0, 256, 3
        )
        damaged.tofile(file)
        with contextlib.suppress(InputError):
            readable += bool(raws(file)[0])
    assert readable


def in_ego_frame(time, late=0.0):
    """The overtaking, seen from a car that drives north, with its transform recorded `late`."""
    cars = {name: (y - time, -x, -np.pi / 2) for name, (x, y, _) in make.overtaking(time).items()}
    return [
        ("/objects", time, make.tracked_objects(time, cars, "base_link")),
        ("/tf", time + late, make.tf(time, "map", "base_link", 0, time, np.pi / 2)),
    ]


@pytest.mark.parametrize(
    "order", [lambda message: message[1], lambda message: message[0]], ids=["time", "topic"]
)
def test_objects_in_another_frame_wait_for_their_transform(tmp_path, order):
    messages = sorted([ROAD, *(each for time in TIMES for each in in_ego_frame(time, late=0.25))], key=order)
    tracks, _ = load_tracks(make.write_bag(tmp_path / "bag", messages))
    np.testing.assert_allclose(tracks.position, POSITIONS, atol=1e-9)
    np.testing.assert_allclose(tracks.yaw, 0, atol=1e-9)


def test_objects_in_an_unconnected_frame_are_refused(tmp_path):
    path = make.write_bag(tmp_path / "bag", [ROAD, *(in_ego_frame(time)[0] for time in TIMES)])
    with pytest.raises(InputError, match="'base_link', which /tf does not connect"):
        load_tracks(path)
    assert len(load_tracks(path, map_frame="base_link")[0]) == len(POSITIONS)


def test_only_an_ambiguous_topic_needs_naming(tmp_path):
    path = make.write_bag(tmp_path / "two", [ROAD, ("/others", *OBJECTS[0][1:]), *OBJECTS])
    with pytest.raises(InputError, match=r"/others, /objects.*--objects-topic"):
        load_tracks(path)
    assert len(load_tracks(path, topic="/others")[0]) == 2
    picture = np.zeros((4, 4, 3), np.uint8)
    cameras = [
        ("/depth", 0, make.image(0, np.zeros((4, 4), np.float32), "32FC1")),
        ("/collision_node/debug/image", 0, make.image(0, picture)),
        ("/front", 0, make.image(0, picture + 7)),
    ]
    assert [frame.pixels.max() for frame in read_frames(make.write_bag(tmp_path / "cameras", cameras))] == [7]


def test_a_damaged_message_is_skipped_with_a_warning(tmp_path, caplog):
    broken = ("/objects", 0, (types.OBJECT_ARRAY, b"\0\1\0\0short"))
    assert len(load_tracks(make.write_bag(tmp_path / "bag", [ROAD, broken, *OBJECTS]))[0]) == len(POSITIONS)
    assert "skipped 1 time: damaged" in caplog.text


def test_a_real_bag_without_objects_lists_its_topics(data):
    with pytest.raises(InputError, match="nav_msgs/msg/Odometry"):
        load_tracks(data / "bags" / "odometry_only.db3")
    with Reader(data / "bags" / "odometry_only.db3") as reader:
        assert raws(data / "bags" / "odometry_only.db3") == ([raw for *_, raw in reader.messages()], [])


@pytest.mark.parametrize("name", ["bag", "bag.mcap", "bag.db3"])
def test_convert_writes_a_table_as_the_bridge_would(tmp_path, cli, name):
    table, road, out = tmp_path / "t.csv", tmp_path / "road.xodr", tmp_path / name
    table.write_text("time,id,x,y\n0.1,van,3,-2\n0.1,1,9,-2\n-0.1,van,1,-2\n")
    road.write_text(highway())
    assert cli("convert", table, "--map", road, "--out", out).returncode == 0
    with Reader(out) as reader:
        found = [(c.topic, make.store().deserialize_cdr(raw, c.msgtype)) for c, _, raw in reader.messages()]
    assert [topic for topic, _ in found] == ["/carla/map", *["/carla/ego_vehicle/objects"] * 2]
    assert found[0][1].data == highway()
    assert [(each.id, each.pose.position.x) for each in found[2][1].objects] == [(2, 3), (1, 9)]
    with Bag(out) as bag:
        assert [topic.latched for topic in bag.topics] == [True, False]
    assert load_tracks(out)[0].time.tolist() == [-0.1, 0.1, 0.1]
    assert "--overwrite" in cli("convert", table, "--map", road, "--out", out).stderr
    assert "--map" in cli("convert", table, "--out", out, "--overwrite").stderr
    assert sorted(tmp_path.iterdir()) == sorted([table, road, out])


def test_convert_keeps_a_videos_pixels_and_times(tmp_path, cli):
    with VideoWriter(tmp_path / "clip.mp4", 30) as video:
        for k in range(5):
            video.write(np.full((32, 48, 3), [40 * k, 9, 200], np.uint8))
    assert cli("convert", tmp_path / "clip.mp4", "--out", tmp_path / "bag").returncode == 0
    for ours, original in zip(read_frames(tmp_path / "bag"), read_frames(tmp_path / "clip.mp4"), strict=True):
        assert (ours.time, ours.encoding) == (original.time, "bgra8")
        np.testing.assert_array_equal(ours.pixels[..., :3], original.pixels)
