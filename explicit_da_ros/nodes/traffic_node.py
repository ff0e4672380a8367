"""Adds seeded traffic to a CARLA world that the bridge is ticking, and removes it on exit."""

from typing import Any

from pydantic import Field

from explicit_da_ros.errors import explained
from explicit_da_ros.nodes.base import BaseNode, run
from explicit_da_ros.settings import Settings

with explained():  # carla is an extra
    from explicit_da_ros.simulation.carla_client.server import connect
    from explicit_da_ros.simulation.carla_client.traffic import Traffic

TIMEOUT = 4.0  # s for a call to the server; `ros2 launch` waits 5 s for a node to end


class TrafficSettings(Settings):
    host: str = Field("localhost", description="The CARLA server.")
    port: int = Field(2000, ge=1, le=65535, description="Its port.")
    manager_port: int = Field(8000, ge=1, le=65535, description="Port of the Traffic Manager.")
    role_name: str = Field("ego_vehicle", description="Traffic is added around this vehicle, once it exists.")
    vehicles: int = Field(30, ge=0, le=1000, description="Number of vehicles.")
    seed: int = Field(0, ge=0, description="Seed of their models, places and speeds.")
    lane_change_percentage: float = Field(
        2.0, ge=0, le=100, description="The Traffic Manager's chance of a random lane change to each side."
    )


class TrafficNode(BaseNode[TrafficSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("traffic_node", TrafficSettings, **options)
        self._client: Any = None
        self._traffic: Traffic | None = None
        self.steady_timer(1.0, self.keep_traffic)

    def keep_traffic(self) -> None:
        try:
            self._populate()
        except RuntimeError as error:
            self.health.warn(f"waiting for CARLA at {self.settings.host}:{self.settings.port}: {error}")

    def _populate(self) -> None:
        settings = self.settings
        self._client = self._client or connect(settings.host, settings.port, TIMEOUT)
        world = self._client.get_world()
        if self._traffic and self._traffic.world.id == world.id:
            return
        self._traffic = None  # a new town has already taken the old vehicles away
        # The ego vehicle shows that the bridge has finished loading its town.
        vehicles = world.get_actors().filter("vehicle.*")
        ego = next((one for one in vehicles if one.attributes.get("role_name") == settings.role_name), None)
        if ego is None:
            self.health.warn(f"waiting for a vehicle with the role {settings.role_name!r}")
            return
        # The manager stays asynchronous. It then steps once for each new frame, whoever ticked it;
        # a synchronous one steps only when its own client ticks.
        manager = self._client.get_trafficmanager(settings.manager_port)
        self._traffic = Traffic(self._client, manager, settings.seed)
        self._traffic.surround(ego.get_location(), settings.vehicles, settings.lane_change_percentage)
        self.health.values["vehicles"] = str(len(self._traffic.vehicles))
        self.get_logger().info(f"added {len(self._traffic.vehicles)} vehicles")

    def destroy_node(self) -> None:
        try:
            if self._traffic:
                self._traffic.remove()
        except RuntimeError as error:
            self.get_logger().warning(f"could not remove the traffic: {error}")
        super().destroy_node()


def main() -> None:
    run(TrafficNode)
