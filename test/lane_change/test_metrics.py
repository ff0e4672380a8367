import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lane_change_builders import WIDTH, change, motion_of

from explicit_da_ros.lane_change import metrics, rules
from explicit_da_ros.lane_change.decision import decide, resume
from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.held_out import verdict
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT, UNKNOWN, label
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.paths import mirrored, shifted
from explicit_da_ros.lane_change.scoreboard import MODEL, Scoreboard
from explicit_da_ros.lane_change.source import Style, simulate_drives
from training import table_2_toy, table_3_ngsim

TIME = np.arange(300) / 10


def test_labels_around_a_crossing():
    labels = label(motion_of(change(TIME, 15)))
    assert labels.crossings == [(150, LEFT)]
    expected = np.repeat(
        [UNKNOWN, FOLLOW, UNKNOWN, LEFT, UNKNOWN, FOLLOW, UNKNOWN], [10, 90, 20, 30, 20, 80, 50]
    )
    assert (labels.steps == expected).all()


@pytest.mark.parametrize(
    "path, crossings",
    [
        (change(TIME, 10, 2) - change(TIME, 11.5, 2), []),  # back within 2 s
        (change(TIME, 10, 2) - change(TIME, 13, 2), [(100, LEFT), (130, RIGHT)]),
        (-change(TIME, 10, 1) - change(TIME, 11, 1), [(100, RIGHT), (110, RIGHT)]),
        (change(TIME, 3.9), []),  # too early to score
        (change(TIME, 28.5), []),  # too late to confirm
        (change(TIME, 27.5), [(275, LEFT)]),
    ],
)
def test_which_crossings_count(path, crossings):
    assert label(motion_of(path)).crossings == crossings


def test_metrics_of_a_worked_example():
    labels = label(motion_of(change(TIME, 15)))
    decisions = np.full((2, 300), FOLLOW)
    decisions[0, 20:51] = LEFT  # has begun a second 3 s
    decisions[0, 51:53] = RIGHT
    decisions[0, 105:110] = RIGHT  # ignored
    decisions[0, 125:127] = decisions[0, 138:155] = LEFT
    decisions[1, :] = UNKNOWN
    result = metrics.Metrics.of(metrics.tally(decisions, labels))
    np.testing.assert_allclose(result.lead, [1.2, 0])
    np.testing.assert_allclose(result.false_alarms, [3 / (17 / 60), 0])
    np.testing.assert_allclose(result.frequency, [1, 0])
    np.testing.assert_allclose(result.delay, [0.5, np.nan])
    np.testing.assert_allclose(result.miss, [0, 1])


@pytest.mark.parametrize("table, share, count", [(table_2_toy, 0.0701, 9), (table_3_ngsim, 0.0205, 30)])
def test_score_gives_every_score_that_the_paper_printed(table, share, count):
    rows = [row for row in table.PAPER.values() if len(row) == 4]
    assert len(rows) == count
    for *values, printed in rows:
        assert metrics.score(values, table.PAPER["all", "A on B"], share) == pytest.approx(
            printed, abs=0.0015
        )


def test_score_is_undefined_against_a_reference_of_zero():
    assert metrics.score([1, 1, 0], [2, 1, 0], 0.1) is None


def test_false_alarms_at_a_lead_come_from_the_best_settings():
    lead, alarms = np.array([1.0, 0.9, 2.0, 1.5]), np.array([1.0, 5.0, 3.0, 9.0])
    np.testing.assert_allclose(
        metrics.false_alarms_at(np.array([0.5, 1.5, 2.1]), lead, alarms), [1, 2, np.nan]
    )


@given(st.lists(st.sampled_from([0.0, 0.1, 0.25, 0.3, 0.35, 0.45, np.nan]), min_size=2, max_size=40))
def test_hysteresis_equals_a_plain_state_machine_whole_or_step_by_step(values):
    sides = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    probabilities = np.c_[sides[:, 0], 1 - sides.sum(axis=1), sides[:, 1]]
    settings = ModelSettings(trigger=0.4, release=0.2, hold=2)
    expected, since, state = [FOLLOW], 0, (np.array([FOLLOW]), np.zeros(1))
    for row in probabilities:
        side = LEFT if row[LEFT] > row[RIGHT] else RIGHT
        since = 0 if row[side] >= 0.4 else since + 1
        holds = since == 0 or (expected[-1] == side and row[side] >= 0.2 and since <= 2)
        expected.append(UNKNOWN if np.isnan(row).any() else side if holds else FOLLOW)
        state = resume(row[None], *state, settings, 0.4)
        assert state[0] == expected[-1]
    assert decide(probabilities, settings, 0.4).tolist() == expected[1:]


