"""From OpenDRIVE text to something that can match positions."""

import carla

from benchmarks import workloads
from benchmarks.timing import side_by_side
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive


def measure() -> dict[str, float]:
    sides = {
        "ours": lambda text: LaneMap(parse_opendrive(text)),
        "baseline": lambda text: carla.Map("town", text),
    }
    return side_by_side(sides, [workloads.town()] * 4, warm_up=1)[0]
