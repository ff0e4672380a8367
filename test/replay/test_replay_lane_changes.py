"""Replay of objects, with the failures that users of such systems report."""

import csv
import shutil
import tracemalloc

import numpy as np
import pytest
import recording_builders as make
from rosbags.rosbag2 import Reader

from explicit_da_ros.bundle.store import SHIPPED
from explicit_da_ros.lane_change import drives, scoreboard
from explicit_da_ros.recordings import csv_output, ngsim
from explicit_da_ros.road.opendrive_writer import highway

TIMES = np.arange(160) / 10
ROAD = ("/carla/map", 0, make.text(highway()))


def drive(build=make.object_array, cars=make.overtaking, times=TIMES, recorded=lambda time: time, **options):
    return [("/objects", recorded(time), build(time, cars(time), **options)) for time in times]


def chances(rows):
    return np.array([[float(row[side] or "nan") for side in ("left", "follow", "right")] for row in rows])


def changing(rows):
    return {(row["id"], row["decision"]) for row in rows if row["decision"] in ("left", "right")}


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return make.write_bag(tmp_path_factory.mktemp("bags") / "overtaking", [ROAD, *drive()])


@pytest.fixture
def plain(replay, bag):
    return replay(bag).lane_changes


def test_a_lane_change_with_zero_twist_is_found_and_predicted(replay, bag):
    result = replay(bag)
    assert changing(result.lane_changes) == {("2", "left")}
    (event,) = result.events
    assert (event["event"], event["id"], event["side"], event["time"]) == (
        "predicted crossing",
        "2",
        "left",
        "8.0",
    )
    task = result.metrics["lane_change"]
    assert task["crossings"] == 1 and len(task["baselines"]) == 3
    assert task["models"]["shipped"]["lead"]["value"] == float(event["seconds"]) > 0.3
    assert result.metrics["collision"] is None and result.collision == []


