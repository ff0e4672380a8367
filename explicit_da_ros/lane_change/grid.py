"""Each vehicle's positions on its own 10 Hz grid, whatever the rate of its samples."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from explicit_da_ros.arrays import Bools, Floats, Ints

RATE = 10  # Hz
TOLERANCE = 1e-3  # s; a sample this much before a grid time stands for it
MAX_GAP = 1.0 + TOLERANCE  # s without a sample, after which a vehicle starts anew
MAX_SPEED = 100.0  # m/s; a faster move is a teleport
MAX_JUMP = 5.0  # m on top of that, for a tracker's corrections


class GridPoints(NamedTuple):
    rows: Ints  # which of the pushed samples reached a grid time
    time: Floats
    position: Floats  # (n, 3)
    fresh: Bools  # the first point after a start, a gap or a teleport


class Grid:
    """A grid starts at its vehicle's first stamp, so no clock origin or other vehicle moves it."""

    def __init__(self, capacity: int) -> None:
        self.last_time = np.full(capacity, -np.inf)  # by slot; -inf for an empty one
        self._last_position = np.zeros((capacity, 3))
        self._start = np.zeros(capacity)
        self._passed = np.zeros(capacity, int)

    def push(self, slots: Ints, time: Floats, position: Floats) -> Iterator[GridPoints]:
        """Take one sample for each slot, and yield the grid points up to it, oldest first."""
        before, elapsed = self._last_position[slots], time - self.last_time[slots]
        move = position - before
        distance = np.hypot(move[:, 0], move[:, 1])
        fresh = (elapsed > MAX_GAP) | (elapsed < 0) | (distance > MAX_SPEED * elapsed + MAX_JUMP)
        start, passed = np.where(fresh, time, self._start[slots]), np.where(fresh, 0, self._passed[slots])
        age = time - start
        due = ((age + TOLERANCE) * RATE).astype(int) + 1
        self.last_time[slots], self._last_position[slots] = time, position
        self._start[slots], self._passed[slots] = start, due

        for extra in range((due - passed).max(initial=0)):
            rows = np.flatnonzero(passed + extra < due)
            grid_age = (passed[rows] + extra) / RATE
            behind = age[rows] - grid_age
            point = position[rows]
            between = np.flatnonzero(behind > 0)
            if len(between):
                source = rows[between]
                point[between] -= move[source] * (behind[between] / elapsed[source])[:, None]
            yield GridPoints(rows, start[rows] + grid_age, point, fresh[rows])
