"""What happened in one drive, judged from what an observer of the topics can see."""

from dataclasses import dataclass, field

import numpy as np

from explicit_da_ros.control.vehicle import SIZE, Ego
from explicit_da_ros.simulation.scenarios import Scenario
from explicit_da_ros.simulation.scenes.scene import overlap

HARD_BRAKE = 3.5  # m/s² over one tick
REFERENCE_LEAD, REFERENCE_BRAKE = 1.5, 8.0  # s and m/s²: a conflict counts only if this much would avoid it


@dataclass
class Drive:
    """The ego and the brake's state at each tick."""

    egos: list[Ego] = field(default_factory=list)
    states: list[str] = field(default_factory=list)
    impact_speed: float | None = None  # m/s between the two vehicles, if the drive ended in contact


@dataclass(frozen=True)
class Outcome:
    impact_speed: float | None
    distance: float  # m
    first_action: dict[str, float]  # s, for each state other than `clear` that the brake entered
    hard_brake: str | None  # the state that caused the first hard brake or stop for stale input

    @property
    def crashed(self) -> bool:
        return self.impact_speed is not None


def judge(drive: Drive) -> Outcome:
    times, speeds = np.array([(ego.time, ego.speed) for ego in drive.egos]).T
    hard = np.r_[-np.diff(speeds) / np.diff(times) > HARD_BRAKE, False]
    first_action: dict[str, float] = {}
    causes = []
    for time, state, braked in zip(times, drive.states, hard, strict=True):
        if state != "clear":
            first_action.setdefault(state, round(float(time), 3))
        if braked or state == "stale":
            causes.append(state)
    distance = float(np.linalg.norm(np.diff([ego.position for ego in drive.egos], axis=0), axis=1).sum())
    return Outcome(drive.impact_speed, distance, first_action, next(iter(causes), None))


def avoidable(scenario: Scenario, crash: Drive) -> bool:
    """Whether the reference braking, with no lag, stays clear of everything until the scenario ends."""
    ego = min(crash.egos, key=lambda ego: abs(ego.time + REFERENCE_LEAD - crash.egos[-1].time))
    times = np.arange(ego.time, scenario.duration, 0.01)
    braking = np.minimum(times - ego.time, ego.speed / REFERENCE_BRAKE)
    _, start, offset = scenario.route.project(ego.position, 0, scenario.route.length)
    path, yaw = scenario.route.place(start + ego.speed * braking - REFERENCE_BRAKE * braking**2 / 2, offset)
    own = np.column_stack([path[:, :2], yaw])
    for actor in scenario.actors:
        other = actor.poses(times)[:, [0, 1, 3]]
        if (overlap(own, SIZE, other, np.array(actor.size)) & np.isfinite(other[:, 0])).any():
            return False
    return True
