"""Replay of a camera. Most tests swap the network for a predictor that warns of bright frames."""

import csv
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import recording_builders as make

from explicit_da_ros.collision.decision import Debouncer
from explicit_da_ros.collision.settings import CollisionSettings, Decision
from explicit_da_ros.recordings import message_types as types
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.verdict_messages import decode_classification
from explicit_da_ros.recordings.video import VideoWriter
from explicit_da_ros.replay import collisions
from explicit_da_ros.replay.timeline import Timeline
from explicit_da_ros.road.opendrive_writer import highway

CAMERA, SENSOR = "/carla/ego/front/image", ("/carla/ego/collision", types.COLLISION_EVENT)


class Brightness:
    settings = CollisionSettings(decision=Decision(trigger=1, hold=1))

    def __init__(self, *_):
        self.reset()

    def reset(self):
        self.debouncer = Debouncer(self.settings.decision)

    def update(self, frame):
        return self.debouncer.update(frame.pixels.max() / 255)


@pytest.fixture
def brightness(monkeypatch):
    monkeypatch.setattr(collisions, "CollisionPredictor", Brightness)


def camera(seconds, bright=(), topic=CAMERA):
    times = np.arange(10 * seconds) / 10
    lit = [any(start <= time < stop for start, stop in bright) for time in times]
    return [
        (topic, t, make.image(t, np.full((32, 48, 3), 20 + 200 * on, np.uint8)))
        for t, on in zip(times, lit, strict=True)
    ]


