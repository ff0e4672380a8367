"""What the `lane-change` commands share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from explicit_da_ros.recordings.tracks import Tracks
    from explicit_da_ros.road.lane_map import LaneMap

TrackFiles = Annotated[list[Path], typer.Argument(help="Track tables, NGSIM tables or bags.")]


def read_all(
    paths: Sequence[Path], map_file: Path | None, topic: str | None, map_frame: str
) -> Iterator[tuple["Tracks", "LaneMap"]]:
    """Each recording in turn. The same id in two of them is two vehicles."""
    from explicit_da_ros.recordings.track_sources import load_tracks

    for index, path in enumerate({path.resolve(): path for path in paths}.values()):
        tracks, lane_map = load_tracks(path, map_file, topic, map_frame)
        yield replace(tracks, ids=f"{index}/" + tracks.ids.astype(object)) if index else tracks, lane_map


def print_figures(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """A column for each predictor of a scoreboard's summary."""
    from rich.console import Console
    from rich.table import Table

    from explicit_da_ros.reports.lane_change_curves import HEADINGS, figure_text

    table = Table("", *columns, box=None, caption="In brackets: 95% intervals over vehicles")
    for key, heading in {**HEADINGS, "log_loss": "Log loss"}.items():
        if any(key in figures for figures in columns.values()):
            table.add_row(heading, *(figure_text(figures.get(key)) for figures in columns.values()))
    console = Console()
    console.width = console.width if console.is_terminal else 120
    console.print(table)
