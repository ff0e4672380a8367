"""`explicit-da play`."""

from pathlib import Path
from typing import Annotated

import typer


def play(
    bag: Annotated[Path, typer.Argument(help="A bag folder, or one .mcap, .db3 or .bag file.", exists=True)],
    rate: Annotated[float, typer.Option(min=0.001, help="Speed, as a multiple of the recorded one.")] = 1.0,
    start: Annotated[float, typer.Option(min=0, help="Seconds to skip; a map in them is still sent.")] = 0.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    wait: Annotated[float, typer.Option(min=0, help="Most seconds to wait for a subscriber first.")] = 10.0,
    wait_for: Annotated[
        list[str] | None, typer.Option(help="Wait for this predictor node, not just anyone; repeatable.")
    ] = None,
    topic: Annotated[
        list[str] | None,
        typer.Option(help="Play only this topic; repeatable.", show_default="all but verdicts and commands"),
    ] = None,
) -> None:
    """Publish a bag, with /clock."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from explicit_da_ros.nodes.player import Player
    from explicit_da_ros.recordings.bag import Bag

    with Bag(bag) as opened:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        try:
            player = Player(opened, topic or ())
            if wait:
                player.wait_for_subscribers(wait, wait_for or ())
            player.play(rate, start)
            while loop:
                player.play(rate, start)
        except KeyboardInterrupt:
            pass
        finally:
            rclpy.shutdown()
        for loss in opened.losses:
            typer.echo(f"warning: {bag}: {loss}", err=True)
