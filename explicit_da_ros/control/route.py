"""The line that a car follows if it keeps its lane and goes as straight as it can at every fork."""

import math
from functools import cached_property

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.control.vehicle import Ego
from explicit_da_ros.road.lane import wrap_angle
from explicit_da_ros.road.lane_map import LaneMap

LOOK_AHEAD = 300.0  # m that a route reaches past its first lane, unless the road ends
SPACING = 1.0  # m between a route's points
_ON_ROUTE = 1.2  # m; a car further than this from its route is matched to the map afresh
_SEARCH = 20.0  # m around the last known place


class Route:
    """One lane and its successors, as evenly spaced points."""

    def __init__(self, lane_map: LaneMap, lane: int, ahead: float = LOOK_AHEAD) -> None:
        self.lanes = [lane]
        covered = 0.0
        while covered < ahead and (successors := lane_map.lanes[self.lanes[-1]].successors):
            ends = [self.lanes[-1], *successors]
            heading = lane_map.pose(ends, lane_map.length[ends])[1]
            self.lanes.append(successors[np.abs(wrap_angle(heading[1:] - heading[0])).argmin()])
            covered += max(lane_map.length[self.lanes[-1]], SPACING)
        self.dead_end = covered < ahead

        lanes = [lane_map.lanes[i] for i in self.lanes]
        centre = np.concatenate([lane.centre for lane in lanes])
        reach = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(centre[:, :2], axis=0), axis=1))]
        self.length = float(reach[-1])
        self.first_length = float(reach[len(lanes[0].centre) - 1])
        self.along = np.linspace(0, self.length, max(round(self.length / SPACING), 2) + 1)
        self.points = np.array([np.interp(self.along, reach, axis) for axis in centre.T]).T
        self.width = np.interp(self.along, reach, np.concatenate([lane.width for lane in lanes]))
        step = np.gradient(self.points[:, :2], axis=0)
        self.heading = np.unwrap(np.arctan2(step[:, 1], step[:, 0]))

    @cached_property
    def curvature(self) -> Floats:
        """Unsigned, in 1/m. Taken over 8 m, so that a coarse polyline's corners are not read as bends."""
        after, before = (np.interp(self.along + shift, self.along, self.heading) for shift in (4.0, -4.0))
        return np.abs(after - before) / 8.0

    def between(self, start: float, end: float) -> slice:
        """The points from `start` to `end` metres along the route; never empty."""
        first, last = np.searchsorted(self.along, (start, end))
        return slice(min(first, len(self.along) - 1), last + 1)

    def place(self, along: Floats | float, offset: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """Positions (..., 3) and headings at distances along the route and offsets to its left."""
        x, y, z = (np.interp(along, self.along, axis) for axis in self.points.T)
        heading = np.interp(along, self.along, self.heading)
        return np.stack([x - offset * np.sin(heading), y + offset * np.cos(heading), z], axis=-1), heading

    def height(self, along: float) -> float:
        return float(np.interp(along, self.along, self.points[:, 2]))

    def project(self, position: Floats, start: float, end: float) -> tuple[int, float, float]:
        """The nearest point's index between `start` and `end`, the distance along, and the left offset."""
        part = self.between(start, end)
        apart = position[:2] - self.points[part, :2]
        nearest = int(np.einsum("ij,ij->i", apart, apart).argmin())
        index = part.start + nearest
        cos, sin = math.cos(self.heading[index]), math.sin(self.heading[index])
        dx, dy = apart[nearest]
        return index, float(self.along[index] + dx * cos + dy * sin), float(dy * cos - dx * sin)


class Navigator:
    """Keeps a car on one route, so that overlapping lanes in a junction cannot pull it off."""

    def __init__(self, lane_map: LaneMap) -> None:
        self._map = lane_map
        self._route: Route | None = None
        self._along = 0.0

    def locate(self, ego: Ego) -> tuple[Route, float] | None:
        """The car's route and its distance along it, or None off the map."""
        if self._route is None or not self._advance(self._route, ego):
            match = self._map.match(ego.position[None], np.array([ego.yaw]))
            if match.lane[0] < 0:
                self._route = None
                return None
            self._route, self._along = Route(self._map, int(match.lane[0])), float(match.s[0])
        while self._along > self._route.first_length and len(self._route.lanes) > 1:
            self._along -= self._route.first_length
            self._route = Route(self._map, self._route.lanes[1])
        return self._route, self._along

    def _advance(self, route: Route, ego: Ego) -> bool:
        index, self._along, offset = route.project(ego.position, self._along - _SEARCH, self._along + _SEARCH)
        near = math.hypot(offset, self._along - route.along[index]) < _ON_ROUTE
        return near and math.cos(ego.yaw - route.heading[index]) > 0
