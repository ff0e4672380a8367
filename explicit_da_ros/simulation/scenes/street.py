"""A random street, and movement along it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats
from explicit_da_ros.road.lane import Lane

DT = 0.1  # s


@dataclass(frozen=True)
class Mover:
    """One road user at every step, in street coordinates."""

    s: Floats  # m along the street
    d: Floats  # m to the left of the ego's first lane
    heading: Floats  # rad from the street's direction
    size: Floats  # (3,) m
    is_vehicle: bool = True


def moving(s: Floats, d: Floats | float, size: Floats, rest: float = 0.0, is_vehicle: bool = True) -> Mover:
    """A mover that faces the way it goes. Standing still, it has the heading `rest`."""
    d = d + np.zeros_like(s)
    heading = np.arctan2(np.gradient(d) + 0.02 * np.sin(rest), np.gradient(s) + 0.02 * np.cos(rest))
    return Mover(s, d, heading, size, is_vehicle)


def travelled(speed: Floats) -> Floats:
    return np.r_[0, np.cumsum(speed[1:] + speed[:-1]) * DT / 2]


def ease(time: Floats, start: float, duration: float) -> Floats:
    """Smoothly from 0 to 1."""
    return 0.5 - 0.5 * np.cos(np.pi * np.clip((time - start) / duration, 0, 1))


def ripple(rng: Generator, time: Floats, shortest: float, longest: float) -> Floats:
    """Smooth noise of about unit amplitude, with periods between the two."""
    period, phase = rng.uniform(shortest, longest, 3), rng.uniform(0, 2 * np.pi, 3)
    return np.sin(2 * np.pi * time[:, None] / period + phase).sum(axis=1) / 2


def vehicle_size(rng: Generator) -> Floats:
    """A car, a van, a lorry or bus, or a two-wheeler."""
    low = [(3.6, 1.6, 1.35), (4.4, 1.8, 1.85), (6.6, 2.3, 2.8), (1.7, 0.6, 1.5)]
    high = [(5.0, 2.0, 1.75), (6.0, 2.1, 2.6), (12.0, 2.55, 3.8), (2.2, 0.85, 1.85)]
    kind = rng.choice(4, p=[0.72, 0.14, 0.11, 0.03])
    return rng.uniform(low[kind], high[kind])


def person_size(rng: Generator) -> Floats:
    return rng.uniform((0.45, 0.5, 1.3), (0.65, 0.7, 1.9))


class Street:
    """Parallel lanes along a random line. `own` and `oncoming` hold their centres' offsets, right to left."""

    def __init__(self, rng: Generator, speed: float, length: float, corner_at: float | None = None) -> None:
        """`speed` (m/s) limits the bends. `corner_at` puts a right-angled turn that far along the street."""
        self.width = rng.uniform(3.0, 3.8)
        own = 1 if corner_at is not None else rng.choice([1, 2, 3, 4], p=[0.35, 0.35, 0.22, 0.08])
        oncoming = (
            1 if corner_at is not None else rng.choice([0, 1, 2], p=[0.3, 0.5, 0.2] if own > 1 else None)
        )
        self.own = (np.arange(own) - rng.integers(own)) * self.width
        median = rng.uniform(1, 6) if own > 1 and rng.random() < 0.3 else 0.0
        self.oncoming = self.own[-1] + median + (1 + np.arange(oncoming)) * self.width
        self.parking = self.own[0] - self.width / 2 - 1.15 if speed < 18 and rng.random() < 0.5 else None
        self.crossings: list[float] = []
        self._s = np.arange(-60.0, length + 240.0)
        tightest = min(2.8 / max(speed, 1) ** 2, 1 / 50)
        if corner_at is not None:
            radius = rng.uniform(9, 22)
            curvature = rng.choice([-1, 1]) / radius * (np.abs(self._s - corner_at) < radius * np.pi / 4)
        elif rng.random() < 0.55:
            curvature = tightest * rng.uniform(0.1, 1) * ripple(rng, self._s, 150, 900).clip(-1, 1)
        else:
            curvature = 0 * self._s
        self._heading = rng.uniform(0, 2 * np.pi) + np.cumsum(curvature)
        self._xy = np.cumsum([np.cos(self._heading), np.sin(self._heading)], axis=1)

    def pose(self, s: Floats, d: Floats | float) -> Floats:
        """The map's x, y and yaw (..., 3) of street coordinates."""
        x, y, yaw = (np.interp(s, self._s, values) for values in (*self._xy, self._heading))
        return np.stack([x - d * np.sin(yaw), y + d * np.cos(yaw), yaw], axis=-1)

    def place(self, mover: Mover) -> Floats:
        pose = self.pose(mover.s, mover.d)
        pose[..., 2] += mover.heading
        return pose

    def lanes(self) -> list[Lane]:
        lanes: list[Lane] = []
        s, flat = self._s[::2], (1, 1, 0)
        parking = [] if self.parking is None else [self.own[0] - self.width]
        for offsets, way in (([*parking, *self.own], 1), (list(self.oncoming[::-1]), -1)):
            for rank, d in enumerate(offsets):
                left, right = (
                    len(lanes) + 1 if rank + 1 < len(offsets) else -1,
                    len(lanes) - 1 if rank else -1,
                )
                lanes.append(
                    Lane((self.pose(s, d) * flat)[::way], np.full(len(s), self.width), (), left, right)
                )
        for at in self.crossings:
            for way in (1, -1):
                ends = self.pose(np.full(2, at + way * 1.75), way * np.array([-70.0, 70.0]))
                lanes.append(Lane(ends * flat - (0, 0, 0.015), np.full(2, 3.5), junction=True))
        return lanes
