"""`explicit-da lane-change`."""

import typer

app = typer.Typer(help="Train, run and judge the lane-change predictor.", no_args_is_help=True)
