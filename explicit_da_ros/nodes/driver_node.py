"""Odometry in, a command that follows the lane out."""

from typing import Any

from explicit_da_ros.control.driver import STOP, Driver, DrivingSettings
from explicit_da_ros.control.vehicle import Ego
from explicit_da_ros.errors import explained
from explicit_da_ros.nodes.base import run
from explicit_da_ros.recordings.cdr import Header
from explicit_da_ros.road.lane_map import LaneMap

with explained():  # carla_msgs comes with the bridge
    from carla_msgs.msg import CarlaEgoVehicleControl

    from explicit_da_ros.nodes.vehicle_base import VehicleNode, VehicleSettings
    from explicit_da_ros.nodes.vehicle_messages import fill_command


class DriverSettings(VehicleSettings, DrivingSettings):
    pass


class DriverNode(VehicleNode[DriverSettings]):
    CHANGEABLE = ("speed",)

    def __init__(self, **options: Any) -> None:
        super().__init__("driver_node", DriverSettings, **options)
        self._driver: Driver | None = None
        self._message = CarlaEgoVehicleControl()
        self.listen()

    def change_settings(self, settings: DriverSettings) -> None:
        self.settings = settings
        if self._driver:
            self._driver.settings = settings

    def on_map(self, lane_map: LaneMap | None) -> None:
        self._driver = Driver(lane_map, self.settings) if lane_map else None

    def on_odometry(self, header: Header, ego: Ego) -> None:
        command = self._driver.update(ego) if self._driver else STOP
        self.commands.publish(fill_command(self._message, header, command))
        if self._driver is None:
            self.health.warn("stopping: there is no map")
        elif not self._driver.on_road:
            self.health.warn("stopping: the vehicle is on no lane that runs its way")


def main() -> None:
    run(DriverNode)
