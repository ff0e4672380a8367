"""What the driver and the brake share: the map, the odometry and the command that they send."""

from typing import Any, Literal, TypeVar

from carla_msgs.msg import CarlaEgoVehicleControl
from nav_msgs.msg import Odometry
from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from explicit_da_ros.control.vehicle import Ego
from explicit_da_ros.errors import InputError
from explicit_da_ros.nodes.base import LATCHED, STREAM, BaseNode
from explicit_da_ros.nodes.vehicle_messages import decode_odometry
from explicit_da_ros.recordings.cdr import Header
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.settings import Settings


class VehicleSettings(Settings):
    map_file: str = Field("", description="OpenDRIVE or Lanelet2 file; if given, the map topic is not read.")
    map_frame: str = Field("map", description="The frame that the map and the odometry are in.")
    reliability: Literal["reliable", "best_effort"] = Field(
        "reliable", description="QoS of the odometry. A best-effort publisher needs best_effort."
    )


VehicleSettingsT = TypeVar("VehicleSettingsT", bound=VehicleSettings)


class VehicleNode(BaseNode[VehicleSettingsT]):
    def __init__(self, name: str, settings: type[VehicleSettingsT], **options: Any) -> None:
        super().__init__(name, settings, **options)
        self.commands = self.create_publisher(CarlaEgoVehicleControl, "~/output/command", STREAM)

    def listen(self) -> None:
        """Start taking the map and the odometry. Call this once the node is ready for them."""
        if self.settings.map_file:
            self.on_map(load_map(self.settings.map_file))
        else:
            self.subscribe(String, "~/input/map", self._read_map, LATCHED)
        qos = QoSProfile(depth=10, reliability=ReliabilityPolicy[self.settings.reliability.upper()])
        self.subscribe(Odometry, "~/input/odometry", self._read_odometry, qos, raw=True)

    def on_map(self, lane_map: LaneMap | None) -> None:
        raise NotImplementedError

    def on_odometry(self, header: Header, ego: Ego) -> None:
        raise NotImplementedError

    def _read_map(self, message: String) -> None:
        self.on_map(None)  # the old map is wrong even if the new one proves unreadable
        self.on_map(LaneMap(parse_opendrive(message.data)))

    def _read_odometry(self, raw: bytes) -> None:
        header, ego = decode_odometry(raw)
        self.check_frame(header.frame_id)
        self.on_odometry(header, ego)

    def check_frame(self, frame_id: str) -> None:
        if frame_id.lstrip("/") not in ("", self.settings.map_frame):
            raise InputError(f"it is in the frame {frame_id!r}, but map_frame is {self.settings.map_frame!r}")
