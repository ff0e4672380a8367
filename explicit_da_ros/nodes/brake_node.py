"""Sits between a driver and the vehicle, and slows the car when a prediction or its absence calls for it."""

import time
from typing import Any

from pydantic import Field
from vision_msgs.msg import Classification, Detection3DArray

from explicit_da_ros.control.brake import Action, Brake, BrakeSettings
from explicit_da_ros.control.lock_step import LockStep
from explicit_da_ros.control.vehicle import Command, Ego
from explicit_da_ros.errors import InputError, explained
from explicit_da_ros.nodes.base import STREAM, run
from explicit_da_ros.recordings.cdr import NS, Header
from explicit_da_ros.recordings.verdict_messages import (
    decode_classification,
    decode_decisions,
    encode_classification,
)
from explicit_da_ros.road.lane_map import LaneMap

with explained():  # carla_msgs comes with the bridge
    from carla_msgs.msg import CarlaEgoVehicleControl

    from explicit_da_ros.nodes.vehicle_base import VehicleNode, VehicleSettings
    from explicit_da_ros.nodes.vehicle_messages import command_of, fill_command

WATCH_PERIOD = 0.1  # s of wall time
OTHER_CLOCK = 60.0  # s; a command stamped further from the odometry is not late, but on another clock


class BrakeNodeSettings(VehicleSettings, BrakeSettings):
    timeout: float = Field(
        0.7,
        ge=0,
        le=3600,
        description="Wall seconds to wait for a tick's inputs. The bridge waits 1 s at most.",
    )


class BrakeNode(VehicleNode[BrakeNodeSettings]):
    """Each odometry message opens a tick, and each tick gets one command."""

    CHANGEABLE = ("timeout",)

    def __init__(self, **options: Any) -> None:
        super().__init__("brake_node", BrakeNodeSettings, **options)
        self._brake = Brake(self.settings)
        self._lock_step = LockStep(self._brake.inputs, self.settings.stale_after)
        self._tick: tuple[Header, Ego] | None = None  # while it waits for its command
        self._opened = 0.0  # s on the steady clock
        self._stamp: float | None = None  # s, the latest odometry's
        self._odometry_clock = self._clock_ns()  # when that was answered
        self._blind_clock = self._odometry_clock  # when a command was last sent without odometry
        self._message = CarlaEgoVehicleControl()  # the driver's latest, for its gear and hand brake
        self._unstamped: Command | None = None
        self._last_state = ""
        self._states = self.create_publisher(Classification, "~/output/state", STREAM)
        self.subscribe(CarlaEgoVehicleControl, "~/input/command", self._on_command)
        if self.settings.use_collision:
            self.subscribe(Classification, "~/input/warning", self._on_warning, raw=True)
        if self.settings.use_lane_changes:
            self.subscribe(Detection3DArray, "~/input/decisions", self._on_decisions, raw=True)
        self.listen()
        self.steady_timer(WATCH_PERIOD, self._watch)

    def on_map(self, lane_map: LaneMap | None) -> None:
        self._brake.set_map(lane_map)

    def on_odometry(self, header: Header, ego: Ego) -> None:
        if self._tick is not None:
            self._answer(self._tick, overtaken=True)
        self._tick, self._stamp = (header, ego), ego.time
        self._opened = time.monotonic()
        self._answer_if_complete()

    def _on_command(self, message: CarlaEgoVehicleControl) -> None:
        command, self._message = command_of(message), message
        stamp = message.header.stamp.sec + message.header.stamp.nanosec / NS
        # The bridge ignores the header, so drivers leave it empty or stamp it with any clock.
        if stamp and self._stamp is not None and abs(stamp - self._stamp) <= OTHER_CLOCK:
            self._brake.set_command(stamp, command)
            self._unstamped = None
            self._hear("command", stamp)
        else:
            self._unstamped = command
            self._hear("command", None)

    def _on_warning(self, raw: bytes) -> None:
        header, results = decode_classification(raw)
        names = [name for name, _ in results]
        if names not in ([], ["collision"], ["safe"]):
            raise InputError(
                f"a warning holds one class, `collision` or `safe`, or none; this has {names[:3]}"
            )
        warning = names == ["collision"] if names else None
        score = results[0][1] if results and 0 < results[0][1] <= 1 else 1.0  # it may not be filled in
        self._brake.set_warning(header.time, warning, score if warning else 1 - score)
        self._hear("warning", header.time)

    def _on_decisions(self, raw: bytes) -> None:
        changing, sides = decode_decisions(raw)
        self.check_frame(changing.frame_id)
        self._brake.set_decisions(changing, sides)
        self._hear("decisions", changing.time)

    def _hear(self, name: str, stamp: float | None) -> None:
        self._lock_step.hear(name, stamp)
        self._answer_if_complete()

    def _answer_if_complete(self) -> None:
        if self._tick is not None and not self._lock_step.missing(self._tick[1].time):
            self._answer(self._tick)

    def _watch(self) -> None:
        if self._tick is not None:
            if time.monotonic() - self._opened >= self.settings.timeout:
                self.health.warn(
                    f"timed out waiting for: {', '.join(self._lock_step.missing(self._tick[1].time))}"
                )
                self._answer(self._tick)
            return
        # A pause stops the ROS clock too, and gets no command: that would change the trajectory.
        now = self._clock_ns()
        if (
            now < self._odometry_clock or not self._odometry_clock
        ):  # the clock has restarted, or only just begun
            self._odometry_clock = now
        if now - self._odometry_clock > self.settings.stale_after * NS and now != self._blind_clock:
            self._blind_clock = now
            self._send(Header(now, ""), self._brake.without_odometry())

    def _answer(self, tick: tuple[Header, Ego], overtaken: bool = False) -> None:
        header, ego = tick
        if self._unstamped is not None:
            self._brake.set_command(ego.time, self._unstamped)
        self._tick = self._unstamped = None
        self._odometry_clock = self._clock_ns()
        action = self._brake.update(ego)
        if self._lock_step.close(overtaken):
            self._send(header, action)

    def _send(self, header: Header, action: Action) -> None:
        self.commands.publish(fill_command(self._message, header, action.command))
        self._states.publish(encode_classification(header, [(action.state, 1.0)]))
        self.health.values.update(state=action.state, reason=action.reason)
        if action.state == "stale":
            self.health.warn(f"stopping: {action.reason}")
        if action.state != self._last_state:
            self._last_state = action.state
            self.get_logger().info(
                f"{header.time:.2f} s: {action.state}{action.reason and f' ({action.reason})'}"
            )

    def _clock_ns(self) -> int:
        return self.get_clock().now().nanoseconds


def main() -> None:
    run(BrakeNode)
