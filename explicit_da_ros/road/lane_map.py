"""Which lane each vehicle is in, for many vehicles at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explicit_da_ros.arrays import Bools, Floats, Ints
from explicit_da_ros.road.lane import Lane, wrap_angle
from explicit_da_ros.road.segments import MAX_COORDINATE, MIN_WIDTH, SegmentGrid, Segments

REACH = 1.0  # m beyond a lane's edge or end at which a vehicle still belongs to it
MAX_HEADING_ERROR = np.radians(60)
LOOK_AHEAD = 20.0  # m; more than a vehicle drives between two samples

# The cheapest lane wins. One unit of cost is the distance from a lane's centre to its edge, so of two
# parallel lanes the one that holds the vehicle always wins, and history cannot delay a crossing.
HEADING_SCALE = np.radians(20)
OVERSHOOT_COST = 2.0  # per m past a lane's end
UNREACHABLE_COST = 0.75  # for a lane that the previous one does not lead to
FREE_HEIGHT = 2.0  # m; a vehicle's origin may be anywhere up its body
# Height only ranks lanes and never rules one out: many trackers and maps are flat while the other is not.
HEIGHT_COST = 2.0  # per m beyond that


@dataclass(frozen=True)
class Match:
    """Arrays of shape (n,). Off the map, `lane` is -1, the numbers are NaN and the flags are false."""

    lane: Ints  # changes at road joins too, with no manoeuvre
    s: Floats  # m along the lane
    offset: Floats  # m from the lane's centre, left positive
    width: Floats  # m
    heading: Floats  # rad, of the lane
    has_left: Bools  # a neighbour in the same direction
    has_right: Bools
    junction: Bools


class LaneMap:
    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.lanes = list(lanes)
        self._segments = Segments(lanes)
        self.length = self._segments.lane_length  # m, by lane
        self._grid = SegmentGrid(self._segments, REACH)
        self._junction = np.array([lane.junction for lane in lanes])
        self._reachable = _reachable_pairs(lanes, self.length)

    def pose(self, lane: ArrayLike, s: ArrayLike) -> tuple[Floats, Floats]:
        """The centre (..., 3) and heading (...) at `s` along a lane, continued straight beyond its ends."""
        segments, lanes = self._segments, np.asarray(lane)
        place = segments.lane_first[lanes] + np.asarray(s) / segments.lane_step[lanes]
        index = np.clip(np.floor(place).astype(int), segments.lane_first[lanes], segments.lane_last[lanes])
        point = segments.point[index] + (place - index) * segments.chord[index]
        share = np.clip(place - index, 0, 1)
        z = segments.z[index] + share * segments.z_change[index]
        heading = segments.heading[index] + share * segments.heading_change[index]
        return np.stack([point.real, point.imag, z], axis=-1), wrap_angle(heading)

    def match(self, position: Floats, heading: Floats | None = None, previous: Ints | None = None) -> Match:
        """Match positions (n, 3). A height or heading may be NaN, and a previous lane -1, for unknown."""
        segments, count = self._segments, len(position)
        # A position that is not finite is put where no lane can be.
        x, y = np.fmin(np.fmax(position[:, :2], -2 * MAX_COORDINATE), 2 * MAX_COORDINATE).T
        points = x + 1j * y
        owner, index = self._grid.near(points)  # (candidates,)
        points, lane = points[owner], segments.lane[index]
        first, last = segments.lane_first[lane], segments.lane_last[lane]
        for _ in range(2):  # slide along each lane to the segment beside the vehicle
            steps = ((points - segments.point[index]) / segments.chord[index]).real
            index = np.minimum(np.maximum(index + np.floor(steps).astype(int), first), last)
        step = segments.lane_step[lane]
        local = (points - segments.point[index]) * segments.direction[index].conj()
        along, offset = local.real, local.imag
        share = np.minimum(np.maximum(along / step, 0), 1)
        width = segments.width[index] + share * segments.width_change[index]
        lane_heading = segments.heading[index] + share * segments.heading_change[index]
        s = (index - first) * step + along

        overshoot = np.maximum(np.maximum(-s, s - self.length[lane]), 0)
        # `fmax` turns the NaN of an unknown height or heading into no cost.
        height_error = np.fmax(np.abs(position[owner, 2] - segments.z[index]) - FREE_HEIGHT, 0)
        half_width = np.maximum(width, MIN_WIDTH) / 2
        cost = np.abs(offset) / half_width + OVERSHOOT_COST * overshoot + HEIGHT_COST * height_error
        possible = (np.abs(offset) <= half_width + REACH) & (overshoot <= REACH) & (width >= MIN_WIDTH)
        possible &= np.abs(along) <= 2 * REACH + step  # the slide did not settle: a far side of a tight bend
        if heading is not None:
            heading_error = np.fmax(np.abs(wrap_angle(heading[owner] - lane_heading)), 0)
            cost += (heading_error / HEADING_SCALE) ** 2
            possible &= heading_error <= MAX_HEADING_ERROR
        if previous is not None:
            pair = previous[owner].astype(np.int64) * len(self.lanes) + lane
            cost += UNREACHABLE_COST * (self._reachable[self._reachable.searchsorted(pair)] != pair)

        ranked = np.flatnonzero(possible)
        ranked = ranked[np.lexsort((cost[ranked], owner[ranked]))]
        is_best = np.ones(len(ranked), bool)
        is_best[1:] = owner[ranked[1:]] != owner[ranked[:-1]]
        best = ranked[is_best]
        matched = owner[best]

        def spread(values: np.ndarray, missing: float) -> np.ndarray:
            if len(best) == count:
                return values
            result = np.full(count, missing, values.dtype)
            result[matched] = values
            return result

        return Match(
            lane=spread(lane[best], -1),
            s=spread(s[best], np.nan),
            offset=spread(offset[best], np.nan),
            width=spread(width[best], np.nan),
            heading=spread(wrap_angle(lane_heading[best]), np.nan),
            has_left=spread(segments.has_left[index[best]], False),
            has_right=spread(segments.has_right[index[best]], False),
            junction=spread(self._junction[lane[best]], False),
        )


def _reachable_pairs(lanes: Sequence[Lane], length: Floats) -> Ints:
    """Sorted codes `from * len(lanes) + to` of the moves that a vehicle can make between two samples."""
    predecessors = defaultdict(list)
    for index, lane in enumerate(lanes):
        for successor in lane.successors:
            predecessors[successor].append(index)

    codes = [len(lanes) ** 2]  # above every pair, so that a search never runs off the end
    for index in range(len(lanes)):
        # Starting one lane back admits position noise, and the other branch of a fork.
        frontier = [(start, 0.0) for start in (index, *predecessors[index])]
        ahead = {start for start, _ in frontier}
        for current, distance in frontier:
            if distance < LOOK_AHEAD:
                new = set(lanes[current].successors) - ahead
                ahead |= new
                frontier += [(successor, distance + length[successor]) for successor in new]
        reachable = {other for i in ahead for other in (i, lanes[i].left, lanes[i].right) if other >= 0}
        codes += [index * len(lanes) + other for other in reachable]
    return np.sort(codes)
