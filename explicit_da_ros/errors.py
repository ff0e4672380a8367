"""The errors that users are meant to see."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The pip extra that brings each optional module.
EXTRAS = {
    "torch": "train",
    "onnx": "train",
    "tensorboard": "train",
    "libsumo": "sim",
    "sumo": "sim",
    "sumo_data": "sim",
    "moderngl": "sim",
    "carla": "carla",
    "lanelet2": "lanelet2",
}


class InputError(ValueError):
    """Bad input. The message names the cause; commands print it, and nodes report it and carry on."""


@contextmanager
def explained() -> Iterator[None]:
    """End the program with one line, not a traceback, on an error that the user can mend."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name in EXTRAS:
            command = f"pip install '.[{EXTRAS[error.name]}]'"
            sys.exit(f"error: this needs {error.name}; in explicit_da_ros's source folder, run: {command}")
        if error.name == "carla_msgs":
            sys.exit(
                "error: this needs the ROS package carla_msgs; build it from the sources in bridge.repos"
            )
        if error.name == "rclpy":
            sys.exit("error: this needs ROS 2; source its setup.bash, or run `make env` and activate .venv")
        raise
