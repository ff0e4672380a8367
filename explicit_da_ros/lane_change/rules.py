"""The rules that people use today. Each decides a whole drive under k settings at once: (k, steps).

None points to a lane that does not exist: Autoware gives such a path no weight.
"""

from itertools import product

import numpy as np
from scipy.signal import lfilter

from explicit_da_ros.arrays import Bools, Floats, Ints
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT
from explicit_da_ros.lane_change.motion import ENTERED, HAS_LEFT, HAS_RIGHT, OFFSET, SIDEWAYS, SPEED, WIDTH

# Autoware's map_based_prediction, with its default parameters.
HISTORY = 11  # steps back to the newest sample that is more than 1 s old
MIN_SPEED = 1.39  # m/s
CUT_OFF = 0.1  # Hz
BOUNDARY_DISTANCE = 1.0  # m
AGREEING = 3  # raw decisions in a row, for the output to change
# Each sweep begins with the default.
SHRINKS = np.array([0.29, 0.05, 0.1, 0.15, 0.2, 0.25, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 1.0])  # m
HORIZONS = np.array([5.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 7.0, 10.0, 20.0])  # s

# Settings of `time_to_crossing`: the filter's time constant (s), the time ahead (s) and the margin (m).
CROSSING_GRID = np.array(
    list(
        product(
            (0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.5),
            (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 2.5),
            np.arange(-2, 11) / 10,
        )
    )
)
# The best of those on the US-101 training tracks: at Autoware's lead first, then from 0.3 to 2 s of lead.
CROSSING_TUNED = np.array(
    [
        (2.5, 2.5, 0.1), (0.75, 0.6, -0.1), (1.5, 1.0, -0.1), (1.0, 1.25, -0.2), (0.75, 1.0, 0.0),
        (2.5, 2.0, 0.0), (2.5, 1.0, 0.3), (1.5, 1.5, 0.2), (1.5, 0.8, 0.5), (1.0, 1.0, 0.5),
        (0.2, 0.2, 0.7), (2.5, 0.8, 0.7), (2.5, 1.25, 0.7), (2.5, 2.5, 0.6), (2.5, 0.4, 0.9),
        (2.5, 2.0, 0.8), (0.1, 0.0, 1.0),
    ]
)  # fmt: skip


def autoware_distance(motion: Floats, shrinks: Floats = SHRINKS) -> Ints:
    """`lat_diff_distance`, the default: the nearer boundary has come closer by `shrinks` within a second."""
    side, distance = _nearer_boundary(motion)
    lane = np.cumsum(motion[:, ENTERED])
    then = np.maximum(np.arange(len(motion)) - HISTORY, 0)
    shrunk = motion[then, WIDTH] / 2 - side * motion[then, OFFSET] - distance
    judged = (lane == lane[then]) & (np.arange(len(motion)) >= HISTORY)
    return _possible(motion, _debounce(_sides(side, judged & _moving(motion) & (shrunk > shrinks[:, None]))))


def autoware_time(motion: Floats, horizons: Floats = HORIZONS) -> Ints:
    """`time_to_change_lane`: within 1 m of a boundary, and due to reach it in less than `horizons`."""
    side, distance = _nearer_boundary(motion)
    k = 2 * np.pi * CUT_OFF / RATE
    velocity = np.zeros(len(motion))
    for steps in np.split(np.arange(len(motion)), np.flatnonzero(motion[:, ENTERED])):
        # The filter restarts from zero in each new lane.
        if len(steps) > 1:
            velocity[steps[1:]] = lfilter([k, k], [2 + k, k - 2], motion[steps[1:], SIDEWAYS])
    due = distance < horizons[:, None] * side * velocity
    return _possible(motion, _debounce(_sides(side, due & (distance < BOUNDARY_DISTANCE) & _moving(motion))))


def time_to_crossing(motion: Floats, settings: Floats = CROSSING_TUNED) -> Ints:
    """Extrapolate with a low-passed lateral velocity, and fire within a margin of a boundary."""
    constants, which = np.unique(settings[:, 0], return_inverse=True)
    gains = 1 - np.exp(-1 / (RATE * constants))
    velocities = np.array([lfilter([gain], [1, gain - 1], motion[:, SIDEWAYS]) for gain in gains], np.float32)
    ahead, margin = settings.T[1:, :, None].astype(np.float32)
    offset = motion[:, OFFSET] + ahead * velocities[which]
    return _possible(motion, _sides(offset, np.abs(offset) > motion[:, WIDTH] / 2 - margin))


def _nearer_boundary(motion: Floats) -> tuple[Floats, Floats]:
    """Its side, 1 for left and -1 for right, and the distance to it."""
    return np.sign(motion[:, OFFSET]), motion[:, WIDTH] / 2 - np.abs(motion[:, OFFSET])


def _moving(motion: Floats) -> Bools:
    return motion[:, SPEED] >= MIN_SPEED


def _sides(leftward: Floats, firing: Bools) -> Ints:
    return np.where(firing, np.where(leftward > 0, np.int8(LEFT), np.int8(RIGHT)), np.int8(FOLLOW))


def _possible(motion: Floats, decisions: Ints) -> Ints:
    for side, neighbour in ((LEFT, HAS_LEFT), (RIGHT, HAS_RIGHT)):
        decisions[(decisions == side) & (motion[:, neighbour] == 0)] = FOLLOW
    return decisions


def _debounce(raw: Ints) -> Ints:
    agreed = np.ones(raw.shape, bool)
    for back in range(1, AGREEING):
        agreed[:, back:] &= raw[:, back:] == raw[:, :-back]
    return np.take_along_axis(raw, np.maximum.accumulate(agreed * np.arange(raw.shape[1]), axis=1), axis=1)
