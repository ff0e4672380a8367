"""How vehicles move within and between lanes, at 10 Hz."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explicit_da_ros.arrays import Bools, Floats, Ints
from explicit_da_ros.lane_change.grid import RATE, Grid, GridPoints
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.segments import MAX_COORDINATE

# The columns of a motion array. Left is positive.
OFFSET = 0  # m from the lane's centre
WIDTH = 1  # m
SIDEWAYS = 2  # m/s over the last step, unfiltered
JITTER = 3  # m/s: how much that differs from the step before
SPEED = 4  # m/s over the last step
HAS_LEFT = 5
HAS_RIGHT = 6
ENTERED = 7  # 1 on the first step in the lane to the left, -1 for the right, else 0
COLUMNS = 8

HEADING_BASE = 2.0  # m driven for each new heading, so that a standing vehicle's jitter cannot turn it
MAX_SIDESTEP = 2.0  # m in one step; more is a teleport
MAX_TURN = np.radians(45)  # of the matched lane in one step; more means that the match was wrong


def usable(position: Floats) -> Bools:
    """Which of the positions (n, 3) could be on Earth. The height alone may be unknown."""
    size = np.abs(position)
    return (np.maximum(size[:, 0], size[:, 1]) < MAX_COORDINATE) & ~(size[:, 2] >= MAX_COORDINATE)


class Steps(NamedTuple):
    """One grid step of the vehicles that are on the map."""

    slots: Ints
    time: Floats
    age: Ints  # steps since the vehicle started anew
    motion: Floats  # (n, COLUMNS)
    lost: Ints  # the slots of the vehicles that are off the map


class MotionTracker:
    """Follows each vehicle in a slot. Only positions count: reported velocities are too often wrong."""

    def __init__(self, lane_map: LaneMap, capacity: int) -> None:
        self.lane_map, self.grid = lane_map, Grid(capacity)
        self._lane, self._age = np.zeros(capacity, int), np.zeros(capacity, int)
        self._point = np.zeros(capacity, complex)
        self._anchor = np.zeros(capacity, complex)  # where the heading was last measured
        self._heading, self._lane_heading = np.zeros(capacity), np.zeros(capacity)
        self._motion = np.zeros((capacity, COLUMNS))

    def push(self, slots: Ints, time: Floats, position: Floats, yaw: Floats) -> Iterator[Steps]:
        """Take one sample for each slot. The yaw, which may be NaN, serves until a vehicle has moved."""
        for points in self.grid.push(slots, time, position):
            yield self._step(slots[points.rows], points, yaw[points.rows])

    def _step(self, slots: Ints, points: GridPoints, yaw: Floats) -> Steps:
        fresh = points.fresh
        point = points.position[:, 0] + 1j * points.position[:, 1]
        anchor = np.where(fresh, point, self._anchor[slots])
        moved = np.abs(point - anchor) > HEADING_BASE
        heading = np.where(moved, np.angle(point - anchor), np.where(fresh, np.nan, self._heading[slots]))
        previous = np.where(fresh, -1, self._lane[slots])
        match = self.lane_map.match(points.position, np.where(np.isnan(heading), yaw, heading), previous)

        before, move = self._motion[slots], point - self._point[slots]
        motion = np.zeros((len(slots), COLUMNS))
        sidestep = match.offset - before[:, OFFSET]
        restart = previous < 0
        other = np.flatnonzero((match.lane != previous) & ~restart)
        if len(other):
            # A road join also changes the lane's index. Only at a crossing does the offset jump by a width.
            old, new = np.exp(1j * self._lane_heading[slots[other]]), np.exp(1j * match.heading[other])
            across = (move[other] * np.exp(-1j * np.angle(old + new))).imag
            jump = across - sidestep[other]
            width = (match.width[other] + before[other, WIDTH]) / 2
            motion[other, ENTERED] = np.sign(jump) * (np.abs(jump) > 0.75 * width)
            sidestep[other] = across
            restart[other] = (old.conj() * new).real < np.cos(MAX_TURN)
        restart |= np.abs(sidestep) > MAX_SIDESTEP
        age = np.where(restart, 0, self._age[slots] + 1)
        motion[:, SIDEWAYS], motion[:, SPEED] = sidestep * RATE, np.abs(move) * RATE
        motion[:, JITTER] = np.abs(motion[:, SIDEWAYS] - before[:, SIDEWAYS]) * (age > 1)
        motion[restart] = 0
        motion[:, OFFSET], motion[:, WIDTH] = match.offset, match.width
        motion[:, HAS_LEFT], motion[:, HAS_RIGHT] = match.has_left, match.has_right

        self._lane[slots], self._age[slots], self._motion[slots] = match.lane, age, motion
        self._point[slots], self._anchor[slots] = point, np.where(moved, point, anchor)
        self._heading[slots], self._lane_heading[slots] = heading, match.heading
        on_map = match.lane >= 0
        if on_map.all():
            return Steps(slots, points.time, age, motion, slots[:0])
        return Steps(slots[on_map], points.time[on_map], age[on_map], motion[on_map], slots[~on_map])
