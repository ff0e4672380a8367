"""A lane, whatever map it came from, and how lanes join."""

import cmath
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError

MAX_TOTAL_LENGTH = 2_000_000.0  # m of lane in one map; CARLA's Town04 has under 40 km
JOIN_DISTANCE = 1.0  # m between one lane's end and the next one's start
JOIN_ANGLE = math.radians(60)


@dataclass(frozen=True)
class Lane:
    centre: Floats  # (k, 3) m, in driving order
    width: Floats  # (k,) m
    successors: tuple[int, ...] = ()
    left: int = -1  # the neighbour in the same direction, or -1
    right: int = -1
    junction: bool = False


def wrap_angle(angle: Floats) -> Floats:
    """Angles into [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def check_total_length(length: float) -> None:
    if length > MAX_TOTAL_LENGTH:
        raise InputError(f"the map has over {MAX_TOTAL_LENGTH / 1000:.0f} km of lanes, which is the limit")


def straight_road(
    widths: Sequence[float], length: float, start: tuple[float, float] = (0.0, 0.0)
) -> list[Lane]:
    """Lanes along +x, leftmost first. `start` is where the road's left edge begins."""
    centres = start[1] - np.cumsum(widths) + np.asarray(widths) / 2
    return [
        Lane(
            centre=np.array([[start[0], y, 0.0], [start[0] + length, y, 0.0]]),
            width=np.full(2, float(width)),
            left=index - 1,
            right=index + 1 if index + 1 < len(widths) else -1,
        )
        for index, (y, width) in enumerate(zip(centres, widths, strict=True))
    ]


def join_lanes(lanes: Sequence[Lane]) -> list[Lane]:
    """Give each lane the successors that start where it ends.

    Geometry decides, not the map's links: those are often missing, and lane ids change between roads.
    """
    starting_in = defaultdict(list)
    for index, lane in enumerate(lanes):
        starting_in[tuple((lane.centre[0, :2] // JOIN_DISTANCE).tolist())].append(index)

    def successors(lane: Lane) -> tuple[int, ...]:
        column, row = (lane.centre[-1, :2] // JOIN_DISTANCE).tolist()
        cells = product((column - 1, column, column + 1), (row - 1, row, row + 1))
        near = sorted(index for cell in cells for index in starting_in.get(cell, ()))
        return tuple(index for index in near if _continues(lane.centre, lanes[index].centre))

    return [replace(lane, successors=successors(lane)) for lane in lanes]


def _continues(first: Floats, second: Floats) -> bool:
    if not math.dist(first[-1], second[0]) < JOIN_DISTANCE:
        return False
    before, end = (complex(x, y) for x, y, _ in first[-2:].tolist())
    start, after, middle = (complex(x, y) for x, y, _ in second[[0, 1, len(second) // 2]].tolist())
    unturn = (end - before).conjugate()
    # A stub shorter than the join distance must not be followed by itself or by the stub behind it.
    advances = len(second) > 3 or ((middle - end) * unturn).real > 1e-9
    return advances and abs(cmath.phase((after - start) * unturn)) < JOIN_ANGLE
