"""`explicit-da convert`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from explicit_da_ros.cli.options import FrameRate, MapFile, Overwrite
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged


def convert(
    source: Annotated[
        Path, typer.Argument(help="A track table, a video, or a folder of frames.", exists=True)
    ],
    out: Annotated[Path, typer.Option(help="A bag folder, or one .mcap or .db3 file.")],
    map_file: MapFile = None,
    rate: FrameRate = None,
    role: Annotated[str, typer.Option(help="The ego vehicle's name in the topics.")] = "ego_vehicle",
    overwrite: Overwrite = False,
) -> None:
    """Write tracks with their map, or a video, as a bag with the CARLA bridge's topics."""
    from explicit_da_ros.recordings.bag_writer import BagWriter
    from explicit_da_ros.recordings.convert import map_text, write_frames, write_tracks
    from explicit_da_ros.recordings.track_sources import is_table
    from explicit_da_ros.recordings.video import read_frames

    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", role):
        raise InputError(f"--role {role!r} cannot be part of a topic's name; use letters, digits and _")
    with staged(out, overwrite) as draft, BagWriter(draft) as bag:
        if map_file or is_table(source):
            from explicit_da_ros.recordings.track_tables import read_track_table

            tracks, lanes = read_track_table(source)
            written = f"{write_tracks(bag, tracks, map_text(source, map_file, lanes), role)} object messages"
        else:
            written = f"{write_frames(bag, read_frames(source, rate), role)} images"
    typer.echo(f"Wrote {written} to {out}")
