import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

from explicit_da_ros.collision.targets import Targets, targets_path
from explicit_da_ros.recordings.video import read_frames
from explicit_da_ros.simulation.scenes.clips import record_clips
from explicit_da_ros.simulation.scenes.conflicts import CONFLICTS, conflict
from explicit_da_ros.simulation.scenes.drives import DRIVES, drive
from explicit_da_ros.simulation.scenes.scene import first_contact, overlap, time_to_contact

BOXES = st.tuples(*[st.floats(-4, 4)] * 3, *[st.floats(0.5, 6)] * 2).map(np.array)


@given(BOXES, BOXES)
def test_overlap_agrees_with_a_linear_program(first, second):
    normals, limits = [], []
    for x, y, yaw, *size in (first, second):
        for side in range(4):
            normal = np.cos(yaw + side * np.pi / 2), np.sin(yaw + side * np.pi / 2)
            normals.append([*normal, 1])
            limits.append(np.dot(normal, (x, y)) + size[side % 2] / 2)
    depth = -linprog([0, 0, -1], normals, limits, bounds=(None, None)).fun  # of the deepest shared point
    assume(abs(depth) > 1e-3)
    assert overlap(first[:3], first[3:], second[:3], second[3:]) == (depth > 0)


@pytest.mark.parametrize("name", CONFLICTS)
def test_a_conflict_crashes_and_its_twins_mostly_do_not(name):
    crashed = []
    for seed in range(5):
        endings = conflict(np.random.default_rng(seed), name).values()
        crashed.append(
            [first_contact(scene.street, scene.ego, scene.others[0]) is not None for scene in endings]
        )
        for scene in endings:
            assert all(first_contact(scene.street, scene.ego, other) is None for other in scene.others[1:])
    crash, near_miss, safe = np.mean(crashed, axis=0)
    assert crash >= 0.8
    assert max(near_miss, safe) <= 0.2


def test_the_time_to_contact_counts_down_to_the_crash():
    scene = conflict(np.random.default_rng(0), "stopped")["crash"]
    assert scene.shown.stop == first_contact(scene.street, scene.ego, scene.others[0])
    np.testing.assert_allclose(time_to_contact(scene)[-25:-12, 0], np.arange(25, 12, -1) / 10, atol=0.15)


@pytest.mark.parametrize("name", DRIVES)
def test_an_ordinary_drive_touches_nothing(name):
    for seed in range(3):
        scene = drive(np.random.default_rng(seed), 8, name)
        assert all(first_contact(scene.street, scene.ego, other) is None for other in scene.others)


def test_a_recorded_crash_ends_at_its_impact_with_the_threat_marked(tmp_path):
    crash, twin = record_clips(tmp_path, [6], "day", (128, 64), conflict_share=1)
    assert (twin.impact_time, twin.group) == (None, crash.group)
    assert len(list(read_frames(crash.path))) == round(10 * crash.impact_time)
    targets = Targets.load(targets_path(crash.path))
    assert targets.time_to_contact[-1] == pytest.approx(0.1, abs=0.11)
    assert targets.maps[-1, ..., 2].max() == 255
    written = crash.path.stat().st_mtime_ns
    assert record_clips(tmp_path, [6], "day", (128, 64), conflict_share=1) == [crash, twin]
    assert crash.path.stat().st_mtime_ns == written
