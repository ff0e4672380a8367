"""The collision node on CARLA's own ROS 2 camera (`--ros2`), which comes with no objects or map."""

from launch import Action, LaunchDescription

from explicit_da_ros.nodes import launching

ARGUMENTS = {
    "role": ("hero", "The vehicle's ros_name."),
    "camera": ("rgb", "The camera's ros_name."),
}


def build(values: launching.Values) -> list[Action]:
    topic = values["image_topic"] or f"/carla/{values['role']}/{values['camera']}/image"
    return [launching.collision_node({**values, "image_topic": topic})]


def generate_launch_description() -> LaunchDescription:
    return launching.description(ARGUMENTS, build)
