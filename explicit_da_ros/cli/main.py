"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import typer

from explicit_da_ros.cli import collision, convert, lane_change, play, record, replay
from explicit_da_ros.cli.input_guard import sparing_inputs
from explicit_da_ros.errors import explained

app = typer.Typer(
    help="Lane-change and collision prediction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(lane_change.app, name="lane-change")
app.add_typer(collision.app, name="collision")
app.command()(convert.convert)
app.command()(replay.replay)
app.command()(play.play)
app.command()(record.record)
for group in (app, lane_change.app, collision.app):
    for command in group.registered_commands:
        command.callback = command.callback and sparing_inputs(command.callback)


def main() -> None:
    with explained():
        app()