def contact(time, events=1):
    return [
        (SENSOR[0], time + k / 40, (SENSOR[1], {"header": make.header(time + k // 2 / 20)}))
        for k in range(events)
    ]


def brake(time, state, topic="/brake_node/output/state"):
    values = {"header": make.header(time), "results": [{"class_id": state, "score": 1.0}]}
    return [(topic, time, (types.CLASSIFICATION, values))]


def in_order(*streams):
    return sorted((message for stream in streams for message in stream), key=lambda message: message[1])


def warnings_of(result):
    counts = result.metrics["collision"]["models"]["shipped"]["warnings"]
    return {outcome: number for outcome, number in counts.items() if number}


def test_warnings_are_told_apart_by_what_followed(brightness, replay, tmp_path):
    frames = camera(40, bright=[(3, 4), (12, 13), (23.5, 25.2), (26.5, 27), (39, 40)])
    messages = in_order(frames, brake(0, "clear"), brake(12.2, "collision"), contact(25, events=30))
    result = replay(make.write_bag(tmp_path / "bag", messages))
    task = result.metrics["collision"]
    assert (task["truth"], task["contacts"], list(task["baselines"])) == ("known", 1, ["Optical flow"])
    assert warnings_of(result) == dict.fromkeys(
        ["false", "braked", "before_contact", "after_contact", "unknown"], 1
    )
    model = task["models"]["shipped"]
    assert model["lead_time"]["value"] == pytest.approx(1.5) and model["warned_1.0"]["value"] == 1
    assert model["false_warnings_per_hour"]["value"] == pytest.approx(60 / model["safe_minutes"])
    assert len(result.collision) == 400 and result.collision[30]["warning"] == "1"


def test_with_no_collision_topic_the_truth_is_unknown_and_with_a_silent_one_it_is_safe(
    brightness, replay, tmp_path
):
    frames, none_false = camera(10, bright=[(3, 4)]), ("--require", "collision.false_warnings_per_hour<1000")
    result = replay(make.write_bag(tmp_path / "none", frames), *none_false, "--report", status=3)
    assert (result.metrics["collision"]["truth"], result.metrics["collision"]["contacts"]) == (
        "unknown",
        None,
    )
    assert warnings_of(result) == {"unknown": 1}
    assert "unknown which warnings were right" in (result.out / "report.html").read_text()
    result = replay(make.write_bag(tmp_path / "silent", frames, silent=[SENSOR]), *none_false)
    assert result.metrics["collision"]["contacts"] == 0 and warnings_of(result) == {"false": 1}


def test_only_the_brake_and_the_cameras_own_vehicle_count(brightness, replay, tmp_path):
    other = [("/carla/other/collision", *message[1:]) for message in contact(4)]
    echo = brake(3, "collision", "/collision_node/output/warning")
    messages = in_order(camera(10, bright=[(3, 4)]), other, echo, brake(3.2, "stale"))
    path = make.write_bag(tmp_path / "bag", messages, silent=[SENSOR])
    assert warnings_of(replay(path)) == {"false": 1}
    assert warnings_of(replay(path, "--collision-topic", other[0][0])) == {"before_contact": 1}


def test_a_contact_belongs_to_its_own_pass_when_time_restarts(brightness, replay, tmp_path):
    frames = camera(8, bright=[(4, 8)])
    result = replay(make.write_bag(tmp_path / "bag", [*frames, *contact(7.95), *frames]))
    assert warnings_of(result) == {"before_contact": 1, "false": 1}


def test_a_contact_with_no_verdict_before_it_is_a_miss(brightness, replay, tmp_path):
    result = replay(make.write_bag(tmp_path / "bag", [*contact(0), *camera(3), *contact(9)]), "--report")
    assert (
        result.metrics["collision"]["contacts"],
        result.metrics["collision"]["models"]["shipped"]["warned_contacts"],
    ) == (2, 0)
    assert [row["event"] for row in result.events if row["model"] == "shipped"] == ["missed contact"] * 2


def test_replay_agrees_with_predict_on_a_video_and_its_bag(replay, cli, tmp_path):
    texture = np.random.default_rng(0).integers(0, 256, (12, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with VideoWriter(tmp_path / "clip.mp4", 20) as video:
        for k in range(50):
            video.write(texture[:, 2 * k : 2 * k + 160])
    assert cli("collision", "predict", tmp_path / "clip.mp4", "--out", tmp_path / "p.csv").returncode == 0
    assert cli("convert", tmp_path / "clip.mp4", "--out", tmp_path / "bag").returncode == 0

    def numbers(rows):
        return np.array([[float(cell or "nan") for cell in row.values()] for row in rows])

    expected = numbers(csv.DictReader((tmp_path / "p.csv").read_text().splitlines()))
    assert np.isfinite(expected[-1]).all()
    for source in ("clip.mp4", "bag"):
        result = replay(tmp_path / source, "--mcap")
        np.testing.assert_allclose(numbers(result.collision), expected, atol=1e-4)
    with Bag(result.out / "outputs.mcap") as bag:
        *_, last = bag.messages(bag.topics[:1])
    assert decode_classification(last.raw)[1][0] == ("collision", pytest.approx(expected[-1, 1], abs=1e-4))


def test_a_timeline_keeps_its_sums_as_it_widens():
    timeline = Timeline("events")
    for time in (0, 79, 80, 5000):
        timeline.add("events", time)
    assert timeline["events"].tolist() == np.histogram([0, 79, 80, 5000], timeline.edges())[0].tolist()


HOSTILE = '=<script>document.title="run"</script>$\\x[b]'


@pytest.fixture
def page(brightness, replay, tmp_path):
    """A report of a bag and a table, whose topic and vehicle have names that look like code."""
    frames = camera(20, bright=[(3, 4)], topic=HOSTILE)
    bag = make.write_bag(tmp_path / "<i>bag", in_order(frames, contact(15)))
    with (tmp_path / "t.csv").open("w", newline="") as file:
        # It swerves into the next lane within one step, which nothing can predict.
        rows = [(k / 10, HOSTILE, 2 * k, -5.25 if k < 80 else -3.3) for k in range(160)]
        csv.writer(file).writerows([("time", "id", "x", "y"), *rows])
    (tmp_path / "road.xodr").write_text(highway())
    result = replay(bag, tmp_path / "t.csv", "--map", tmp_path / "road.xodr", "--report")
    assert f"'{HOSTILE}" in [row["id"] for row in result.events]
    return result.out / "report.html"


def test_the_page_is_self_contained_keeps_names_as_text_and_shows_in_a_browser(page, tmp_path):
    text = page.read_text()
    assert "<script" not in text and "<i>" not in text and text.count("=&lt;script&gt;") >= 2
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^#"]+)"', text)} == {"data:"}
    assert text.count("data:image/jpeg") == 8  # four frames of the miss, and four of the false warning
    if not shutil.which("chromium"):
        pytest.skip("the rest needs Chromium")
    # The page allows no scripts, so a copy without that rule counts the pictures that loaded.
    loaded = "[...document.images].filter(image => image.naturalWidth).length"
    probe = f"<script>onload = () => document.title = {loaded}</script>"
    (tmp_path / "probe.html").write_text(
        re.sub('<meta http-equiv="Content-Security.*', probe, page.read_text())
    )
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    )
    command = [
        "chromium",
        *flags.split(),
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={tmp_path}/profile",
    ]
    shown = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert f"<title>{page.read_text().count('<img')}</title>" in shown.stdout


def test_a_contact_in_a_gap_of_the_camera_counts_as_unwarned(brightness, replay, tmp_path):
    frames = [frame for frame in camera(30, bright=[(8, 10.1)]) if not 18 < frame[1] < 22]
    path = make.write_bag(tmp_path / "bag", in_order(frames, contact(10), contact(21)))
    result = replay(path, "--require", "collision.warned_0.5>=0.9", status=3)
    model = result.metrics["collision"]["models"]["shipped"]
    assert (model["warned_0.5"]["value"], model["lead_time"]["value"]) == pytest.approx((0.5, 1.0))


def test_another_vehicles_silent_sensor_does_not_make_a_drive_safe(brightness, replay, tmp_path):
    path = make.write_bag(tmp_path / "bag", camera(10), silent=[("/carla/truck/collision", SENSOR[1])])
    assert replay(path).metrics["collision"]["truth"] == "unknown"


def test_overwrite_never_replaces_an_input(cli, tmp_path):
    with VideoWriter(video := tmp_path / "drive.mp4", 10) as writer:
        writer.write(np.zeros((32, 48, 3), np.uint8))
    cli("convert", video, "--out", bag := tmp_path / "bag")
    for command in (["replay", bag, "--out", bag], ["collision", "predict", video, "--out", video]):
        assert "would replace the input" in cli(*command, "--overwrite").stderr
    assert cli("replay", bag, "--out", tmp_path / "out", "--no-report", "--overwrite").returncode == 0
