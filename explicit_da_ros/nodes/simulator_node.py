"""The embedded simulator, behaving as the CARLA ROS bridge does in synchronous mode."""

import time
from pathlib import Path
from typing import Any

from pydantic import Field

from explicit_da_ros.control.vehicle import Command
from explicit_da_ros.errors import InputError, explained
from explicit_da_ros.nodes.base import BaseNode, run
from explicit_da_ros.nodes.wiring import DEFAULT_ROLE
from explicit_da_ros.recordings.cdr import NS
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import read_opendrive
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.settings import Settings

with explained():  # carla_msgs comes with the bridge, and moderngl is an extra
    from carla_msgs.msg import CarlaControl, CarlaEgoVehicleControl

    from explicit_da_ros.nodes.bridge_topics import BridgeTopics
    from explicit_da_ros.nodes.vehicle_messages import command_of
    from explicit_da_ros.simulation import proving_ground
    from explicit_da_ros.simulation.camera import Lens
    from explicit_da_ros.simulation.scenarios import look_of, scenario
    from explicit_da_ros.simulation.world import World, free_world, scenario_world

HIGHWAY_SPEED = 25.0  # m/s


class SimulatorSettings(Settings):
    role_name: str = Field(DEFAULT_ROLE, pattern=r"^[A-Za-z]\w*$", description="The ego vehicle's role name.")
    scenario: str = Field(
        "", description="KIND:SEED, such as cut_in:7; empty for free driving among traffic."
    )
    map_file: str = Field("", description="OpenDRIVE file for free driving; empty for a generated highway.")
    vehicles: int = Field(60, ge=0, le=2000, description="Other vehicles in free driving.")
    traffic_speed: float = Field(
        0.0,
        ge=0,
        le=60,
        description="Speed limit in free driving, m/s; 0 is the map's own, or 25 on the highway.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seed of the traffic and the look in free driving.")
    fixed_delta_seconds: float = Field(0.05, ge=0.01, le=0.1, description="Simulated time of one tick, s.")
    synchronous_mode_wait_for_vehicle_control_command: bool = Field(
        True, description="Whether each tick waits for a control command."
    )
    command_timeout: float = Field(1.0, gt=0, le=3600, description="Wall seconds after which that wait ends.")
    real_time_factor: float = Field(
        1.0, ge=0, le=1000, description="The most simulated seconds per wall second; 0 is no limit."
    )
    paused: bool = Field(False, description="Start paused, until /carla/control or a new scenario says play.")
    image_width: int = Field(Lens.width, ge=16, le=4096, description="Camera image width, pixels.")
    image_height: int = Field(Lens.height, ge=16, le=4096, description="Camera image height, pixels.")
    fov: float = Field(Lens.fov, ge=10, le=150, description="The camera's horizontal field of view, degrees.")


class SimulatorNode(BaseNode[SimulatorSettings]):
    CHANGEABLE = ("scenario", "command_timeout", "real_time_factor")

    def __init__(self, **options: Any) -> None:
        super().__init__("simulator_node", SimulatorSettings, **options)
        settings = self.settings
        self._lens = Lens(settings.image_width, settings.image_height, settings.fov)
        self._topics = BridgeTopics(self, settings.role_name, self._lens, settings.fixed_delta_seconds)
        self._alarm = self.steady_timer(1.0, self._advance)
        self._map_name = ""
        self._world = self._build(settings)
        self._restart(playing=not settings.paused)
        topic = f"/carla/{settings.role_name}/vehicle_control_cmd"
        self.subscribe(CarlaEgoVehicleControl, topic, self._on_command, required=self._lock_step)
        self.subscribe(CarlaControl, "/carla/control", self._on_control, required=False)

    @property
    def _lock_step(self) -> bool:
        return self.settings.synchronous_mode_wait_for_vehicle_control_command

    def change_settings(self, settings: SimulatorSettings) -> None:
        """A new scenario restarts time. So does setting the same one again, once it has ended."""
        if settings.scenario != self.settings.scenario or (
            settings == self.settings and self._world.finished
        ):
            world = self._build(settings)
            self._world.close()
            self._world = world
            self._restart(playing=True)
        self.settings = settings

    def destroy_node(self) -> None:
        self._world.close()
        super().destroy_node()

    def _build(self, settings: SimulatorSettings) -> World:
        if settings.scenario:
            if settings.map_file:
                raise InputError("scenarios bring their own roads; give either scenario or map_file")
            name, opendrive = "proving_ground", proving_ground.opendrive()
            world = scenario_world(scenario(settings.scenario), settings.fixed_delta_seconds)
        else:
            name = settings.map_file or "highway"
            opendrive = read_opendrive(name) if settings.map_file else proving_ground.winding_highway()
            world = _free_world(opendrive, settings)
        if name != self._map_name:
            self._map_name = name
            self._topics.publish_map(Path(name).stem, opendrive)
        return world

    def _restart(self, playing: bool) -> None:
        self._control, self._command = CarlaEgoVehicleControl(), Command()
        self._playing, self._step_once = playing, False
        self._answered, self._started, self._published = True, 0.0, 0.0
        self._wake_in(0.0)

    def _on_command(self, message: CarlaEgoVehicleControl) -> None:
        command = command_of(message)
        self._control, self._command = message, command._replace(brake=1.0) if message.hand_brake else command
        self._answered = True
        self._advance()

    def _on_control(self, message: CarlaControl) -> None:
        if message.command not in (CarlaControl.PLAY, CarlaControl.PAUSE, CarlaControl.STEP_ONCE):
            raise InputError(f"unknown control command {message.command}")
        self._playing = message.command == CarlaControl.PLAY
        self._step_once = message.command == CarlaControl.STEP_ONCE
        self._topics.publish_status(self._world.frame, self._playing)
        self._advance()

    def _advance(self) -> None:
        """Tick if everything allows it, or else set the alarm for when it will."""
        if self._world.finished or not (self._playing or self._step_once):
            self._alarm.cancel()
            return
        if self._wait() <= 0:
            self._started, self._step_once, self._answered = time.monotonic(), False, False
            self._world.step(self._command)
            self._topics.publish_status(self._world.frame, self._playing and not self._world.finished)
            self._topics.publish_tick(self._world, self._control)
            self._published = time.monotonic()
            if self._world.finished:
                ending = "contact" if self._world.contacts else "no contact"
                self.get_logger().info(
                    f"{self.settings.scenario} ended at {self._world.ego.time:.2f} s: {ending}"
                )
        self._wake_in(self._wait())

    def _wait(self) -> float:
        """Wall seconds until the next tick is due."""
        settings, due = self.settings, 0.0
        if settings.real_time_factor:
            due = self._started + settings.fixed_delta_seconds / settings.real_time_factor
        if self._lock_step and not self._answered:
            due = max(due, self._published + settings.command_timeout)
        return due - time.monotonic()

    def _wake_in(self, seconds: float) -> None:
        self._alarm.timer_period_ns = max(round(seconds * NS), 1)
        self._alarm.reset()


def _free_world(opendrive: str, settings: SimulatorSettings) -> World:
    from explicit_da_ros.simulation.traffic import Traffic  # scenarios need no SUMO

    step_length = settings.fixed_delta_seconds
    speed_limit = settings.traffic_speed or (None if settings.map_file else HIGHWAY_SPEED)
    traffic = Traffic(opendrive, settings.vehicles, settings.seed, step_length, speed_limit)
    return free_world(LaneMap(parse_opendrive(opendrive)), traffic, step_length, look_of(settings.seed))


def main() -> None:
    run(SimulatorNode)
