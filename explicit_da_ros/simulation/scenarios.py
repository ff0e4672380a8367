"""Seeded conflicts and benign drives. Even seeds are in town, odd ones at highway speed."""

from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.control.route import Route
from explicit_da_ros.control.vehicle import LENGTH
from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.simulation.proving_ground import (
    CROSS_STREET,
    JUNCTION,
    LANE_WIDTH,
    Shape,
    Site,
    lanes_of,
)
from explicit_da_ros.simulation.scenes.street import ease
from explicit_da_ros.simulation.scripted import TIMES, Actor

BENIGN_DURATION = 30.0  # s
AFTERMATH = 6.0  # s that a conflict goes on after the impact that it was built for
FIRST_LOOK = 1_000_000  # the shipped collision model was trained on looks below this


@dataclass(frozen=True)
class Scenario:
    kind: str
    seed: int
    site: Site
    route: Route  # the ego's lane
    start: float  # m along it
    speed: float  # m/s, the ego's at the start, and the driver's set speed
    duration: float  # s
    actors: list[Actor]

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.seed}"

    @property
    def look(self) -> int:
        return look_of(self.seed)


def look_of(seed: int) -> int:
    """Spread out, because a hundred consecutive looks share their textures."""
    return FIRST_LOOK + 10 * seed


class _Stage:
    """A road with the ego on it, to add vehicles to. Lane 0 is the ego's, and 1 is left of it."""

    def __init__(self, rng: np.random.Generator, highway: bool) -> None:
        self.rng, self.highway = rng, highway
        self.speed = rng.uniform(20, 30) if highway else rng.uniform(8, 14)
        self.actors: list[Actor] = []

    def choose_road(self, multi_lane: bool | None = None, shape: Shape | None = None) -> None:
        rng = self.rng
        multi_lane = rng.random() < 0.6 if multi_lane is None else multi_lane
        self.site = Site(self.highway, multi_lane, shape or ("curved" if rng.random() < 0.3 else "straight"))
        self.map = LaneMap(lanes_of(self.site))
        road = self.site.roads[0]
        own = int(rng.integers(road.lanes))  # counted from the left
        self.route = self.route_from(np.array([1.0, road.start[1] - (own + 0.5) * LANE_WIDTH]), 0.0)
        self.start = rng.uniform(100, 300)
        self.beside = [own - index for index in range(road.lanes) if index != own]
        self.oncoming = [own + 1 + index for index in range(road.oncoming_lanes)]

    def route_from(self, point: Floats, heading: float) -> Route:
        return Route(self.map, int(self.map.match(np.array([[*point, 0.0]]), np.array([heading])).lane[0]))

    def size(self) -> tuple[float, float, float]:
        """Seven cars, two vans and one lorry in ten."""
        usual = ((4.5, 1.8, 1.5), (5.4, 2.0, 2.2), (9.0, 2.4, 3.3))[self.rng.choice(3, p=(0.7, 0.2, 0.1))]
        length, width, height = usual * self.rng.uniform((0.88, 0.95, 0.92), (1.12, 1.05, 1.08))
        return length, width, height

    def wave(self, largest: float, period: tuple[float, float], times: Floats = TIMES) -> Floats:
        uniform = self.rng.uniform
        return uniform(0, largest) * np.sin(2 * np.pi * (times / uniform(*period) + uniform()))

    def add(self, gap: float, at: float, speed: Floats | float, lane: Floats | float = 0.0) -> Actor:
        """A vehicle whose rear is `gap` m ahead of the unbraked ego's front at the time `at`."""
        size, driven = self.size(), np.cumsum(speed + 0 * TIMES) * TIMES[1]
        place = self.start + self.speed * at + gap + (LENGTH + size[0]) / 2
        wander = self.wave(
            0.25, (6, 14), driven / self.speed
        )  # by distance, so that it stops with the vehicle
        offset = lane * LANE_WIDTH + wander + self.rng.uniform(-0.25, 0.25)
        self.actors.append(Actor(size, self.route, place + driven - np.interp(at, TIMES, driven), offset))
        return self.actors[-1]

    def stream(self, lane: int, speed: float, headway: tuple[float, float]) -> None:
        """Vehicles at one speed, over the whole stretch that the ego can see during a drive."""
        passed = (self.speed - speed) * BENIGN_DURATION
        gap = min(passed, 0) - 30 + self.rng.uniform(0, headway[1] * abs(speed))
        while gap < max(passed, 0) + 150:
            self.add(gap, 0.0, speed, lane)
            gap += 12 + self.rng.uniform(*headway) * abs(speed)

    def background(self, *taken: int) -> None:
        """Light traffic in the lanes that the scenario leaves free."""
        for lane in self.beside + self.oncoming:
            if lane not in taken and self.rng.random() < 0.7:
                speed = self.speed * self.rng.uniform(0.8, 1.2)
                self.stream(lane, speed if lane in self.beside else -speed, (3, 12))

    def next_lane(self) -> int:
        return int(self.rng.choice([lane for lane in self.beside if abs(lane) == 1]))


def _lane_change(start: int, end: int, middle: float, duration: float) -> Floats:
    return start + (end - start) * ease(TIMES, middle - duration / 2, duration)


def _stopped_car(stage: _Stage) -> float:
    stage.choose_road()
    impact = stage.rng.uniform(5, 7)
    stage.add(0.0, impact, 0.0)
    stage.background()
    return impact + AFTERMATH


