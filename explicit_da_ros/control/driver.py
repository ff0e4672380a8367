"""A driver that follows its lane at a set speed and is blind to traffic."""

import math

import numpy as np
from pydantic import Field

from explicit_da_ros.control.route import LOOK_AHEAD, Navigator, Route
from explicit_da_ros.control.vehicle import (
    FULL_BRAKE,
    FULL_THROTTLE,
    GENTLE_BRAKE,
    LENGTH,
    MAX_STEER,
    WHEELBASE,
    Command,
    Ego,
    drag,
)
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.settings import Settings

COMFORT = 2.0  # m/s², the most that the driver speeds up or plans to slow down
STOP = Command(brake=GENTLE_BRAKE / FULL_BRAKE)
_GAIN, _INTEGRAL_GAIN = 1.5, 0.3  # 1/s and 1/s² on the speed error


class DrivingSettings(Settings):
    speed: float = Field(20.0, ge=0, le=50, description="Set speed, m/s.")
    lateral_acceleration: float = Field(
        3.0, gt=0, le=8, description="The driver slows down for curves to stay below this, m/s²."
    )
    look_ahead: float = Field(0.6, ge=0.3, le=3, description="How far ahead the steering aims, s.")
    wheelbase: float = Field(WHEELBASE, ge=1, le=10, description="The vehicle's wheelbase, m.")
    max_steer: float = Field(MAX_STEER, ge=0.1, le=1.5, description="Wheel angle at full steer, rad.")


class Driver:
    """Pure pursuit for the steering, and a PI controller for the speed."""

    def __init__(self, lane_map: LaneMap, settings: DrivingSettings) -> None:
        self.settings = settings
        self.on_road = True
        self._map = lane_map
        self._restart()

    def _restart(self) -> None:
        self._navigator = Navigator(self._map)
        self._time = -math.inf
        self._trim = 0.0  # m/s² by which the real car differs from the nominal one

    def update(self, ego: Ego) -> Command:
        """The command for this instant. Off the map, and at the end of the road, it is a gentle stop."""
        if ego.time < self._time:
            self._restart()
        elapsed, self._time = min(ego.time - self._time, 0.2), ego.time
        place = self._navigator.locate(ego)
        self.on_road = place is not None
        if place is None:
            return STOP
        steer = self._steer(ego, *place)
        target = self._target_speed(ego, *place)
        if target < 0.1:
            return STOP._replace(steer=steer)
        error = target - ego.speed
        if abs(error) < 1:  # a larger error means that something else is braking, and must not wind this up
            self._trim = min(max(self._trim + _INTEGRAL_GAIN * error * elapsed, -COMFORT), COMFORT)
        push = min(max(_GAIN * error, -1.5 * COMFORT), COMFORT) + self._trim + drag(ego.speed)
        return Command(min(max(push, 0) / FULL_THROTTLE, 1.0), steer, max(-push, 0) / FULL_BRAKE)

    def _steer(self, ego: Ego, route: Route, along: float) -> float:
        settings = self.settings
        goal = route.place(along + max(3.5, settings.look_ahead * ego.speed))[0]
        cos, sin = math.cos(ego.yaw), math.sin(ego.yaw)
        dx, dy = goal[:2] - ego.position[:2]
        # Seen from the rear axle, which is the point that moves along the car's heading.
        ahead, left = dx * cos + dy * sin + settings.wheelbase / 2, dy * cos - dx * sin
        angle = math.atan2(2 * settings.wheelbase * left, ahead**2 + left**2)
        return min(max(-angle / settings.max_steer, -1.0), 1.0)

    def _target_speed(self, ego: Ego, route: Route, along: float) -> float:
        """The highest speed from which every curve ahead, and the road's end, can be met in comfort."""
        along += max(ego.speed, 0) / _GAIN  # the controller trails a falling target by this much
        part = route.between(along - ego.speed / _GAIN, along + LOOK_AHEAD)
        in_curve = self.settings.lateral_acceleration / np.maximum(route.curvature[part], 1e-6)  # m²/s²
        squared = float(np.min(in_curve + 2 * COMFORT * np.maximum(route.along[part] - along, 0)))
        if route.dead_end:
            squared = min(squared, 2 * COMFORT * max(route.length - LENGTH - along, 0))
        return min(self.settings.speed, math.sqrt(squared))
