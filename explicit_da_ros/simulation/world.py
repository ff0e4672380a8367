"""The embedded simulator without ROS: the ego, the traffic around it, their contacts, and the camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.control.route import Navigator, Route
from explicit_da_ros.control.vehicle import SIZE, Command, Ego
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.simulation.bicycle import Bicycle
from explicit_da_ros.simulation.camera import Camera, Lens, random_look
from explicit_da_ros.simulation.camera.scenery import Clearing
from explicit_da_ros.simulation.proving_ground import JUNCTION, lanes_of
from explicit_da_ros.simulation.scenarios import Scenario
from explicit_da_ros.simulation.scenes.scene import overlap
from explicit_da_ros.simulation.scripted import ScriptedTraffic

SIGHT = 35.0  # m around a scenario's junction with no building or tree
_MOMENTS = np.linspace(1, 0, 11)[:, None, None]  # shares of a tick ago, so that no corner is clipped unseen


class Traffic(Protocol):
    def place_ego(self, position: Floats, yaw: float, speed: float) -> None: ...
    def step(self) -> Objects: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Contact:
    other: str
    velocity: Floats  # (2,) m/s, the other's relative to the ego


class World:
    """`step` advances one tick. Afterwards `ego`, `objects`, `velocities` and `contacts` describe it."""

    def __init__(
        self,
        lane_map: LaneMap,
        car: Bicycle,
        height: float,
        traffic: Traffic,
        step_length: float,
        look: int,
        duration: float = math.inf,
        clearings: Sequence[Clearing] = (),
    ) -> None:
        self.car, self.frame = car, 0
        self.ego = Ego(0.0, np.array([car.x, car.y, height]), car.yaw, car.speed)
        self.contacts: list[Contact] = []
        self._map, self._traffic, self._step_length = lane_map, traffic, step_length
        self._look, self._duration, self._clearings = look, duration, clearings
        self._navigator = Navigator(lane_map)
        self._places: dict[str, Floats] = {}
        self._camera: Camera | None = None

    @property
    def finished(self) -> bool:
        """A scenario ends at its first contact. Free driving never ends."""
        return self._duration < math.inf and (bool(self.contacts) or self.ego.time > self._duration - 1e-6)

    def step(self, command: Command) -> None:
        car, before, step_length = self.car, self.ego, self._step_length
        car.step(command, step_length)
        self.frame += 1
        self.ego = Ego(
            self.frame * step_length, np.array([car.x, car.y, before.position[2]]), car.yaw, car.speed
        )
        if place := self._navigator.locate(self.ego):
            route, along = place
            self.ego.position[2] = route.height(along)
        self._traffic.place_ego(self.ego.position, car.yaw, car.speed)
        self.objects = objects = self._traffic.step()
        last = [self._places.get(name, now) for name, now in zip(objects.ids, objects.position, strict=True)]
        self.velocities = (objects.position - np.reshape(last, (-1, 3))) / step_length
        self._places = dict(zip(objects.ids, objects.position, strict=True))
        self.ego_velocity = (self.ego.position - before.position) / step_length
        self._collide()

    def render(self, lens: Lens) -> Pixels:
        """The BGRA view from the ego. The first call builds the scenery."""
        if self._camera is None:
            self._camera = Camera(self._map.lanes, random_look(self._look), lens, self._clearings)
        pitch = 0.0
        if place := self._navigator.locate(self.ego):
            route, along = place
            pitch = math.atan2(route.height(along - 2) - route.height(along + 2), 4)
        return self._camera.render(self.ego.position, self.ego.yaw, self.objects, pitch)

    def close(self) -> None:
        self._traffic.close()
        if self._camera is not None:
            self._camera.close()

    def _collide(self) -> None:
        objects, self.contacts = self.objects, []
        apart, relative = objects.position - self.ego.position, self.velocities - self.ego_velocity
        reach = (objects.size + SIZE)[:, :2].sum(axis=1) / 2 + abs(relative).sum(axis=1) * self._step_length
        near = np.flatnonzero((np.hypot(apart[:, 0], apart[:, 1]) < reach) & (abs(apart[:, 2]) < 2))
        if not len(near):
            return
        swept = apart[near] - _MOMENTS * self._step_length * relative[near]  # (moments, near, 3)
        swept[..., 2] = objects.yaw[near]
        touching = overlap(np.array([0, 0, self.ego.yaw]), SIZE, swept, objects.size[near]).any(axis=0)
        heading = np.array([math.cos(self.ego.yaw), math.sin(self.ego.yaw)])
        for index in near[touching]:
            self.contacts.append(Contact(objects.ids[index], relative[index, :2]))
            if apart[index, :2] @ heading > 0:  # the ego cannot drive through what is in front of it
                self.car.speed = min(self.car.speed, max(float(self.velocities[index, :2] @ heading), 0.0))


def _car_on(route: Route, along: float, speed: float) -> tuple[Bicycle, float]:
    (x, y, z), yaw = route.place(along)
    return Bicycle(float(x), float(y), float(yaw), speed), float(z)


def scenario_world(scenario: Scenario, step_length: float) -> World:
    site = scenario.site
    clearings = [(JUNCTION, site.roads[0].start[1], SIGHT)] if site.shape == "junction" else []
    car, height = _car_on(scenario.route, scenario.start, scenario.speed)
    traffic = ScriptedTraffic(scenario.actors, step_length, scenario.duration)
    lane_map = LaneMap(lanes_of(site))
    return World(lane_map, car, height, traffic, step_length, scenario.look, scenario.duration, clearings)


def free_world(lane_map: LaneMap, traffic: Traffic, step_length: float, look: int) -> World:
    """The ego stands at the start of the map's longest lane, among traffic."""
    route = Route(lane_map, int(np.argmax(lane_map.length)))
    return World(lane_map, *_car_on(route, min(20.0, route.length / 2), 0.0), traffic, step_length, look)