def test_replay_agrees_with_predict_on_a_bag_and_on_a_table(replay, cli, bag, plain, tmp_path):
    rows = [(time, name, x, y) for time in TIMES for name, (x, y, _) in make.overtaking(time).items()]
    csv_output.write_csv(tmp_path / "t.csv", ["time", "id", "x", "y"], rows)
    (tmp_path / "road.xodr").write_text(highway())
    table = [tmp_path / "t.csv", "--map", tmp_path / "road.xodr"]
    np.testing.assert_allclose(chances(replay(*table).lane_changes), chances(plain), atol=1e-4)
    for source in ([bag], table):
        assert (
            cli("lane-change", "predict", *source, "--out", tmp_path / "p.csv", "--overwrite").returncode == 0
        )
        predicted = list(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
        np.testing.assert_allclose(chances(predicted), chances(plain), atol=1e-4)


@pytest.mark.parametrize("yaw", [np.pi / 2, np.pi])
def test_the_frame_of_the_velocity_does_not_matter(replay, plain, tmp_path, yaw):
    def turned(time):
        points = {name: complex(x, y) * np.exp(1j * yaw) for name, (x, y, _) in make.overtaking(time).items()}
        return {name: (point.real, point.imag, yaw) for name, point in points.items()}

    road = ("/carla/map", 0, make.text(highway(start=(0, 0, yaw))))
    in_map_frame = drive(make.object_array, turned, velocity=(20 * np.cos(yaw), 20 * np.sin(yaw)))
    for name, messages in (
        ("bridge", in_map_frame),
        ("autoware", drive(make.tracked_objects, turned, velocity=(20, 0))),
    ):
        rows = replay(make.write_bag(tmp_path / name, [road, *messages])).lane_changes
        np.testing.assert_allclose(chances(rows), chances(plain), atol=1e-4)


def test_an_unclassified_object_is_judged_and_a_walker_is_not(replay, plain, tmp_path):
    unclassified = replay(make.write_bag(tmp_path / "unclassified", [ROAD, *drive(label=0)]))
    assert unclassified.lane_changes == plain
    walkers = replay(make.write_bag(tmp_path / "walkers", [ROAD, *drive(label=4)]), "--report")
    assert {row["decision"] for row in walkers.lane_changes} == {"unknown"}
    assert "only 0 of 320 sightings got a verdict" in walkers.stderr


@pytest.mark.parametrize(
    "recorded", [lambda t: 1.7e9 + 5 * t, lambda t: t / 5 + 60 * (t > 7)], ids=["slow", "paused"]
)
def test_only_stamps_count(replay, plain, tmp_path, recorded):
    assert replay(make.write_bag(tmp_path / "bag", [ROAD, *drive(recorded=recorded)])).lane_changes == plain


def test_a_second_pass_equals_the_first(replay, plain, tmp_path):
    result = replay(make.write_bag(tmp_path / "bag", [ROAD, *drive(), ROAD, *drive()]))
    assert result.lane_changes == plain * 2 and result.metrics["lane_change"]["crossings"] == 2


def test_a_teleport_and_a_second_map_raise_no_alarm(replay, tmp_path):
    def jumping(time):
        return {1: (20 * time + 80 * (time > 5), -8.75 + 3.5 * (time > 5), 0.0)}

    moved = ("/carla/map", 10, make.text(highway(start=(0, -3.5, 0))))
    messages = [ROAD, *drive(cars=jumping, times=TIMES[:100]), moved, *drive(cars=jumping, times=TIMES[100:])]
    result = replay(make.write_bag(tmp_path / "bag", messages))
    decisions = [row["decision"] for row in result.lane_changes]
    assert [decisions[step] for step in (50, 51, 99, 100, 159)] == [
        "follow",
        "unknown",
        "follow",
        "unknown",
        "follow",
    ]
    assert not changing(result.lane_changes) and not result.events


def test_an_old_bag_that_lost_its_map_is_rescued_by_a_file(replay, plain, tmp_path):
    custom = ("/battery", 0, (make.CUSTOM, {}))
    path = make.as_old_bare_file(
        make.write_bag(tmp_path / "bag", [custom, *drive()], "sqlite3", distro="foxy")
    )
    assert "--map" in replay(path, status=1).stderr
    (tmp_path / "road.xodr").write_text(highway())
    assert replay(path, "--map", tmp_path / "road.xodr").lane_changes == plain


def test_a_stopped_ngsim_car_that_wobbles_keeps_its_lane_in_both_formats(replay, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.016, 200)
    rows = [
        [5, k, 200, 1113433135300 + 100 * k, 18 + noise[k], 300, *[0] * 7, 2, 0, 0, 0, 0] for k in range(200)
    ]
    np.savetxt(tmp_path / "i80.txt", rows, "%.3f")
    combined = [[*row[:14], *[""] * 6, *row[14:], "i-80"] for row in np.round(rows, 3).tolist()]
    csv_output.write_csv(tmp_path / "all.csv", ngsim.HEADLESS[2], combined)
    text = replay(tmp_path / "i80.txt").lane_changes
    assert text == replay(tmp_path / "all.csv").lane_changes
    assert {row["decision"] for row in text[20:]} == {"follow"}


def test_a_cut_bag_is_replayed_and_the_loss_is_reported(replay, bag, plain, tmp_path):
    content = next(bag.glob("*.mcap")).read_bytes()
    (tmp_path / "cut.mcap").write_bytes(content[: len(content) // 2])
    result = replay(tmp_path / "cut.mcap")
    assert len(result.lane_changes) > 100 and result.lane_changes == plain[: len(result.lane_changes)]
    assert "cut short" in result.stderr and "cut short" in result.metrics["recordings"][0]["problems"][0]


def test_several_bags_and_models_side_by_side(replay, bag, tmp_path):
    other = shutil.copytree(bag, tmp_path / "again" / bag.name)
    mine = shutil.copytree(SHIPPED / "lane_change", tmp_path / "mine")
    result = replay(bag, other, "--model", "shipped", "--model", mine, "--report")
    total, (first, second) = result.metrics["lane_change"], result.metrics["recordings"]
    assert (total["crossings"], first["lane_change"]["crossings"]) == (2, 1) and first["name"] != second[
        "name"
    ]
    assert (
        list(total["models"]) == ["shipped", "mine"] and total["models"]["mine"] == total["models"]["shipped"]
    )
    assert len(list(result.out.glob("[12]-*/lane_changes*.csv"))) == 4
    assert "Model 2 is <b>mine</b>" in (result.out / "report.html").read_text()


def test_requirements_set_the_exit_status(replay, bag):
    replay(bag, "--require", "lane_change.lead>=0.3", "--require", "lane_change.false_alarms <= 0")
    result = replay(bag, "--require", "lane_change.lead>9", "--require", "collision.lead_time>=0", status=3)
    assert [check["met"] for check in result.metrics["requirements"]] == [False, False]
    assert "names no figure" in replay(bag, "--require", "lane_change.speed>1", status=1).stderr


def test_the_output_bag_holds_the_same_verdicts(replay, bag, plain):
    with Reader(replay(bag, "--mcap").out / "outputs.mcap") as reader:
        found = {c.topic.rpartition("/")[2]: [] for c in reader.connections}
        for connection, _, raw in reader.messages():
            found[connection.topic.rpartition("/")[2]].append(
                make.store().deserialize_cdr(raw, connection.msgtype)
            )
    scores = [result.hypothesis.score for result in found["lane_changes"][79].detections[1].results]
    np.testing.assert_allclose(scores, chances(plain)[2 * 79 + 1], atol=1e-6)
    assert [each.id for each in found["decisions"][79].detections] == ["2"]
    clear, _, _, box, label = found["markers"][79].markers
    assert (clear.action, box.type, box.scale.x) == (clear.DELETEALL, box.CUBE, 4.5)
    assert label.text.startswith("2:left") and label.type == label.TEXT_VIEW_FACING


def test_an_output_is_never_overwritten_or_left_half_written(cli, bag, tmp_path, monkeypatch):
    command = ("replay", bag, "--no-report", "--out", tmp_path / "out")
    assert cli(*command).returncode == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert "--overwrite" in cli(*command).stderr

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(csv_output, "lane_change_lines", interrupt)
    assert cli(*command, "--overwrite").returncode != 0
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before


def test_memory_does_not_grow_with_the_bag(cli, plain, tmp_path, monkeypatch):
    # `plain` has done the imports. Shorter pieces let a short bag reach the steady state.
    monkeypatch.setattr(drives, "LONGEST", 100)
    monkeypatch.setattr(drives, "SORT_EVERY", 20)
    monkeypatch.setattr(scoreboard, "RESAMPLES", 2)
    peaks = []
    for name, seconds in (("short", 12), ("long", 120)):
        cars = drive(
            cars=lambda t: {k: (k + 5 * t, -1.75, 0) for k in range(12)}, times=np.arange(5 * seconds) / 5
        )
        path = make.write_bag(tmp_path / name, [ROAD, *cars], "sqlite3")
        tracemalloc.start()
        assert cli("replay", path, "--no-report", "--out", tmp_path / f"{name}-out").returncode == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Keeping each step of the long bag would take over 600 kB.
    assert peaks[1] < peaks[0] + 200_000