def _braking_lead(stage: _Stage) -> float:
    """From 1 to 2 s ahead, it brakes to a standstill at 4 to 8 m/s²."""
    stage.choose_road()
    uniform = stage.rng.uniform
    gap = uniform(1, 2) * stage.speed
    speed = np.clip(stage.speed - uniform(4, 8) * (TIMES - uniform(3, 4)), 0, stage.speed)
    stage.add(gap, 0.0, speed)
    stage.background()
    return float(TIMES[np.argmax(np.cumsum(stage.speed - speed) * TIMES[1] > gap)]) + AFTERMATH


def _cut_in(stage: _Stage) -> float:
    """A slower vehicle crosses into the ego's lane 0.5 to 2.5 s before the ego reaches it."""
    stage.choose_road(multi_lane=True)
    uniform, lane = stage.rng.uniform, stage.next_lane()
    crossing = uniform(4, 5)
    impact = crossing + uniform(0.5, 2.5)
    speed = stage.speed - uniform(3, min(10, 0.6 * stage.speed))
    stage.add(0.0, impact, speed, _lane_change(lane, 0, crossing, uniform(2.5, 5)))
    stage.background(lane)
    return impact + AFTERMATH


def _crossing(stage: _Stage) -> float:
    """A vehicle from either side drives through the junction at 5 to 12 m/s without giving way."""
    stage.choose_road(shape="junction")
    uniform, side = stage.rng.uniform, int(stage.rng.choice((-1, 1)))
    impact, speed, size = uniform(5, 7), uniform(5, 12), stage.size()
    meeting = stage.route.place(JUNCTION + side * LANE_WIDTH / 2)[0]
    street = stage.route_from(meeting[:2] - (0, side * CROSS_STREET / 4), side * np.pi / 2)
    along = street.project(meeting, 0, street.length)[1] + uniform(-0.5, 0.5) * size[0]
    stage.start = float(meeting[0]) - (LENGTH + size[1]) / 2 - stage.speed * impact
    stage.actors.append(Actor(size, street, along + speed * (TIMES - impact), 0 * TIMES))
    return impact + AFTERMATH


def _add_lead(stage: _Stage) -> None:
    """From 1 to 2.5 s ahead, with its speed rippling by up to 1 m/s."""
    ripple = stage.wave(1.0, (6, 12))
    nearest = (np.cumsum(ripple) * TIMES[1]).min()
    stage.add(stage.rng.uniform(1, 2.5) * stage.speed - nearest, 0.0, stage.speed + ripple)


def _following(stage: _Stage) -> float:
    stage.choose_road()
    _add_lead(stage)
    stage.background()
    return BENIGN_DURATION


def _overtaking(stage: _Stage) -> float:
    """The ego passes a line of slower vehicles in the next lane."""
    stage.choose_road(multi_lane=True)
    lane = stage.next_lane()
    stage.stream(lane, stage.speed - stage.rng.uniform(2, min(10, 0.6 * stage.speed)), (1, 4))
    stage.background(lane)
    return BENIGN_DURATION


def _oncoming(stage: _Stage) -> float:
    stage.choose_road(multi_lane=False)
    stage.stream(1, -stage.speed * stage.rng.uniform(0.8, 1.2), (2, 8))
    return BENIGN_DURATION


def _far_lane_change(stage: _Stage) -> float:
    """Three vehicles, from 40 m ahead on, each change into or out of the ego's lane."""
    stage.choose_road(multi_lane=True)
    uniform, lane = stage.rng.uniform, stage.next_lane()
    speed = stage.speed + uniform(-1, 1)
    nearest_at = BENIGN_DURATION if speed < stage.speed else 0.0
    for gap in uniform(40, 60) + np.array([0, 25, 50]):
        ends = (lane, 0) if uniform() < 0.7 else (0, lane)
        stage.add(gap, nearest_at, speed, _lane_change(*ends, uniform(4, 26), uniform(2.5, 5)))
    stage.background(lane)
    return BENIGN_DURATION


def _curves(stage: _Stage) -> float:
    stage.choose_road(shape="curved")
    if stage.rng.random() < 0.5:
        _add_lead(stage)
    stage.background()
    return BENIGN_DURATION


def _empty_road(stage: _Stage) -> float:
    """Just long enough to see that every node works."""
    stage.choose_road(shape="straight")
    return 4.0


# Each kind fills a stage and returns the scenario's duration.
CONFLICTS = {
    "stopped_car": _stopped_car,
    "braking_lead": _braking_lead,
    "cut_in": _cut_in,
    "crossing": _crossing,
}
BENIGN = {
    "following": _following,
    "overtaking": _overtaking,
    "oncoming": _oncoming,
    "far_lane_change": _far_lane_change,
    "curves": _curves,
}
KINDS = {**CONFLICTS, **BENIGN, "empty_road": _empty_road}


def scenario(name: str) -> Scenario:
    """The scenario called KIND:SEED, such as `cut_in:7`."""
    kind, _, digits = name.partition(":")
    if kind not in KINDS or not digits.isdecimal() or len(digits) > 9:
        raise InputError(f"unknown scenario {name!r}; give KIND:SEED, with a kind out of {', '.join(KINDS)}")
    seed = int(digits)
    stage = _Stage(np.random.default_rng([seed, *kind.encode()]), highway=seed % 2 == 1)
    duration = float(np.ceil(KINDS[kind](stage)))
    return Scenario(kind, seed, stage.site, stage.route, stage.start, stage.speed, duration, stage.actors)
