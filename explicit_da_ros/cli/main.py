"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from explicit_da_ros.cli import collision, lane_change
from explicit_da_ros.errors import InputError

# The pip extra that brings each optional module.
EXTRAS = {
    "torch": "train",
    "onnx": "train",
    "accelerate": "train",
    "tensorboard": "train",
    "libsumo": "sim",
    "sumo": "sim",
    "sumo_data": "sim",
    "moderngl": "sim",
    "carla": "carla",
    "lanelet2": "lanelet2",
}

app = typer.Typer(
    help="Lane-change and collision prediction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(lane_change.app, name="lane-change")
app.add_typer(collision.app, name="collision")


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        sys.exit(
            f"error: this needs {error.name}; in the checkout, run: pip install '.[{EXTRAS[error.name]}]'"
        )
