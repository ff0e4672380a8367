import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from explicit_da_ros.collision import metrics
from explicit_da_ros.collision.evaluation import trace_clips
from explicit_da_ros.collision.metrics import Trace
from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.collision.settings import Decision
from explicit_da_ros.recordings.clips import Clip, read_clips, write_clips
from explicit_da_ros.reports.collision_results import transfer_verdict

SCORES = st.lists(st.integers(0, 6).map(float), min_size=1, max_size=30).map(np.array)
AT_ONCE = Decision(trigger=1, hold=1, release=1)


def trace(scores, impact=None):
    return Trace(Clip(Path(), impact, "", ""), np.arange(len(scores)) / 10, np.array(scores, float))


@given(SCORES, SCORES)
def test_ranking_metrics_equal_scikit_learn(positive, negative):
    labels, scores = np.r_[0 * positive + 1, 0 * negative], np.r_[positive, negative]
    assert metrics.auc(positive, negative) == pytest.approx(roc_auc_score(labels, scores))
    assert metrics.average_precision(positive, negative) == pytest.approx(
        average_precision_score(labels, scores)
    )


def test_figures_of_a_worked_example():
    early, flickering = trace([0] * 18 + [1] * 12, 3.0), trace([0] * 10 + [1] * 5 + [0] * 15, 3.0)
    # A warning of 3.5 s counts twice.
    safe = trace([0] * 300 + [1] * 35 + [0] * 24 + [1])
    found = metrics.figures([early, flickering, safe], AT_ONCE)
    assert (found["warned_0.5"], found["warned_1.0"], found["warned_1.5"]) == (0.5, 0.5, 0)
    assert found["lead_time"] == pytest.approx(1.2 / 2)
    assert found["false_warnings_per_hour"] == pytest.approx(300)
    assert found["accuracy_0.5"] == pytest.approx((0.5 + 0.9) / 2)
    assert found["auc_own_start_0.5"] == 0.75


def test_what_cannot_be_measured_is_not_a_number():
    assert np.isnan(metrics.figures([trace([0.1] * 9)], AT_ONCE)["auc_0.5"])
    assert np.isnan(metrics.figures([trace([0.1] * 9, 0.9)], AT_ONCE)["false_warnings_per_hour"])


def test_the_threshold_is_the_lowest_that_keeps_the_rate():
    scores = np.zeros(36_000)
    scores[::1000] = np.linspace(0.6, 0.95, 36)
    decision = metrics.choose_threshold([trace(scores)], AT_ONCE, per_hour=5)
    assert metrics.false_warnings_per_hour([trace(scores)], decision) == 5


def test_evaluate_writes_metrics_and_plots(cli, footage, tmp_path):
    done = cli("collision", "evaluate", footage, "--out", tmp_path / "out")
    assert "4 crashes" in done.stdout
    results = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert results["optical flow"]["figures"]["auc_0.5"] == 1
    assert sum(results["model"]["calibration"]["windows"]) == 4 * (16 + 6)
    assert (tmp_path / "out" / "plots.png").stat().st_size > 10_000


def test_the_shipped_model_warns_of_real_crashes_and_not_of_calm_driving(data):
    clips = [clip for clip in read_clips(data / "clips") if clip.path.name.startswith(("ccd", "kitti"))]
    predictor = CollisionPredictor()
    found = metrics.figures(trace_clips(clips, {"": predictor})[""], predictor.settings.decision)
    assert found["warned_0.5"] >= 0.75
    assert found["false_warnings_per_hour"] == 0


def test_intervals_claim_no_certainty_from_a_few_clean_results():
    traces = [trace([1] * 30, 3.0) for _ in range(10)] + [trace([0] * 600)]
    found = metrics.intervals(traces, AT_ONCE)
    assert found["warned_0.5"] == pytest.approx([0.6915, 1], abs=1e-4)
    assert found["false_warnings_per_hour"] == pytest.approx([0, 3.689 * 60], rel=1e-3)
    assert np.isnan(found["auc_0.5"]).all()


def test_the_lead_at_a_stated_rate_is_the_best_that_keeps_to_it():
    points = {"false_warnings_per_hour": [0, 50, 200], "lead_time": [0.4, 1.0, 2.0]}
    assert metrics.lead_time_at(points, 60) == 1.0
    assert np.isnan(metrics.lead_time_at({}, 60))


def test_a_crash_that_cannot_be_scored_is_named(cli, footage, tmp_path):
    crash, safe, other, *_ = read_clips(footage)
    write_clips(tmp_path, [crash, safe, replace(other, impact_time=7.0)])
    assert f"{other.path.name}, are left out" in cli("collision", "evaluate", tmp_path).stdout
    assert "listed twice" in cli("collision", "evaluate", tmp_path, footage).stderr
    assert "is a video" in cli("collision", "evaluate", crash.path).stderr


def test_a_transfer_that_spoils_the_warning_says_so():
    def summary(auc, warned, false):
        figures = {f"auc_{lead}": auc for lead in metrics.LEADS}
        return {"crashes": 50, "figures": figures | {"warned_0.5": warned, "false_warnings_per_hour": false}}

    verdict = transfer_verdict(summary(0.9, 0.9, 10), summary(0.9002, 0.1, 900))
    assert all(words in verdict for words in ("no better", "fewer crashes", "more false warnings"))
