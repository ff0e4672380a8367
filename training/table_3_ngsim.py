"""Table III and figure 5 of Scheel et al.: from smooth simulated driving to NGSIM."""

from itertools import chain
from pathlib import Path

import typer

from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.cli.options import MapFile, Overwrite
from explicit_da_ros.lane_change.drives import find_drives
from explicit_da_ros.lane_change.experiment import PAPER_SCHEDULE, Experiment
from explicit_da_ros.lane_change.features import PAPER_FEATURES
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.source import SMOOTH, simulate_drives
from explicit_da_ros.outputs import staged
from explicit_da_ros.recordings.track_sources import load_tracks
from explicit_da_ros.reports.lane_change_paper import write_experiment

PAPER = {  # Frequency, Delay, Miss, Score
    ("100", "Fine-tune"): (7.344, 0.612, 0.008, 0.352),
    ("100", "CORAL"): (7.996, 0.601, 0.011, 0.291),
    ("100", "pix2pix"): (5.399, 0.837, 0.039, 0.439),
    ("100", "Imp"): (4.363, 0.837, 0.006, 0.592),
    ("100", "Mode 0 - T1"): (7.48, 0.637, 0.008, 0.339),
    ("100", "Mode 0 - T2"): (5.477, 0.738, 0.008, 0.502),
    ("100", "Mode 2 - T1"): (5.835, 0.699, 0.005, 0.48),
    ("100", "Mode 2 - T2"): (5.243, 0.833, 0.011, 0.51),
    ("100", "Ours - T1"): (4.573, 0.797, 0.006, 0.578),
    ("100", "Ours - T2"): (3.373, 0.956, 0.005, 0.672),
    ("500", "Fine-tune"): (7.744, 0.544, 0.01, 0.319),
    ("500", "CORAL"): (8.336, 0.547, 0.011, 0.265),
    ("500", "pix2pix"): (6.003, 0.842, 0.071, 0.321),
    ("500", "Imp"): (4.476, 0.835, 0.010, 0.576),
    ("500", "Mode 0 - T1"): (7.93, 0.559, 0.01, 0.302),
    ("500", "Mode 0 - T2"): (5.138, 0.704, 0.006, 0.536),
    ("500", "Mode 2 - T1"): (5.635, 0.668, 0.003, 0.502),
    ("500", "Mode 2 - T2"): (5.535, 0.658, 0.003, 0.511),
    ("500", "Ours - T1"): (4.848, 0.759, 0.002, 0.565),
    ("500", "Ours - T2"): (3.524, 0.887, 0.002, 0.669),
    ("1000", "Fine-tune"): (6.551, 0.620, 0.005, 0.424),
    ("1000", "CORAL"): (6.933, 0.608, 0.010, 0.383),
    ("1000", "pix2pix"): (2.339, 1.157, 0.144, 0.460),
    ("1000", "Imp"): (3.803, 0.800, 0.006, 0.641),
    ("1000", "Mode 0 - T1"): (6.629, 0.617, 0.005, 0.418),
    ("1000", "Mode 0 - T2"): (5.223, 0.706, 0.005, 0.531),
    ("1000", "Mode 2 - T1"): (5.058, 0.686, 0.002, 0.552),
    ("1000", "Mode 2 - T2"): (4.976, 0.702, 0.003, 0.556),
    ("1000", "Ours - T1"): (3.594, 0.901, 0.01, 0.646),
    ("1000", "Ours - T2"): (3.241, 0.888, 0.003, 0.691),
    ("all", "A on B"): (11.672, 0.347, 0.010),
    ("all", "B on B"): (4.732, 0.698, 0.005),
}
METHODS = [*(name for size, name in PAPER if size == "100"), "Softmax - T2"]
# The paper had 5,500 tracks. Each of our sizes is printed beside the one of the same rank there.
SIZES = {"100": 25, "500": 100, "1000": 220}


def main(
    train: Path,
    test: Path,
    out: Path,
    map_file: MapFile = None,
    seeds: int = 3,
    quick: bool = False,
    overwrite: Overwrite = False,
) -> None:
    """TRAIN and TEST hold tracks of different vehicles. OUT gets the table and its figure."""
    count, sizes, whole = (30, [25], 5) if quick else (3000, list(SIZES.values()), 600)
    schedule = Schedule(pretraining=2, correspondence=2, fine_tuning=2) if quick else PAPER_SCHEDULE
    with staged(out, overwrite) as folder:
        target, unseen = (
            [d.motion for d in find_drives(*load_tracks(path, map_file))] for path in (train, test)
        )
        settings = ModelSettings(features=PAPER_FEATURES, moved=2)
        experiment = Experiment(settings, simulate_drives(count, 0, SMOOTH), target, unseen)
        runs = chain.from_iterable(experiment.runs(s, sizes, METHODS, schedule, whole) for s in range(seeds))
        paper = {(str(SIZES.get(size, size)), name): values for (size, name), values in PAPER.items()}
        write_experiment(folder, experiment, runs, paper)


if __name__ == "__main__":
    typer.run(main)
