"""Tables II and III of Scheel et al., each with its figure of one converted lane change."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from explicit_da_ros.adaptation.converters import Adapted
from explicit_da_ros.lane_change.experiment import Experiment, Run
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, UNKNOWN, label
from explicit_da_ros.lane_change.offline import sequences
from explicit_da_ros.reports.seed_table import write_seed_table

BEFORE, AFTER = 15 * RATE, 5 * RATE


@torch.no_grad()
def conversion_figure(experiment: Experiment, models: Mapping[str, Adapted]) -> Figure:
    """A lane change from the test drives, beside one from domain A. The last model's converter is drawn."""
    settings, source = experiment.settings, experiment.source
    changes = [(motion, *crossing) for motion in experiment.test for crossing in label(motion).crossings[:1]]
    motion, crossing, side = max(changes, key=lambda change: (change[2] == LEFT, min(change[1], BEFORE)))
    inputs = sequences([motion], settings)[0][None]
    converted = list(models.values())[-1].converter(inputs)[0]
    # The partner with the most lane keeping before it.
    partners = source.crossings[source.crossings[:, 1] == side, 0]
    partner = max(
        partners, key=lambda step: (source.labels[source.first[step] : step][-BEFORE:] == FOLLOW).sum()
    )
    before = min(BEFORE, crossing, partner - source.first[partner])
    shown = np.arange(-before, min(AFTER, len(motion) - crossing, source.end[partner] - partner))
    time, steps = shown / RATE, crossing + shown

    figure = Figure(figsize=(8, 2 + 1.8 * settings.moved), layout="constrained")
    *panels, bottom = figure.subplots(settings.moved + 1, sharex=True)
    for index, axes in enumerate(panels):
        axes.plot(time, inputs[0, steps, index], color="tab:red", label="domain B")
        axes.plot(time, source.features[partner + shown, index], color="tab:blue", label="domain A")
        axes.plot(time, converted[steps, index], color="tab:green", label="converted")
        axes.set_ylabel(settings.features[index].name)
    labels = label(motion).steps[steps]
    bottom.step(time, np.where(labels == UNKNOWN, -2, 1 - labels), color="gold", linewidth=4, label="label")
    for (name, model), colour, lift in zip(
        models.items(), ("tab:red", "tab:green"), (0.06, -0.06), strict=True
    ):
        bottom.step(
            time, 1 - model(inputs)[0, steps].argmax(-1) + lift, color=colour, linewidth=1, label=name
        )
    bottom.set_yticks([1, 0, -1, -2], ["left", "follow", "right", "ignored"])
    bottom.set_xlabel("Seconds after the crossing")
    for axes in (panels[0], bottom):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return figure


def write_experiment(
    folder: Path,
    experiment: Experiment,
    runs: Iterable[Run],
    paper: Mapping[tuple[str, str], Sequence[float]],
) -> None:
    """Take the runs, printing each, and write the table and its figure."""
    rows, models = [], {}
    for run in runs:
        rows.append(run.row())
        print(rows[-1], flush=True)
        if run.seed == 0 and run.method in ("Fine-tune", "Ours - T2"):
            models[run.method] = run.model  # so those of the largest b remain
    folder.mkdir()
    print(write_seed_table(folder, rows, paper))
    conversion_figure(experiment, models).savefig(folder / "figure.png", dpi=90)
