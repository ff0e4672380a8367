import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lane_change_builders import MIDDLE, WIDTH, change, changer, joined, three_lanes, track

from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change import drives as drive_log
from explicit_da_ros.lane_change import predictor as predictor_module
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT, UNKNOWN, label
from explicit_da_ros.lane_change.metrics import CROSSINGS, FOLLOW_STEPS, tally
from explicit_da_ros.lane_change.motion import ENTERED, SIDEWAYS
from explicit_da_ros.lane_change.network import load_network
from explicit_da_ros.lane_change.offline import judged
from explicit_da_ros.lane_change.predictor import LaneChangePredictor
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import join_lanes, straight_road
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway


@pytest.fixture(scope="module")
def predictor():
    return LaneChangePredictor(three_lanes())


@pytest.fixture(scope="module")
def scene():
    """Three noisy vehicles: to the left, to the right, and straight on."""
    tracks = joined(changer("a"), changer("b", side=-1, start=0.7), changer("c", side=0, start=2.0))
    tracks.position[:, 1] += np.random.default_rng(0).normal(0, 0.02, len(tracks))
    return tracks


def streamed(predictor, tracks):
    predictor.reset()
    probabilities, decisions = np.zeros((len(tracks), 3)), np.zeros(len(tracks), int)
    for rows, objects in zip(tracks.frame_rows(), tracks.frames(), strict=True):
        verdicts = predictor.update(objects)
        probabilities[rows], decisions[rows] = verdicts.probabilities, verdicts.decisions
    return probabilities, decisions


def drives_of(lane_map, tracks):
    drives = []
    LaneChangePredictor(lane_map, on_drive=drives.append).predict(tracks)
    return drives


def assert_close(first, second, tolerance=1e-4):
    assert np.isfinite(first).any()
    np.testing.assert_allclose(first, second, atol=tolerance)


@pytest.mark.parametrize("side, name", [(1, LEFT), (-1, RIGHT)])
@pytest.mark.parametrize("duration, lead", [(2.0, 0.4), (4.0, 0.9), (6.0, 1.2)])
def test_a_clean_change_at_20_hz_is_decided_in_time_and_dropped_after(predictor, side, name, duration, lead):
    tracks = changer(side=side, rate=20, duration=duration)
    decisions, time = predictor.predict(tracks).decisions, tracks.time
    assert (decisions[time < 0.5] == UNKNOWN).all()
    assert (decisions[(time >= 0.5) & (time < 5)] == FOLLOW).all()
    assert (decisions[(time >= 8 - lead) & (time < 8)] == name).all()
    assert (decisions[time >= 8.5] == FOLLOW).all()


def test_streaming_equals_the_table_and_the_whole_sequence_pass(predictor, scene):
    table = predictor.predict(scene)
    probabilities, decisions = streamed(predictor, scene)
    assert_close(probabilities, table.probabilities)
    assert (decisions == table.decisions).all()
    drives = drives_of(three_lanes(), scene)
    network = load_network(Bundle.open(None, "lane_change"))
    for drive, whole in zip(drives, judged(network, predictor.settings, drives), strict=True):
        assert_close(whole.probabilities, probabilities[scene.ids == drive.id])
        assert (whole.decisions == decisions[scene.ids == drive.id]).all()


def test_onnx_equals_torch(predictor, scene):
    onnx, torch = predictor.predict(scene), LaneChangePredictor(three_lanes(), device="cpu:0").predict(scene)
    for name in ("probabilities", "converted", "matrices"):
        assert_close(getattr(onnx, name), getattr(torch, name))


def test_the_matrix_turns_raw_features_into_converted_ones(predictor, scene):
    verdicts, moved = predictor.predict(scene), predictor.settings.moved
    raw = np.c_[verdicts.features[:, :moved], np.ones(len(scene))]
    assert_close(np.einsum("nij,nj->ni", verdicts.matrices, raw)[:, :moved], verdicts.converted[:, :moved])


