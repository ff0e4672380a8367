"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[Path | None, typer.Option(help="Model bundle folder.", show_default="the shipped model")]
Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of every random choice.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")]
MapFile = Annotated[Path | None, typer.Option("--map", help="OpenDRIVE (.xodr) or Lanelet2 (.osm) map.")]
FrameRate = Annotated[float | None, typer.Option("--rate", help="Frames a second of a folder of images.")]
ObjectsTopic = Annotated[str | None, typer.Option(help="A bag's objects topic, if it has several.")]
ImageTopic = Annotated[str | None, typer.Option(help="A bag's camera topic, if it has several.")]
MapFrame = Annotated[str, typer.Option(help="The tf frame that the map is in.")]
