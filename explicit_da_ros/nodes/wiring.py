"""The files in config/, which the launch files and the demo share."""

import json
from pathlib import Path

import yaml
from ament_index_python import get_package_share_directory

from explicit_da_ros.errors import InputError

PACKAGE = "explicit_da_ros"
DEFAULT_ROLE = "ego_vehicle"


def config_file(name: str) -> Path:
    checkout = Path(__file__).resolve().parents[2]
    # An editable install copies nothing to share/.
    root = checkout if (checkout / "package.xml").exists() else Path(get_package_share_directory(PACKAGE))
    return root / "config" / name


def remappings(node: str, role: str = DEFAULT_ROLE) -> dict[str, str]:
    topics = yaml.safe_load(config_file("topics.yaml").read_text()).get(node, {})
    return {neutral: name.format(role=role) for neutral, name in topics.items()}


def objects_for(role: str, town: str, spawn_point: str) -> str:
    """config/objects.json for this run. The bridge takes a vehicle's name from that file alone."""
    content = json.loads(config_file("objects.json").read_text())
    ego = next(entry for entry in content["objects"] if entry["id"] == DEFAULT_ROLE)
    ego["id"] = role
    if spawn_point:
        try:
            ego["spawn_point"] = dict(
                zip(ego["spawn_point"], map(float, spawn_point.split(",")), strict=True)
            )
        except ValueError as error:
            raise InputError(f"the spawn point {spawn_point!r} is not x,y,z,roll,pitch,yaw") from error
    elif Path(town).name.removesuffix("_Opt") != "Town04":
        del ego["spawn_point"]  # the bridge then picks one of the town's own
    return json.dumps(content, indent=2)