@settings(max_examples=8)
@given(st.floats(-np.pi, np.pi), st.floats(-5e6, 5e6), st.floats(-5e6, 5e6))
def test_moving_and_turning_the_road_changes_nothing(predictor, scene, angle, x, y):
    def moved(points):
        plane = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * angle) + complex(x, y)
        return np.c_[plane.real, plane.imag, points[:, 2]]

    lanes = [replace(lane, centre=moved(lane.centre)) for lane in straight_road([WIDTH] * 3, 400)]
    turned = LaneChangePredictor(LaneMap(lanes)).predict(replace(scene, position=moved(scene.position)))
    assert_close(turned.probabilities, predictor.predict(scene).probabilities, 1e-3)


@settings(max_examples=8)
@given(st.lists(st.floats(0.02, 0.98), min_size=1, max_size=3, unique=True))
def test_samples_between_the_10_hz_ones_change_nothing(predictor, scene, shares):
    one = scene[scene.ids == "a"]
    extra = [replace(one, time=one.time + share / 10, position=one.position + 0.1) for share in shares]
    dense = predictor.predict(joined(one, *extra)).probabilities
    assert_close(dense[: len(one)], predictor.predict(one).probabilities)
    assert_close(dense[-len(one) :], dense[: len(one)])  # held until the next step


def test_unix_times_a_yaw_and_a_missing_future_change_nothing(predictor, scene):
    expected = predictor.predict(scene).probabilities
    assert_close(predictor.predict(replace(scene, time=scene.time + 1.7e9)).probabilities, expected, 1e-3)
    assert_close(predictor.predict(replace(scene, yaw=np.zeros(len(scene)))).probabilities, expected)
    assert_close(predictor.predict(scene[scene.time < 7.5]).probabilities, expected[scene.time < 7.5])


@pytest.mark.parametrize("rate", [2, 5, 12.5, 30])
def test_any_rate_gives_the_lane_change(predictor, rate):
    tracks = changer(rate=rate)
    assert predictor.predict(tracks).decisions[tracks.time < 7.9][-1] == LEFT


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_streaming_equals_the_table_with_gaps_faults_and_restarts(predictor, seed):
    random = np.random.default_rng(seed)
    frames, time, x = [], 0.0, np.zeros(4)
    for objects in joined(*(changer(name, seconds=6, middle=3) for name in "abcd")).frames():
        elapsed = random.choice([0.1, 0.05, 0.27, 0, 1.3, -2], p=[0.6, 0.2, 0.12, 0.04, 0.02, 0.02])
        time, x = time + elapsed, x + 20 * abs(elapsed) + 80 * (random.random(4) < 0.01)
        rows = random.permutation(4)[: random.integers(2, 5)]
        rows[0] = rows[1] if random.random() < 0.05 else rows[0]
        position = np.c_[x + 10, objects.position[:, 1:]][rows]
        position[random.random(len(rows)) < 0.03] = np.nan
        parts = {"yaw": objects.yaw[rows], "size": objects.size[rows], "is_vehicle": rows != 3}
        frames.append(replace(objects, time=time, ids=["abcd"[i] for i in rows], position=position, **parts))
    tracks = Tracks.from_frames(frames)
    table, (probabilities, decisions) = predictor.predict(tracks), streamed(predictor, tracks)
    assert_close(probabilities, table.probabilities)
    assert (decisions == table.decisions).all()


def test_a_pedestrian_gets_no_verdict_whatever_the_others_class_or_size(predictor, scene):
    verdicts = predictor.predict(replace(scene, is_vehicle=scene.ids != "b"))
    assert (verdicts.decisions[scene.ids == "b"] == UNKNOWN).all()
    assert_close(
        verdicts.probabilities[scene.ids != "b"], predictor.predict(scene).probabilities[scene.ids != "b"]
    )


def test_a_walker_of_unknown_class_who_crosses_the_road_changes_no_lane(predictor):
    time = np.arange(90) / 10
    walker = replace(track(time, 50.0, 1 - 1.4 * time), yaw=np.full(90, -np.pi / 2))
    assert (predictor.predict(walker).decisions == UNKNOWN).all()


def test_a_slow_lane_change_is_not_gated_by_speed(predictor):
    tracks = changer(speed=1.2, duration=8)
    assert predictor.predict(tracks).decisions[79] == LEFT


