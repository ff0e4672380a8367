"""Both predictors, on the topics of a CARLA bridge that is already running, or on your own."""

from launch import LaunchDescription

from explicit_da_ros.nodes import launching


def generate_launch_description() -> LaunchDescription:
    return launching.description({}, launching.predictors)
