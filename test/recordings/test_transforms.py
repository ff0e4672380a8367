from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recording_builders import serialised, tf
from scipy.spatial.transform import Rotation

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.transforms import TransformPending, Transforms


def car(time, frame):
    return Objects(
        time, ["a"], np.array([[10.0, 0, 0]]), np.zeros(1), np.ones((1, 3)), np.ones(1, bool), frame
    )


def tree(*links, static=()):
    transforms = Transforms()
    for link in (*links, *static):
        transforms.add(serialised(*tf(*link)), static=link in static)
    return transforms


@given(st.integers(0, 1000))
def test_a_chain_up_and_down_the_tree_matches_scipy(seed):
    random, transforms, poses = np.random.default_rng(seed), Transforms(), {}
    for parent, child in (("earth", "map"), ("earth", "car"), ("/car", "lidar")):
        rotation, shift = poses[child] = Rotation.from_quat(random.normal(size=4)), random.normal(size=3)
        kind, values = tf(5, parent, child, 0, 0, 0)
        values["transforms"][0]["transform"] = {
            "translation": dict(zip("xyz", shift, strict=True)),
            "rotation": dict(zip("xyzw", rotation.as_quat(), strict=True)),
        }
        transforms.add(serialised(kind, values))
    points = np.array([[10.0, 0, 0], [11, 0, 0]])
    for rotation, shift in (poses["lidar"], poses["car"]):
        points = rotation.apply(points) + shift
    points = poses["map"][0].inv().apply(points - poses["map"][1])
    moved = transforms.to_frame(car(5, "lidar"))
    np.testing.assert_allclose(moved.position[0], points[0], atol=1e-9)
    assert moved.yaw[0] == pytest.approx(np.arctan2(*(points[1] - points[0])[1::-1]))
    assert moved.frame_id == "map"


def test_interpolation_takes_the_short_way_round():
    transforms = tree((1.0, "map", "car", 0, 0, 3.1), (1.1, "map", "car", 2, 0, -3.1))
    np.testing.assert_allclose(transforms.to_frame(car(1.05, "car")).position, [[-9, 0, 0]], atol=1e-6)


def test_a_static_transform_holds_at_any_time_and_an_unknown_height_stays_unknown():
    flat = replace(car(99, "car"), position=np.array([[10, 0, np.nan]]))
    moved = tree(static=[(0, "map", "car", 1, 2, np.pi / 2)]).to_frame(flat)
    np.testing.assert_allclose(moved.position, [[1, 12, np.nan]], atol=1e-9)


def test_nothing_is_extrapolated_or_bridged():
    transforms = tree(
        (1.0, "map", "car", 0, 0, 0), (1.1, "map", "car", 2, 0, 0), (1.9, "map", "car", 9, 0, 0)
    )
    with pytest.raises(TransformPending, match=r"from 1\.000 to 1\.900"):
        transforms.to_frame(car(1.95, "car"))
    with pytest.raises(TransformPending, match="'radar'"):
        transforms.to_frame(car(1.0, "radar"))
    for time in (0.95, 1.5):
        with pytest.raises(InputError, match="nothing near"):
            transforms.to_frame(car(time, "car"))


def test_a_restart_drops_the_old_transforms():
    transforms = tree((100, "map", "car", 500, 0, 0))
    with pytest.raises(TransformPending):
        transforms.to_frame(car(0.05, "car"))
    transforms.add(serialised(*tf(0.05, "map", "car", 1, 0, 0)))
    assert transforms.to_frame(car(0.05, "car")).position[0, 0] == 11


def test_loops_and_nan_are_refused():
    with pytest.raises(InputError, match="loop"):
        tree((0, "a", "b", 0, 0, 0), (0, "b", "a", 0, 0, 0)).to_frame(car(0, "a"))
    with pytest.raises(InputError, match="not finite"):
        tree((0, "map", "car", np.nan, 0, 0))