@pytest.mark.parametrize("jump", [(80, 0), (80, WIDTH), (0, WIDTH)])
def test_a_teleport_starts_anew_with_no_alarm(predictor, jump):
    tracks = changer(side=0)
    tracks.position[70:, :2] += jump
    decisions = predictor.predict(tracks).decisions
    assert (decisions[70:75] == UNKNOWN).all() and (decisions[75:] == FOLLOW).all()


def test_the_second_pass_of_a_looped_recording_equals_the_first(predictor, scene):
    looped = Tracks.from_frames([*scene.frames(), *scene.frames()])
    for probabilities in (streamed(predictor, looped)[0], predictor.predict(looped).probabilities):
        assert_close(*np.split(probabilities, 2))


def test_a_short_dropout_keeps_the_state_and_a_long_one_drops_it(predictor):
    tracks = changer(side=0)
    kept = np.ones(len(tracks), bool)
    kept[20:25] = kept[60:75] = False
    decisions = dict(zip(np.flatnonzero(kept), predictor.predict(tracks[kept]).decisions, strict=True))
    assert (decisions[25], decisions[75], decisions[80]) == (FOLLOW, UNKNOWN, FOLLOW)


def test_leaving_the_map_or_driving_against_it_gives_no_verdict(predictor):
    time = np.arange(100) / 10
    leaving = predictor.predict(track(time, 10 + 20 * time, MIDDLE + 1.2 * time))
    assert leaving.decisions[10] != UNKNOWN and np.isnan(leaving.probabilities[60:]).all()
    assert (predictor.predict(track(time, 500 - 20 * time, MIDDLE)).decisions == UNKNOWN).all()


def test_a_side_with_no_lane_has_no_probability(predictor):
    time = np.arange(100) / 10
    verdicts = predictor.predict(track(time, 10 + 20 * time, MIDDLE + WIDTH + 2 * change(time, 6)))
    assert (verdicts.probabilities[5:, LEFT] == 0).all() and (verdicts.decisions[5:] == FOLLOW).all()
    assert_close(verdicts.probabilities[5:].sum(axis=1), 1)


def test_a_road_join_is_no_event_and_no_jump(predictor):
    # The second road lists its lanes in the other order, as a reversed reference line would.
    second = [
        replace(lane, left=[-1, 5, 4][i], right=[4, 3, -1][i])
        for i, lane in enumerate(straight_road([WIDTH] * 3, 400, (200, 0)))
    ]
    lanes = join_lanes([*straight_road([WIDTH] * 3, 200), *reversed(second)])
    for tracks in (changer(side=0), changer(), changer(speed=23.8)):  # the last crosses at the join
        assert_close(
            LaneChangePredictor(LaneMap(lanes)).predict(tracks).features, predictor.predict(tracks).features
        )


def test_a_curve_is_no_lane_change_and_hides_none():
    lane_map = LaneMap(parse_opendrive(highway([(100, 0), (150, 1 / 80), (150, -1 / 80)])))
    time = np.arange(280) / 20
    centre, heading = lane_map.pose(
        np.full(280, lane_map.match(np.array([[5, MIDDLE, 0]])).lane[0]), 25 * time
    )
    for side, crossings in ((0, []), (1, [(80, LEFT)])):
        offset = side * WIDTH * change(time)
        (drive,) = drives_of(
            lane_map,
            track(time, centre[:, 0] - offset * np.sin(heading), centre[:, 1] + offset * np.cos(heading)),
        )
        assert label(drive.motion).crossings == crossings
        assert_close(drive.motion[1:, SIDEWAYS], np.diff(offset[::2]) * 10, 0.1)
        assert (drive.decisions[5:60] == FOLLOW).all() and drive.decisions[72] == (LEFT if side else FOLLOW)


def test_a_standing_vehicle_with_jitter_keeps_its_lane_for_minutes(predictor):
    time = np.arange(1150) / 10
    wobble = np.random.default_rng(0).normal(0, 0.016 * 0.3048, len(time))
    (drive,) = drives_of(three_lanes(), track(time, 100.0, MIDDLE + 0.4 + wobble))
    assert (drive.decisions[5:] == FOLLOW).all() and not drive.motion[:, ENTERED].any()


@pytest.mark.parametrize("offset", [-1.4, -1.0, 1.0, 1.4])
def test_a_vehicle_that_settles_beside_the_line_is_soon_following_again(predictor, offset):
    time = np.arange(400) / 10
    decisions = predictor.predict(track(time, 10 + 20 * time, MIDDLE + offset * change(time, 6))).decisions
    assert (decisions[130:] == FOLLOW).all()


