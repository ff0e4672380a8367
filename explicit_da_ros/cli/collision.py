"""`explicit-da collision`."""

import typer

app = typer.Typer(help="Train, run and judge the collision predictor.", no_args_is_help=True)
