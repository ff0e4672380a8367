"""Vehicles that follow a script, whatever the ego does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.control.route import Route
from explicit_da_ros.recordings.stamped import Objects

TIMES = np.arange(0, 32, 0.05)  # s; every script is sampled at these
FIRST_ID = 2  # the ego is 1


@dataclass(frozen=True)
class Actor:
    size: tuple[float, float, float]  # m: length, width, height
    route: Route
    along: Floats  # m at each of TIMES; falling for a vehicle that drives against the route
    offset: Floats  # m to the route's left at each of TIMES

    def poses(self, times: Floats) -> Floats:
        """(len(times), 4): x, y, z and yaw. NaN while the vehicle is beyond an end of its road."""
        forward, left = np.gradient(self.along, TIMES), np.gradient(self.offset, TIMES)
        slip = np.where(forward < -0.1, np.pi, 0) + np.arctan(
            left / np.where(abs(forward) > 1, forward, np.inf)
        )
        along, offset, slip = (np.interp(times, TIMES, values) for values in (self.along, self.offset, slip))
        position, heading = self.route.place(along, offset)
        on_road = (along > 0) & (along < self.route.length)
        return np.where(on_road[:, None], np.column_stack([position, heading + slip]), np.nan)


class ScriptedTraffic:
    """Plays actors tick by tick, with the methods of SUMO's `Traffic`."""

    def __init__(self, actors: Sequence[Actor], step_length: float, duration: float) -> None:
        self._times = step_length * np.arange(1, duration / step_length + 2)
        poses = [actor.poses(self._times) for actor in actors]
        self._poses = np.reshape(poses, (len(actors), len(self._times), 4))
        self._sizes = np.reshape([actor.size for actor in actors], (-1, 3))
        self._tick = 0

    def place_ego(self, position: Floats, yaw: float, speed: float) -> None:
        """Scripted drivers do not react."""

    def step(self) -> Objects:
        time, poses = float(self._times[self._tick]), self._poses[:, self._tick]
        self._tick += 1
        shown = np.flatnonzero(np.isfinite(poses[:, 0]))
        ids = [str(FIRST_ID + index) for index in shown]
        return Objects(
            time, ids, poses[shown, :3], poses[shown, 3], self._sizes[shown], np.ones(len(ids), bool)
        )

    def close(self) -> None:
        """There is nothing to release."""
