"""From OpenDRIVE text to something that can match positions."""

import carla

from benchmarks import workloads
from benchmarks.timing import side_by_side
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive


def _sample_with_carla(text: str) -> list[tuple[float, ...]]:
    """The usual way to lanes as arrays: one waypoint for each metre. It builds no index of them."""
    rows: list[tuple[float, ...]] = []
    for waypoint in carla.Map("town", text).generate_waypoints(1.0):
        place, yaw = waypoint.transform.location, waypoint.transform.rotation.yaw
        rows.append((place.x, place.y, place.z, yaw, waypoint.lane_width, waypoint.road_id, waypoint.lane_id))
    return rows


def measure() -> dict[str, float]:
    sides = {
        "ours": lambda text: LaneMap(parse_opendrive(text)),
        "baseline": _sample_with_carla,
    }
    return side_by_side(sides, [workloads.town()] * 4, warm_up=1)[0]
