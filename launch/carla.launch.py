"""The closed loop in CARLA: the bridge, the ego vehicle, traffic, the predictors, driver and brake."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import Action, LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import launch_config

from explicit_da_ros.nodes import launching
from explicit_da_ros.nodes.wiring import objects_for

ARGUMENTS = {
    **launching.CONTROL,
    "host": ("localhost", "The CARLA server."),
    "port": ("2000", "Its port."),
    "timeout": ("60", "Seconds that the bridge waits for the server; loading a town is slow."),
    "town": ("Town04", "A town, or an .xodr file."),
    "spawn_point": ("", "x,y,z,roll,pitch,yaw of the ego. Empty: Town04's highway, or at random elsewhere."),
    "objects_file": ("", "Your own objects file for the bridge, used as it is."),
    "vehicles": ("", "Number of other vehicles."),
    "seed": ("", "Seed of the traffic."),
}


def include(package: str, arguments: launching.Values) -> Action:
    # The bridge installs its launch files straight into share/, not into a launch folder.
    file = Path(get_package_share_directory(package), f"{package}.launch.py")
    source = PythonLaunchDescriptionSource(str(file))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def build(values: launching.Values) -> list[Action]:
    objects = Path(values["objects_file"] or Path(launch_config.log_dir, "objects.json"))
    if not values["objects_file"]:
        objects.write_text(objects_for(values["role"], values["town"], values["spawn_point"]))
    bridge = {
        **{name: values[name] for name in ("host", "port", "timeout", "town")},
        "synchronous_mode": "True",
        "synchronous_mode_wait_for_vehicle_control_command": str(launching.flag(values, "control")),
        "fixed_delta_seconds": "0.05",
        "ego_vehicle_role_name": values["role"],
    }
    numbers = {name: int(values[name]) for name in ("port", "vehicles", "seed") if values[name]}
    traffic = {"host": values["host"], "role_name": values["role"], **numbers}
    return [
        include("carla_ros_bridge", bridge),
        include("carla_spawn_objects", {"objects_definition_file": str(objects)}),
        launching.node("traffic_node", values, traffic),
        *launching.predictors(values),
        *launching.controllers(values),
    ]


def generate_launch_description() -> LaunchDescription:
    return launching.description(ARGUMENTS, build)
