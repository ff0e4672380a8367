import csv
import subprocess
import sys

import numpy as np
import pytest
import torch
from collision_footage import frames_at

from explicit_da_ros.collision.decision import Debouncer
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.predictor import CollisionPredictor, Verdict
from explicit_da_ros.collision.settings import Decision
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.reports.overlay import RED, draw_collision

TIMES = np.arange(28) / 10


def probabilities(predictor, frames):
    verdicts = map(predictor.update, frames)
    return np.array([np.nan if verdict is None else verdict.probability for verdict in verdicts])


@pytest.mark.parametrize("device", ["cpu", "cpu:0"], ids=["onnx", "torch"])
def test_streaming_equals_the_whole_window(untrained, device):
    network, bundle = untrained
    frames, whole = frames_at(TIMES), []
    for end in range(15, len(frames) + 1):
        stream = InputStream(network.settings.input)
        window = np.stack([row for frame in frames[end - 15 : end] for row in stream.push(frame)[1]])
        whole.append(network(torch.tensor(window[None])).item())
    streamed = probabilities(CollisionPredictor(bundle, device), frames)
    assert np.isnan(streamed[:14]).all()
    assert np.ptp(whole) > 1e-3
    np.testing.assert_allclose(streamed[14:], whole, atol=1e-5)


@pytest.mark.parametrize("factor", [2, 3, 6])
def test_a_faster_camera_gives_the_same_verdicts_and_holds_them(factor):
    plain = probabilities(CollisionPredictor(), frames_at(TIMES))
    fast = probabilities(CollisionPredictor(), frames_at(np.arange(len(TIMES) * factor) / (10 * factor)))
    np.testing.assert_allclose(fast, np.repeat(plain, factor), atol=1e-6)


@pytest.mark.parametrize("rate", [2, 5, 7.5, 12, 25, 29.97])
def test_the_first_verdict_comes_after_a_window_at_any_rate(rate):
    times = np.arange(round(2.5 * rate)) / rate
    known = ~np.isnan(probabilities(CollisionPredictor(), frames_at(times)))
    np.testing.assert_array_equal(known, times >= 1.385)


def test_a_camera_that_is_too_slow_gets_no_verdict():
    assert np.isnan(probabilities(CollisionPredictor(), frames_at(np.arange(20.0)))).all()


@pytest.mark.parametrize("restart", [0.05, 102.0 + 2, 1.7e9], ids=["loop", "gap", "unix"])
def test_a_second_pass_equals_the_first(restart):
    predictor, frames = CollisionPredictor(), frames_at(TIMES)
    first = probabilities(predictor, [Frame(100 + frame.time, frame.pixels) for frame in frames])
    second = probabilities(predictor, [Frame(restart + frame.time, frame.pixels) for frame in frames])
    np.testing.assert_array_equal(second, first)


def test_a_repeated_stamp_changes_nothing_and_another_camera_restarts():
    predictor, frames = CollisionPredictor(), frames_at(TIMES)
    doubled = probabilities(predictor, [frame for frame in frames for _ in range(2)])
    np.testing.assert_array_equal(doubled[1::2], probabilities(CollisionPredictor(), frames))
    assert predictor.update(frames_at([2.8], size=(64, 64))[0]) is None


def test_the_warning_ignores_a_blip_and_outlasts_a_dip():
    debouncer = Debouncer(Decision(threshold=0.8, trigger=2, release=0.5, hold=3))
    scores = [0.9, 0.1, 0.9, 0.9, 0.1, 0.1, 0.5, 0.1, 0.1, 0.1]
    assert [debouncer.update(score).warning for score in scores] == [False] * 3 + [True] * 6 + [False]


def test_inference_on_a_cpu_imports_nothing_heavy():
    code = (
        "import sys, explicit_da_ros.reports.overlay;"
        "from explicit_da_ros.collision.predictor import CollisionPredictor; CollisionPredictor();"
        "assert not {'torch', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_predict_writes_a_row_for_each_frame(cli, footage, tmp_path):
    command = ("collision", "predict", footage / "0_crash.mp4", "--out", tmp_path / "out.csv")
    assert cli(*command).returncode == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert (rows[0], rows[14], len(rows)) == (["time", "probability", "warning"], ["1.3", "", ""], 33)
    assert 0 <= float(rows[15][1]) <= 1
    assert "already exists" in cli(*command).stderr


def test_the_overlay_marks_a_warning_and_leaves_the_frame_alone():
    frame = Frame(0, np.zeros((60, 80, 3), np.uint8))
    corners = [
        tuple(draw_collision(frame, verdict)[-1, 0])
        for verdict in (None, Verdict(0.2, False), Verdict(0.9, True))
    ]
    assert corners == [(0, 0, 0), (0, 0, 0), RED]
    assert not frame.pixels.any()


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_camera_gets_no_verdict_until_a_window_after_it(untrained, level):
    frames = frames_at(np.arange(40) / 10)
    frames[18:22] = [Frame(frame.time, np.full_like(frame.pixels, level)) for frame in frames[18:22]]
    known = ~np.isnan(probabilities(CollisionPredictor(untrained[1]), frames))
    assert np.flatnonzero(known).tolist() == [14, 15, 16, 17, 36, 37, 38, 39]
