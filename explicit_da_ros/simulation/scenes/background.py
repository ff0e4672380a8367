"""Traffic that fills a street but never endangers the ego."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats
from explicit_da_ros.simulation.scenes.scene import first_contact
from explicit_da_ros.simulation.scenes.street import (
    DT,
    Mover,
    Street,
    ease,
    moving,
    person_size,
    ripple,
    vehicle_size,
)


def background(rng: Generator, street: Street, egos: Sequence[Mover], cast: Sequence[Mover]) -> list[Mover]:
    """Movers that keep clear of every version of the ego and of the scripted cast."""
    time = np.arange(len(egos[0].s)) * DT
    candidates = [
        *_lane_traffic(rng, street, egos[0], time),
        *_roadside(rng, street, egos[0], time),
        *_cross_traffic(rng, street, time),
    ]
    return [
        mover
        for mover in candidates
        if not any(_in_the_way(ego, mover) for ego in egos)
        and all(first_contact(street, actor, mover, 0.1) is None for actor in cast if _near(actor, mover))
    ]


def _near(first: Mover, second: Mover) -> bool:
    return bool(((np.abs(first.s - second.s) < 12) & (np.abs(first.d - second.d) < 8)).any())


def _in_the_way(ego: Mover, mover: Mover) -> bool:
    """Whether the mover is ever in the ego's path, closer than a careful driver would allow."""
    cos, sin = np.abs(np.cos(mover.heading)), np.abs(np.sin(mover.heading))
    length, width = mover.size[:2]
    beside = np.abs(mover.d - np.interp(mover.s, ego.s, ego.d)) - (length * sin + width * cos) / 2
    gap = mover.s - ego.s - (ego.size[0] + length * cos + width * sin) / 2
    closing = -np.gradient(gap, DT)
    room = 1.5 + 0.4 * np.gradient(ego.s, DT) + 3.0 * closing.clip(0)
    return bool(((beside < ego.size[1] / 2 + 0.3) & (gap > -ego.size[0] - length - 1) & (gap < room)).any())


def _column(rng: Generator, start: float, end: float, gap: float) -> Iterator[tuple[float, Floats]]:
    """Places and sizes of vehicles behind each other, `gap` metres apart on average."""
    while (start := start + 0.8 + rng.exponential(gap)) < end:
        size = vehicle_size(rng)
        yield start + size[0] / 2, size
        start += size[0]


def _lane_traffic(rng: Generator, street: Street, ego: Mover, time: Floats) -> Iterator[Mover]:
    speed, sparse = (ego.s[-1] - ego.s[0]) / time[-1], rng.choice([15, 40, 90, 400], p=[0.2, 0.35, 0.3, 0.15])
    for lane in (*street.own, *street.oncoming):
        oncoming = lane in street.oncoming
        if oncoming:
            flow = -rng.uniform(0.6, 1.2) * max(speed, 9) * (rng.random() < 0.88)
        else:
            flow = max(speed + rng.uniform(-11, 7), 0) * (rng.random() < 0.9 or speed > 18)
        # Where a vehicle must start if it is to pass through the 90 m ahead of the ego.
        drift = ego.s - flow * time
        gap = sparse * rng.uniform(0.6, 1.6) * (1.5 if oncoming else 1) if flow else rng.choice([2, 30])
        for start, size in _column(rng, drift.min() - 10, drift.max() + 90, gap):
            d = lane + rng.normal(0, 0.2) + 0.15 * ripple(rng, time, 5, 14) * min(abs(flow) / 8, 1)
            if flow > 5 and len(street.own) > 1 and rng.random() < 0.2:
                target = rng.choice(street.own[np.isclose(np.abs(street.own - lane), street.width)])
                d += (target - lane) * ease(time, rng.uniform(0, time[-1] - 4), rng.uniform(2.5, 6))
            yield moving(start + flow * time, d, size, np.pi * oncoming)


def _roadside(rng: Generator, street: Street, ego: Mover, time: Floats) -> Iterator[Mover]:
    start, end, still = ego.s[0], ego.s[-1] + 50, 0 * time
    right, left = street.own[0] - street.width / 2, max([*street.own, *street.oncoming]) + street.width / 2
    rows = [] if street.parking is None else [street.parking, left + 1.2][: rng.integers(1, 3)]
    for row in rows:
        for s, size in _column(rng, start, end, rng.choice([2, 8, 25])):
            if all(abs(s - crossing) > 12 for crossing in street.crossings):
                yield moving(s + still, row + rng.normal(0, 0.2), size, rng.normal(np.pi * (row > 0), 0.04))
    for _ in range(rng.poisson((end - start) * rng.choice([0, 0.01, 0.05]))):
        d = right - rng.uniform(0.4, 4) if rng.random() < 0.6 else left + rng.uniform(0.4, 3)
        walk = rng.uniform(start, end) + rng.uniform(-1.6, 1.6) * time
        yield moving(walk, d, person_size(rng), is_vehicle=False)


def _cross_traffic(rng: Generator, street: Street, time: Floats) -> Iterator[Mover]:
    for crossing in street.crossings:
        for way in (1, -1):
            speed = rng.uniform(3, 14)
            for start, size in _column(rng, -speed * time[-1], 20, rng.choice([12, 40, 150])):
                yield moving(crossing + way * 1.75 + 0 * time, way * (start + speed * time), size)
            for _ in range(rng.poisson(1.0)):
                walk = way * (rng.uniform(-12, 3) + rng.uniform(1, 1.8) * time)
                yield moving(crossing - rng.uniform(4.5, 7) + 0 * time, walk, person_size(rng), 0, False)
