"""`explicit-da record`."""

import signal
from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from explicit_da_ros.errors import InputError

TOWNS = ["Town03", "Town04", "Town05"]
WEATHERS = ["ClearNoon", "CloudySunset", "WetNoon", "MidRainyNoon", "ClearNight"]
UNSEEN_SEEDS = 600_000  # the shipped model's training episodes lie below
LONGEST_CLIP = 30.0  # s, of a safe drive on the embedded simulator
EPISODES_A_TABLE = 10  # on the embedded simulator, whose traffic runs apart from its clips


class Source(str, Enum):
    carla = "carla"
    simulator = "simulator"


def record(
    out: Annotated[Path, typer.Option(help="The data set's folder. Run again to resume or extend it.")],
    source: Annotated[Source, typer.Option(help="A CARLA server, or the embedded simulator.")] = Source.carla,
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000, help="Number of drives.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the first drive; the others count up.")] = 0,
    seconds: Annotated[float, typer.Option(min=5, max=3600, help="Length of a drive in traffic.")] = 30.0,
    vehicles: Annotated[int, typer.Option(min=0, max=1000, help="Other vehicles.")] = 40,
    host: Annotated[str, typer.Option(help="CARLA: the server.")] = "localhost",
    port: Annotated[int, typer.Option(min=1, max=65535, help="CARLA: its port.")] = 2000,
    manager_port: Annotated[int, typer.Option(min=1, max=65535, help="CARLA: Traffic Manager port.")] = 8000,
    timeout: Annotated[float, typer.Option(min=0.1, help="CARLA: seconds to wait for the server.")] = 60.0,
    town: Annotated[list[str], typer.Option(help="CARLA: a town; repeatable.")] = TOWNS,
    weather: Annotated[list[str], typer.Option(help="CARLA: a weather preset; repeatable.")] = WEATHERS,
    map_file: Annotated[
        Path | None, typer.Option("--map", exists=True, help="Simulator: OpenDRIVE map of the tracks.")
    ] = None,
    look: Annotated[
        str | None, typer.Option(help="Simulator: one look for all clips.", show_default="a mix")
    ] = None,
) -> None:
    """Record collision and safe clips, and lane-change tracks, in the layout that training reads."""
    from explicit_da_ros.recordings.clips import INDEX, read_clips

    if out.exists() and any(out.iterdir()) and not (out / "tracks").is_dir():
        raise InputError(f"{out} holds other files than a recording's; choose a new folder")
    # A kill must run the clean-up too: a server left in synchronous mode looks frozen.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    seeds = range(seed, seed + episodes)
    if source is Source.simulator:
        _record_simulator(out, seeds, seconds, vehicles, map_file, look)
    else:
        from explicit_da_ros.simulation.carla_client.recorder import record_carla
        from explicit_da_ros.simulation.carla_client.server import connect

        try:
            record_carla(
                connect(host, port, timeout), out, town, weather, seeds, seconds, vehicles, manager_port
            )
        except RuntimeError as error:
            raise InputError(f"CARLA at {host}:{port}: {error}. Run the same command to resume") from error
    clips = read_clips(out) if (out / INDEX).exists() else []
    crashes, tables = (
        sum(clip.impact_time is not None for clip in clips),
        len(list(out.glob("tracks/*/*.csv"))),
    )
    typer.echo(
        f"{out} holds {crashes} crash clips, {len(clips) - crashes} safe clips and {tables} track tables"
    )


def _record_simulator(
    out: Path, seeds: Sequence[int], seconds: float, vehicles: int, map_file: Path | None, look: str | None
) -> None:
    from explicit_da_ros.road.maps import read_opendrive
    from explicit_da_ros.simulation.camera import STYLES
    from explicit_da_ros.simulation.proving_ground import winding_highway
    from explicit_da_ros.simulation.scenes.clips import record_clips
    from explicit_da_ros.simulation.track_folder import TrackFolder
    from explicit_da_ros.simulation.traffic import simulate_tracks

    if look is not None and look not in STYLES:
        raise InputError(f"there is no look {look!r}; choose from {', '.join(STYLES)}")
    opendrive = read_opendrive(map_file) if map_file else winding_highway()
    tracks = TrackFolder(out, map_file.stem if map_file else "highway")
    tracks.keep_map(opendrive)
    for seed in seeds[::EPISODES_A_TABLE]:
        if not tracks.holds(name := f"{seed:06d}"):
            tracks.add(
                name,
                simulate_tracks(opendrive, seconds, vehicles, seed, speed_limit=None if map_file else 30),
            )
    record_clips(out, [UNSEEN_SEEDS + seed for seed in seeds], look, drive_seconds=min(seconds, LONGEST_CLIP))
