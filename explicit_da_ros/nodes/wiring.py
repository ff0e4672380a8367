"""The files in config/, which the launch files and the demo share."""

from pathlib import Path

import yaml
from ament_index_python import get_package_share_directory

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
