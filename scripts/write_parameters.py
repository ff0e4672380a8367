"""Write config/parameters.yaml and docs/parameters.md from the nodes' own declarations."""

import json
from pathlib import Path

from explicit_da_ros.nodes.brake_node import BrakeNodeSettings
from explicit_da_ros.nodes.collision_node import CollisionNodeSettings
from explicit_da_ros.nodes.driver_node import DriverSettings
from explicit_da_ros.nodes.lane_change_node import LaneChangeNodeSettings
from explicit_da_ros.nodes.parameters import allowed_values
from explicit_da_ros.nodes.simulator_node import SimulatorSettings
from explicit_da_ros.nodes.traffic_node import TrafficSettings
from explicit_da_ros.settings import Settings

ROOT = Path(__file__).parents[1]
NODES: dict[str, type[Settings]] = {
    "lane_change_node": LaneChangeNodeSettings,
    "collision_node": CollisionNodeSettings,
    "driver_node": DriverSettings,
    "brake_node": BrakeNodeSettings,
    "simulator_node": SimulatorSettings,
    "traffic_node": TrafficSettings,
}
NOTICE = "Written by `python -m scripts.write_parameters` from the nodes' declarations."
INTRODUCTION = """\
Set these with `--ros-args -p NAME:=VALUE`, or in a file given to a launch file as `params_file:=FILE`.
[config/parameters.yaml](../config/parameters.yaml) is a template. A value out of range stops the node at
its start. Every node also takes `use_sim_time`.
"""


def contents() -> dict[Path, str]:
    yaml, page = [f"# {NOTICE}"], [f"<!-- {NOTICE} -->", "# Node parameters", "", INTRODUCTION.rstrip()]
    for node, settings in NODES.items():
        yaml += ["", f"{node}:", "  ros__parameters:"]
        page += ["", f"## {node}", "", "| Name | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for name, field in settings.model_fields.items():
            default = json.dumps(field.default)
            yaml += [f"    # {field.description}", f"    {name}: {default}"]
            page += [f"| `{name}` | `{default}` | {allowed_values(field)} | {field.description} |"]
    return {
        ROOT / "config" / "parameters.yaml": "\n".join(yaml) + "\n",
        ROOT / "docs" / "parameters.md": "\n".join(page) + "\n",
    }


if __name__ == "__main__":
    for path, text in contents().items():
        path.write_text(text)
