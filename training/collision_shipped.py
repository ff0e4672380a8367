"""The recipe of the shipped collision model, on the clips that `collision_clips.py` renders."""

from pathlib import Path
from typing import Annotated

import typer

from explicit_da_ros.cli.options import Device, Overwrite
from explicit_da_ros.collision import training
from explicit_da_ros.collision.bundles import save_network
from explicit_da_ros.collision.fitting import Run, Stage, fit
from explicit_da_ros.collision.machine import open_machine
from explicit_da_ros.collision.settings import PRESETS
from explicit_da_ros.errors import explained
from explicit_da_ros.outputs import check_free
from explicit_da_ros.recordings.clips import read_clips

FALSE_WARNINGS_PER_HOUR = 5.0
FIRST, SECOND = ("mixed", "bridge", "calm"), ("more", "highway")
# Each stage, with the sets of clips that it trains on.
STAGES = (
    (Stage(name="frames", steps=5000, batch=48, length=1, learning_rate=5e-3), FIRST[:1]),
    (Stage(name="more_frames", steps=6000, batch=96, length=1, learning_rate=5e-3, weight_decay=0.1), FIRST),
    (Stage(name="head", steps=800, batch=64, length=12, learning_rate=2e-3, frozen_encoder=True), FIRST),
    (
        Stage(name="new_frames", steps=30_000, batch=96, length=1, learning_rate=4e-3, weight_decay=0.1),
        SECOND,
    ),
    (
        Stage(name="new_head", steps=2500, batch=64, length=12, learning_rate=2e-3, frozen_encoder=True),
        SECOND,
    ),
    (
        Stage(name="windows", steps=1200, batch=12, length=14, learning_rate=3e-4, frozen_statistics=True),
        SECOND,
    ),
)


def main(
    clips: Annotated[Path, typer.Argument(help="The folder that collision_clips.py wrote.")],
    out: Annotated[Path, typer.Argument(help="The bundle folder to write.")],
    device: Device = "cpu",
    overwrite: Overwrite = False,
) -> None:
    check_free(out, overwrite)
    settings = PRESETS["motion"]
    with open_machine(device) as machine:
        run = Run(clips / "work", machine)
        sets = {
            name: training.decode(read_clips(clips / name), settings.input, run)
            for name in (*FIRST, *SECOND, "threshold")
        }
        network, stages = training.train(settings, [], [], run), []
        for stage, names in STAGES:
            # Under torchrun the processes share each batch.
            stages.append(stage.model_copy(update={"batch": max(stage.batch // machine.processes, 1)}))
            fit(network, [clip for name in names for clip in sets[name]], stages[-1], run)
    if machine.rank == 0:
        basis = training.set_threshold(network, sets.pop("threshold"), FALSE_WARNINGS_PER_HOUR)
        taught = [clip for one in sets.values() for clip in one]
        save_network(out, network, training.record(taught, stages, run, basis), overwrite)


if __name__ == "__main__":
    with explained():
        typer.run(main)
