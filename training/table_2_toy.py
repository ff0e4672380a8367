"""Table II and figure 4 of Scheel et al.: from clean simulated lane changes to noisy ones."""

from itertools import chain
from pathlib import Path

import numpy as np
import typer

from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.cli.options import Overwrite
from explicit_da_ros.lane_change.experiment import PAPER_SCHEDULE, Experiment
from explicit_da_ros.lane_change.features import PLACE
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.paths import shifted, smooth_noise
from explicit_da_ros.lane_change.source import SMOOTH, simulate_drives
from explicit_da_ros.outputs import staged
from explicit_da_ros.reports.lane_change_paper import write_experiment

METHODS = ["Fine-tune", "Ours - T1", "Ours - T2"]
PAPER = {  # Frequency, Delay, Miss, Score
    ("100", "Fine-tune"): (3.196, 0.945, 0.121, 0.186),
    ("100", "Ours - T1"): (2.849, 0.897, 0.112, 0.275),
    ("100", "Ours - T2"): (2.724, 1.077, 0.153, 0.262),
    ("500", "Fine-tune"): (3.456, 0.888, 0.113, 0.137),
    ("500", "Ours - T1"): (3.156, 0.878, 0.117, 0.203),
    ("500", "Ours - T2"): (1.410, 1.140, 0.140, 0.565),
    ("2000", "Fine-tune"): (2.940, 0.903, 0.106, 0.257),
    ("2000", "Ours - T1"): (3.871, 0.931, 0.120, 0.034),
    ("2000", "Ours - T2"): (1.300, 0.992, 0.104, 0.625),
    ("all", "A on B"): (4.085, 0.851, 0.108),
    ("all", "B on B"): (2.129, 0.542, 0.062),
}
NOISE, NOISE_TIME = 0.2, 0.4  # m, s


def main(out: Path, seeds: int = 3, quick: bool = False, overwrite: Overwrite = False) -> None:
    """OUT gets the table and its figure."""
    count, tests, sizes, whole = (30, 30, [20], 5) if quick else (10_000, 1000, [100, 500, 2000], 600)
    schedule = Schedule(pretraining=2, correspondence=2, fine_tuning=2) if quick else PAPER_SCHEDULE
    settings = ModelSettings(features=(PLACE,), moved=1, converter_size=16, base_size=32)
    with staged(out, overwrite) as folder:
        random = np.random.default_rng(0)
        clean = simulate_drives(count + tests, 1, SMOOTH)
        noisy = [shifted(drive, NOISE * smooth_noise(random, len(drive), NOISE_TIME)) for drive in clean]
        experiment = Experiment(settings, simulate_drives(count, 0, SMOOTH), noisy[:count], noisy[count:])
        runs = chain.from_iterable(experiment.runs(s, sizes, METHODS, schedule, whole) for s in range(seeds))
        write_experiment(folder, experiment, runs, PAPER)


if __name__ == "__main__":
    typer.run(main)
