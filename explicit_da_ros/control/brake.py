"""What to do with the driver's command, given the two predictions and their age."""

import math
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from explicit_da_ros.arrays import Ints
from explicit_da_ros.control.cut_ins import CutIns
from explicit_da_ros.control.driver import Driver, DrivingSettings
from explicit_da_ros.control.lock_step import SAME_STAMP
from explicit_da_ros.control.vehicle import FULL_BRAKE, GENTLE_BRAKE, Command, Ego
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.settings import Settings

State = Literal["clear", "cut_in", "collision", "stale"]
EASE_OFF = 3.0  # m/s², the most for a cut-in and ahead of a confirmed collision warning
LIKELY = 0.8  # a collision probability that confirms itself by lasting
BLIP = 0.1  # s, one step of the collision model


class BrakeSettings(Settings):
    use_collision: bool = Field(True, description="Act on collision warnings, and stop without them.")
    use_lane_changes: bool = Field(True, description="Act on lane-change decisions, and stop without them.")
    stale_after: float = Field(
        0.5, ge=0.05, le=10, description="Age at which an input is stale, s of stamps."
    )
    unknown_after: float = Field(
        3.0, ge=0.05, le=60, description="How long a collision verdict or a lane may be missing, s."
    )
    caution: float = Field(
        0.4,
        gt=0,
        le=1,
        description="Collision probability above which the car slows ahead of a warning; 1 is never.",
    )
    caution_time: float = Field(
        0.8, ge=0, le=10, description="The slowing outlasts that probability by this, s."
    )
    certainty: float = Field(
        0.95,
        ge=0,
        le=1,
        description="Collision probability from which a warning brings the full brake at once.",
    )
    confirm_time: float = Field(
        0.4, ge=0, le=5, description="A less certain warning brings it after this long above 0.8, s."
    )
    urgent_speed: float = Field(
        16.0,
        ge=0,
        le=200,
        description="From this speed, 0.1 s above 0.8 brings it, even with no warning, m/s.",
    )
    release_time: float = Field(2.0, ge=0, le=30, description="Full braking outlasts the warning by this, s.")
    hold_time: float = Field(4.0, ge=0, le=600, description="Gentle braking then goes on for this, s.")
    time_gap: float = Field(1.0, ge=0, le=5, description="Distance to keep behind a vehicle that cuts in, s.")
    cut_in_memory: float = Field(
        5.0, ge=0.1, le=30, description="How long a vehicle that cut in is assumed to keep its speed, s."
    )


@dataclass(frozen=True)
class Action:
    command: Command
    state: State
    reason: str = ""