def test_a_tracker_with_10_cm_of_noise_raises_hardly_an_alarm(predictor):
    tracks = changer(side=0, seconds=100)
    tracks.position[:, 1] += np.random.default_rng(0).normal(0, 0.1, len(tracks))
    assert (predictor.predict(tracks).decisions[5:] == FOLLOW).mean() > 0.98


def test_faulty_objects_are_named_and_harm_no_other(predictor):
    good, other = changer("a"), changer("b")
    expected = predictor.predict(good).probabilities
    lost = replace(changer("c"), position=np.full((len(good), 3), np.inf))
    tracks = joined(good, other, other, lost)
    for index, objects in enumerate(tracks.frames()):
        verdicts = predictor.update(objects)
        np.testing.assert_allclose(verdicts.probabilities[0], expected[index], atol=1e-4)
        assert (verdicts.decisions[1:] == UNKNOWN).all()
    for faults in (verdicts.faults, predictor.predict(tracks).faults):
        assert "'c'" in faults[0] and "'b'" in faults[1]
    with pytest.raises(InputError, match="stamp"):
        predictor.update(replace(objects, time=np.nan))


def test_nothing_in_gives_nothing_out(predictor):
    assert predictor.predict(changer()[:0]).matrices.shape[0] == 0
    objects = next(changer().frames())
    nothing = replace(
        objects, ids=[], position=np.empty((0, 3)), yaw=np.empty(0), is_vehicle=np.empty(0, bool)
    )
    assert predictor.update(nothing).probabilities.shape == (0, 3)


def test_slots_of_vehicles_that_left_are_reused_up_to_a_stated_limit(monkeypatch):
    monkeypatch.setattr(predictor_module, "MAX_VEHICLES", 3)
    predictor = LaneChangePredictor(three_lanes())
    passing = joined(*(changer(str(index), seconds=1, start=index) for index in range(12)))
    assert (streamed(predictor, passing)[1].reshape(12, 10) == [UNKNOWN] * 5 + [FOLLOW] * 5).all()
    with pytest.raises(InputError, match="limit"):
        streamed(predictor, joined(*(changer(name, seconds=1) for name in "abcd")))


def test_pieces_of_a_long_drive_count_each_step_and_crossing_once(monkeypatch):
    time = np.arange(900) / 10
    swings = sum((-1) ** index * change(time, 7 + 11.3 * index) for index in range(7))
    tracks = track(time, 10 + 20 * time, MIDDLE + WIDTH * swings)

    def counts():
        drives = drives_of(three_lanes(), tracks)
        assert drives[-1].time[-1] == pytest.approx(time[-1])
        return len(drives), sum(tally(d.decisions[None], label(d.motion))[0] for d in drives)

    _, whole = counts()
    monkeypatch.setattr(drive_log, "LONGEST", 300)
    pieces, cut = counts()
    assert pieces == 4 and cut[CROSSINGS] == whole[CROSSINGS] == 7
    # Beside a cut, up to 1 s that a crossing just out of sight would have excused counts as `follow`.
    assert -pieces < cut[FOLLOW_STEPS] - whole[FOLLOW_STEPS] <= 10 * (pieces - 1)


@pytest.mark.parametrize("step", [279, 280, 281])
def test_a_crossing_at_the_seam_of_two_pieces_is_scored_once(monkeypatch, step):
    monkeypatch.setattr(drive_log, "LONGEST", 300)
    drives = drives_of(three_lanes(), changer(seconds=40, middle=step / 10))
    assert len(drives) == 2 and sum(len(label(drive.motion).crossings) for drive in drives) == 1


def test_inference_imports_nothing_heavy():
    script = (
        "import sys; from explicit_da_ros.lane_change.predictor import LaneChangePredictor, LaneMap;"
        "from explicit_da_ros.road.lane import straight_road;"
        "LaneChangePredictor(LaneMap(straight_road([3.5], 10)));"
        "sys.exit(str({'torch', 'pandas', 'matplotlib', 'scipy'} & set(sys.modules) or ''))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.strip() == ""
