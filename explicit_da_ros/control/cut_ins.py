"""Which lane changes end in front of the car, and how hard to slow for them."""

import cmath
import math
from collections import deque
from dataclasses import dataclass, field

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.control.route import Navigator
from explicit_da_ros.control.vehicle import LENGTH, Ego
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import LEFT, RIGHT
from explicit_da_ros.road.lane_map import LaneMap

RANGE = 100.0  # m ahead
STANDSTILL_GAP = 2.0  # m
_OTHER_LEVEL = 3.5  # m of height; further above or below is a bridge or an underpass
_RELEASE_GAP = 3.0  # m of hysteresis, so that the throttle does not chatter
_SIDEWAYS = 2.0  # m/s that a lane change may move across the road more than along it
_SPEED_SAMPLES = 6


@dataclass
class _Intruder:
    """Decisions carry no velocity, and stop once the vehicle has arrived, so its motion is reckoned here."""

    length: float
    close: bool = False
    sightings: deque[tuple[float, Floats]] = field(default_factory=lambda: deque(maxlen=_SPEED_SAMPLES))

    def speed(self, heading: float) -> float | None:
        """Along the road. None before the second sighting, and for oncoming or crossing traffic."""
        (start, first), (end, last) = self.sightings[0], self.sightings[-1]
        if end == start:
            return None
        velocity = complex(*(last - first)[:2]) / (end - start) * cmath.exp(-1j * heading)
        return max(velocity.real, 0.0) if abs(velocity.imag) < velocity.real + _SIDEWAYS else None


@dataclass(frozen=True)
class CutIn:
    vehicle: str
    gap: float  # m, bumper to bumper
    deceleration: float  # m/s² that match its speed at a safe distance; 0 if coasting will do


class CutIns:
    def __init__(self, lane_map: LaneMap, time_gap: float, memory: float) -> None:
        self._map, self._navigator = lane_map, Navigator(lane_map)
        self._time_gap, self._memory = time_gap, memory
        self._intruders: dict[str, _Intruder] = {}

    def on_map(self, ego: Ego) -> bool:
        """Whether the car is on any lane, even an oncoming one, as when it overtakes."""
        return bool(self._navigator.locate(ego) or self._map.match(ego.position[None]).lane[0] >= 0)

    def observe(self, ego: Ego, changing: Objects, sides: Ints) -> None:
        """Note the vehicles ahead whose decided lane change leads into the car's lane."""
        if not len(sides) or (place := self._navigator.locate(ego)) is None:
            return
        route, ego_along = place
        for name, position, size, side in zip(
            changing.ids, changing.position, changing.size, sides, strict=True
        ):
            if side not in (LEFT, RIGHT) or not math.dist(position[:2], ego.position[:2]) < RANGE:
                continue
            index, along, offset = route.project(position, ego_along, ego_along + RANGE)
            if along <= ego_along:
                continue
            above = position[2] - ego.position[2] - route.height(along) + route.height(ego_along)
            if position[2] and abs(above) > _OTHER_LEVEL:  # an unknown height arrives as 0
                continue
            to_go = (-offset if side == LEFT else offset) / route.width[index]  # lanes, until it is in ours
            if to_go < -0.5:
                self._intruders.pop(name, None)  # it has passed through
            elif to_go < 1.5 and (to_go > 0.3 or name in self._intruders):
                sightings = self._intruders.setdefault(name, _Intruder(size[0] or LENGTH)).sightings
                if not sightings or changing.time > sightings[-1][0]:
                    sightings.append((changing.time, position))

    def worst(self, ego: Ego) -> CutIn | None:
        """The intruder that calls for the most slowing, or None if there is room behind all of them."""
        self._intruders = {
            name: intruder
            for name, intruder in self._intruders.items()
            if ego.time - intruder.sightings[-1][0] <= self._memory
        }
        if not self._intruders or (place := self._navigator.locate(ego)) is None:
            return None
        route, ego_along = place
        found = []
        for name, intruder in self._intruders.items():
            seen, position = intruder.sightings[-1]
            # The car may have passed the place of the last sighting, and a route starts at its lane.
            index, along, _ = route.project(position, 0.0, ego_along + RANGE)
            if (speed := intruder.speed(route.heading[index])) is None:
                continue
            along += speed * (ego.time - seen)
            gap, closing = along - ego_along - (LENGTH + intruder.length) / 2, ego.speed - speed
            spare = gap - STANDSTILL_GAP - self._time_gap * speed
            needed = closing * self._memory + (_RELEASE_GAP if intruder.close else 0.0)
            intruder.close = gap > -LENGTH / 2 and spare < needed
            if intruder.close:
                found.append(CutIn(name, gap, max(closing, 0) ** 2 / (2 * max(spare, 0.2))))
        return max(found, key=lambda cut_in: cut_in.deceleration, default=None)