class Brake:
    """Inputs are stored as they come, and `update` acts on the latest of each. It only ever slows the car."""

    def __init__(self, settings: BrakeSettings) -> None:
        self.settings = settings
        self._stamps = {"command": -math.inf}
        if settings.use_collision:
            self._stamps["warning"] = -math.inf
        if settings.use_lane_changes:
            self._stamps["decisions"] = -math.inf
        self._command = Command()
        self._warning: bool | None = None
        self._probability = 0.0
        self._decisions: tuple[Objects, Ints] | None = None
        self._map: LaneMap | None = None
        self._time = math.inf
        self._restart(0.0)

    @property
    def inputs(self) -> list[str]:
        return list(self._stamps)

    def set_map(self, lane_map: LaneMap | None) -> None:
        self._map = lane_map
        self._forget_places()

    def set_command(self, time: float, command: Command) -> None:
        self._stamps["command"], self._command = time, command

    def set_warning(self, time: float, warning: bool | None, probability: float) -> None:
        """None is no verdict. The probability is that of a collision."""
        self._stamps["warning"], self._warning, self._probability = time, warning, probability

    def set_decisions(self, changing: Objects, sides: Ints) -> None:
        self._stamps["decisions"], self._decisions = changing.time, (changing, sides)

    def update(self, ego: Ego) -> Action:
        if ego.time < self._time:
            self._restart(ego.time)
        self._time = ego.time
        limit = self.settings.stale_after + SAME_STAMP
        stale = [name for name, stamp in self._stamps.items() if abs(ego.time - stamp) > limit]
        command = self._command
        if "command" in stale:
            # A stop from highway speed takes ten seconds, which is too long to hold the last steering angle.
            steer = self._stand_in.update(ego).steer if self._stand_in else command.steer
            command = command._replace(steer=steer, brake=0.0)

        demands: list[tuple[float, State, str]] = []
        if self.settings.use_collision:
            demands += self._collision(ego, None if "warning" in stale else self._warning, command.reverse)
        demands += [(GENTLE_BRAKE, "stale", f"no recent {name}") for name in stale]
        demands += [(GENTLE_BRAKE, "stale", reason) for reason in self._unknown(ego)]
        if self._cut_ins and self.settings.use_lane_changes:
            if self._decisions and "decisions" not in stale:
                self._cut_ins.observe(ego, *self._decisions)
            if cut_in := self._cut_ins.worst(ego):
                reason = f"vehicle {cut_in.vehicle} is cutting in {max(cut_in.gap, 0):.0f} m ahead"
                demands.append((min(cut_in.deceleration, EASE_OFF), "cut_in", reason))
        if not demands:
            return Action(command, "clear")
        return Action(_slowed(command, max(demand[0] for demand in demands)), *demands[0][1:])

    def without_odometry(self) -> Action:
        """A gentle stop, for when the world moves on and the car's state is not known."""
        return Action(_slowed(self._command, GENTLE_BRAKE), "stale", "no recent odometry")

    def _restart(self, time: float) -> None:
        self._last_on_map = self._last_verdict = time
        self._likely_since, self._last_warning, self._last_doubt = math.inf, -math.inf, -math.inf
        self._forget_places()

    def _forget_places(self) -> None:
        settings = self.settings
        self._cut_ins = self._map and CutIns(self._map, settings.time_gap, settings.cut_in_memory)
        self._stand_in = self._map and Driver(self._map, DrivingSettings())

    def _collision(self, ego: Ego, warning: bool | None, reverse: bool) -> list[tuple[float, State, str]]:
        settings = self.settings
        if warning is not None:
            self._last_verdict = ego.time
        if reverse and ego.speed < 0.1:  # the camera looks forward, so backing away stays possible
            self._last_warning = -math.inf
            return []
        probability = 0.0 if warning is None else self._probability
        self._likely_since = min(self._likely_since, ego.time) if probability > LIKELY else math.inf
        lasted = ego.time - self._likely_since + SAME_STAMP
        confirmed = probability >= settings.certainty or lasted >= settings.confirm_time
        # A stop from highway speed has to begin while the camera is still unsure.
        urgent = ego.speed >= settings.urgent_speed and lasted >= BLIP
        # Braking calms the picture long before the danger is over, so the brake outlasts the warning.
        quiet = ego.time - self._last_warning - SAME_STAMP
        holding = quiet <= settings.release_time + settings.hold_time
        if urgent or (warning and (confirmed or holding)):
            self._last_warning = ego.time
            return [(FULL_BRAKE, "collision", "collision warning")]
        if holding:
            deceleration = FULL_BRAKE if quiet <= settings.release_time else GENTLE_BRAKE
            return [(deceleration, "collision", "holding after a collision warning")]
        # Certainty comes late. Slowing before it buys time, and costs little when it is for nothing.
        if warning or probability > settings.caution:
            self._last_doubt = ego.time
        # Slowing itself lowers the probability, so letting go at once would undo it.
        if ego.time - self._last_doubt - SAME_STAMP <= settings.caution_time:
            return [(EASE_OFF, "collision", f"caution: the collision probability is {probability:.2f}")]
        return []

    def _unknown(self, ego: Ego) -> list[str]:
        settings, reasons = self.settings, []
        if settings.use_collision and ego.time - self._last_verdict > settings.unknown_after:
            reasons.append("the collision predictor gives no verdict")
        if settings.use_lane_changes:
            if self._cut_ins and self._cut_ins.on_map(ego):
                self._last_on_map = ego.time
            elif ego.time - self._last_on_map > settings.unknown_after:
                reasons.append("the vehicle is off the map" if self._map else "there is no map")
        return reasons


def _slowed(command: Command, deceleration: float) -> Command:
    return command._replace(throttle=0.0, brake=max(command.brake, deceleration / FULL_BRAKE))
