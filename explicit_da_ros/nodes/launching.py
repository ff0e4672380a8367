"""What the launch files share. Only they import this module."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from launch import Action, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from explicit_da_ros.errors import InputError
from explicit_da_ros.nodes.wiring import DEFAULT_ROLE, PACKAGE, config_file, remappings

Arguments = Mapping[str, tuple[str, str]]  # by name: the default, and what it means
Values = Mapping[str, str]

# The one on the path, which is the active virtual environment's. With --symlink-install, colcon writes
# its own interpreter into the scripts, and that may not see our libraries.
INTERPRETER = "python3"

# An empty value leaves a parameter as the parameter files have it.
COMMON: Arguments = {
    "role": (DEFAULT_ROLE, "Role name of the ego vehicle, as in /carla/ROLE/objects."),
    "params_file": ("", "Your parameter file, in place of config/parameters.yaml."),
    "lane_change_model": ("", "Lane-change bundle folder."),
    "collision_model": ("", "Collision bundle folder."),
    "device": ("", "cpu, cuda or cuda:N."),
    "map_file": ("", "Map file, in place of the map topic."),
    "objects_topic": ("", "Objects topic, in place of the bridge's."),
    "objects_type": ("", "object_array or tracked_objects."),
    "image_topic": ("", "Camera topic, in place of the bridge's."),
    "image_transport": ("", "raw or compressed."),
    "use_sim_time": ("true", "Take the time from /clock."),
    "record": ("", "Record a bag into this new folder."),
    "rviz": ("false", "Start RViz."),
    "log_level": ("info", "Log level of this package's nodes."),
}
CONTROL: Arguments = {
    "control": ("true", "false only watches: no driver, no brake, no lock-step."),
    "driver_topic": (
        "",
        "Commands of your own driver, which the brake then guards in place of driver_node's.",
    ),
}


def description(arguments: Arguments, build: Callable[[Values], list[Action]]) -> LaunchDescription:
    """A launch file with the common arguments and its own, whose actions `build` makes from their values."""
    declared = {**COMMON, **arguments}

    def actions(context: Any) -> list[Action]:
        values = {name: context.launch_configurations[name] for name in declared}
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", values["role"]):
            raise InputError(
                f"role:={values['role']} cannot be part of a topic's name; use letters, digits and _"
            )
        return [*build(values), *_recorder(values), *_rviz(values)]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=meaning)
        for name, (default, meaning) in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=actions)])


def flag(values: Values, name: str) -> bool:
    if values[name].lower() not in ("true", "false", "1", "0"):
        raise InputError(f"{name}:={values[name]} is neither true nor false")
    return values[name].lower() in ("true", "1")


def node(name: str, values: Values, parameters: Mapping[str, Any], topics: Values | None = None) -> Node:
    """One of this package's nodes. Empty `parameters` and `topics` are left as config/ has them."""
    files = [values["params_file"] or str(config_file("parameters.yaml"))]
    chosen = {
        key: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for key, value in {"use_sim_time": flag(values, "use_sim_time"), **parameters}.items()
        if value != ""
    }
    names = remappings(name, values["role"]) | {key: topic for key, topic in (topics or {}).items() if topic}
    return Node(
        package=PACKAGE,
        executable=name,
        name=name,
        parameters=[*files, chosen],
        remappings=list(names.items()),
        ros_arguments=["--log-level", f"{name}:={values['log_level']}"],
        prefix=INTERPRETER,
        output="screen",
    )


def lane_change_node(values: Values) -> Node:
    parameters = {name: values[name] for name in ("device", "map_file", "objects_type")}
    parameters["model"] = values["lane_change_model"]
    return node("lane_change_node", values, parameters, {"~/input/objects": values["objects_topic"]})


def collision_node(values: Values) -> Node:
    parameters = {name: values[name] for name in ("device", "image_transport")}
    parameters["model"] = values["collision_model"]
    return node("collision_node", values, parameters, {"~/input/image": values["image_topic"]})


def predictors(values: Values) -> list[Action]:
    return [lane_change_node(values), collision_node(values)]


def controllers(values: Values) -> list[Action]:
    if not flag(values, "control"):
        return []
    parameters = {"map_file": values["map_file"]}
    brake = node("brake_node", values, parameters, {"~/input/command": values["driver_topic"]})
    return [brake] if values["driver_topic"] else [brake, node("driver_node", values, parameters)]


def _recorder(values: Values) -> list[Action]:
    if not values["record"]:
        return []
    own = [
        "objects",
        "odometry",
        "collision",
        "rgb_front/image",
        "rgb_front/camera_info",
        "vehicle_control_cmd",
    ]
    topics = ["/clock", "/tf", "/tf_static", "/diagnostics", "/carla/map"]
    topics += [f"/carla/{values['role']}/{name}" for name in own]
    topics += filter(None, [values["objects_topic"], values["image_topic"]])
    # A pattern, because Humble and Jazzy spell a list of topics differently.
    pattern = f"^({'|'.join(topics)}|/(lane_change|collision|driver|brake)_node/output/.*)$"
    command = ["ros2", "bag", "record", "--output", values["record"], "--regex", pattern]
    # A run that was meant to be recorded must not go on unrecorded.
    return [ExecuteProcess(cmd=command, output="screen", on_exit=Shutdown())]


def _rviz(values: Values) -> list[Action]:
    if not flag(values, "rviz"):
        return []
    parameters = [{"use_sim_time": flag(values, "use_sim_time")}]
    arguments = ["-d", str(config_file("predictions.rviz"))]
    return [Node(package="rviz2", executable="rviz2", arguments=arguments, parameters=parameters)]