@pytest.mark.parametrize("speed, fires", [(0.25, False), (0.28, True)])
def test_autowares_default_rule_needs_29_cm_in_just_over_a_second(speed, fires):
    decisions = rules.autoware_distance(motion_of(speed * TIME[:50] / WIDTH))[0]
    assert decisions.tolist() == [FOLLOW] * 13 + [LEFT if fires else FOLLOW] * 37


def test_autowares_time_rule_waits_for_the_last_metre():
    decisions = rules.autoware_time(motion_of(-0.5 * TIME[:34] / WIDTH + 1e-3))[0]
    assert decisions.tolist() == [FOLLOW] * 18 + [RIGHT] * 16


@pytest.mark.parametrize("rule", [rules.autoware_distance, rules.autoware_time, rules.time_to_crossing])
def test_rules_are_causal_and_symmetric(rule):
    for motion in simulate_drives(10, 0, Style()):
        assert (rule(motion[:170]) == rule(motion)[:, :170]).all()
        assert (rule(mirrored(motion)) == 2 - rule(motion)).all()


@pytest.mark.parametrize("rule", [rules.autoware_distance, rules.autoware_time, rules.time_to_crossing])
def test_no_rule_points_to_a_lane_that_does_not_exist(rule):
    assert (rule(motion_of(2 + 0.45 * change(TIME)))[0] == LEFT).any()
    assert (rule(motion_of(3 + 0.45 * change(TIME))) != LEFT).all()


@pytest.mark.parametrize(
    "alarms, loss_gains, expected",
    [
        ((0.5, 1.0), [1, 2, 1, 2], "better"),
        ((0.5, 1.0), [4, -3, 1, -1], "unclear"),
        ((0.5, 1.0), [-1, -1], "no better"),
        ((1.5, None), [1, 2, 1, 2], "no better"),
        ((0.5, 3.0), [1, 2, 1, 2], "unclear"),
        ((0.5, 1.0), None, "better"),
        ((0.9, 1.9), None, "unclear"),
    ],
)
def test_an_adaptation_is_better_only_if_false_alarms_did_not_rise(alarms, loss_gains, expected):
    def figures(values):
        keys = ("false_alarms_at_autoware_lead", "false_alarms_at_1.2_s")
        return {key: {"value": value, "low": 0.7} for key, value in zip(keys, values, strict=True)}

    assert verdict(figures((1.0, 2.0)), figures(alarms), loss_gains and np.array(loss_gains)) == expected


def test_shifting_a_drive_moves_its_crossing():
    motion = motion_of(change(TIME, 15))
    np.testing.assert_allclose(shifted(motion, 0), motion, atol=1e-4)
    assert label(shifted(motion, 0.5)).crossings == [(147, LEFT)]


def test_the_scoreboard_names_events_and_says_what_is_undefined():
    def drive(path):
        decisions = np.where(((TIME >= 3) & (TIME < 3.5)) | ((TIME >= 14) & (TIME < 15)), LEFT, FOLLOW)
        return Drive("a", 100.0, motion_of(path), np.eye(3)[decisions], decisions)

    board = Scoreboard(ModelSettings())
    assert board.summary()["predictors"] == {} and board.curves() == {}
    board.add(drive(0 * TIME))
    assert board.summary()["predictors"][MODEL]["lead"]["value"] is None and board.curves() == {}
    events = board.add(drive(change(TIME, 15)))
    assert [(e.kind, e.time, e.seconds) for e in events] == [("crossing", 115, 1), ("false alarm", 103, 0.5)]
    assert board.summary()["predictors"][MODEL]["lead"] == {"value": 1, "low": None, "high": None}
