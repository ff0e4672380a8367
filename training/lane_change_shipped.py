"""The recipe of the shipped lane-change model, and the cross-validation that chose its settings."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.cli.lane_change_common import print_figures
from explicit_da_ros.cli.options import MapFile, Overwrite
from explicit_da_ros.lane_change.drives import find_drives
from explicit_da_ros.lane_change.held_out import split
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.network import save_network
from explicit_da_ros.lane_change.offline import judged
from explicit_da_ros.lane_change.paths import mirrored
from explicit_da_ros.lane_change.recipe import Recipe
from explicit_da_ros.lane_change.scoreboard import MODEL, Scoreboard
from explicit_da_ros.lane_change.source import Style, pack, simulate_drives
from explicit_da_ros.lane_change.training import adapted, train_base
from explicit_da_ros.outputs import check_free
from explicit_da_ros.recordings.track_sources import load_tracks


def main(
    tracks: Path,
    out: Path,
    map_file: MapFile = None,
    folds: Annotated[int, typer.Option(help="Also cross-validate, if 2 or more.")] = 0,
    quick: bool = False,
    overwrite: Overwrite = False,
) -> None:
    """Train the base model on simulated driving, adapt it to TRACKS, and write the bundle OUT."""
    check_free(out, overwrite)
    settings, recipe = ModelSettings(), Recipe()
    count, batches = (30, 2) if quick else (3000, 1500)
    if quick:
        recipe = Recipe(schedule=Schedule(pretraining=2, correspondence=2, fine_tuning=2))
    drives = find_drives(*load_tracks(tracks, map_file))
    source = simulate_drives(count, 0, Style())
    base = train_base(source, settings, batches, seed=0)
    source = source[:600]  # plenty for correspondences and rehearsal

    network = adapted(base, settings, [drive.motion for drive in drives], source, recipe)
    training = {
        "base": {"source": "simulated", "drives": count, "batches": batches, "seed": 0},
        "adaptations": [{"tracks": [tracks.name], "recipe": recipe.model_dump()}],
    }
    save_network(out, network, settings, training, pack(source), overwrite)

    if folds >= 2:
        boards = {"Held out": Scoreboard(settings), "Held out, mirrored": Scoreboard(settings)}
        for used, unseen in split(drives, folds, seed=0):
            network = adapted(base, settings, [drive.motion for drive in used], source, recipe)
            reflected = [replace(drive, motion=mirrored(drive.motion)) for drive in unseen]
            for board, part in zip(boards.values(), (unseen, reflected), strict=True):
                for drive in judged(network, settings, part):
                    board.add(drive)
        print_figures({name: board.summary()["predictors"][MODEL] for name, board in boards.items()})


if __name__ == "__main__":
    typer.run(main)
