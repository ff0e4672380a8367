"""Pictures of what the converter does: to one vehicle, and over a whole data set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explicit_da_ros.arrays import Bools, Floats, Ints
from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import CLASSES, FOLLOW, LEFT, RIGHT, UNKNOWN, label
from explicit_da_ros.lane_change.motion import OFFSET, WIDTH
from explicit_da_ros.lane_change.predictor import Verdicts

COLOURS = {LEFT: "tab:blue", RIGHT: "tab:orange", UNKNOWN: "grey"}
AROUND = 8.0  # s on either side of an event
SINGULAR = 100  # a condition number past which a matrix all but drops a direction


def shade(axes: Axes, time: Floats, classes: Ints, band: tuple[float, float], alpha: float) -> None:
    """Colour the times of each side, and of what is unknown, between two heights of the axes."""
    for value, colour in COLOURS.items():
        edges = np.flatnonzero(np.diff(classes == value, prepend=False, append=False)).reshape(-1, 2)
        spans = [(time[first], (end - first) / RATE) for first, end in edges]
        style: dict[str, Any] = {
            "color": colour,
            "alpha": alpha / 2 if value == UNKNOWN else alpha,
            "linewidth": 0,
        }
        axes.broken_barh(spans, (band[0], band[1] - band[0]), transform=axes.get_xaxis_transform(), **style)


def plot_drive(axes: Axes, drive: Drive, around: float | None = None, origin: float = 0.0) -> None:
    """Probabilities over the labels, with the decisions in a strip on top. Times count from `origin`."""
    time = drive.time - origin
    shade(axes, time, label(drive.motion).steps, (0, 0.92), 0.2)
    shade(axes, time, drive.decisions, (0.94, 1), 0.9)
    place = 0.5 + drive.motion[:, OFFSET] / drive.motion[:, WIDTH]
    axes.plot(time, place, color="black", linewidth=0.8, label="place (1: left line)")
    for side in (LEFT, RIGHT):
        axes.plot(time, drive.probabilities[:, side], color=COLOURS[side], label=CLASSES[side])
    axes.set(ylim=(0, 1.1), xlabel="Time (s)")
    if around is not None:
        axes.set_xlim(around - origin - AROUND, around - origin + AROUND)


def vehicle_figure(drives: Sequence[Drive], time: Floats, verdicts: Verdicts, names: Sequence[str]) -> Figure:
    """One vehicle: its drives, and its verdicts at the given times."""
    moved, origin = verdicts.matrices.shape[-1] - 1, time.min()
    figure = Figure(figsize=(11, 2.2 + 2.4 * moved), layout="constrained")
    *panels, bottom = figure.subplots(2 * moved + 1, sharex=True, height_ratios=[1] * (2 * moved) + [1.5])
    time = time - origin
    for row, name in enumerate(names[:moved]):
        values, entries = panels[row], panels[moved + row]
        values.plot(time, verdicts.features[:, row], color="tab:red", label="raw")
        values.plot(time, verdicts.converted[:, row], color="tab:green", label="converted")
        values.set_ylabel(name, parse_math=False)
        entries.plot(time, verdicts.matrices[:, row], linewidth=1, label=[*names[:moved], "1"])
        entries.set_ylabel(f"row {name}", parse_math=False)
    for index, drive in enumerate(drives):
        plot_drive(bottom, drive, origin=origin)
        if not index:
            bottom.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    for axes, title in ((panels[0], None), (panels[moved], "weight of")):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", title=title)
    bottom.set_title("Shading: labels (grey is not scored). Top strip: decisions", fontsize="small")
    bottom.set(ylabel="Probability", xlabel=f"Seconds after {origin:.1f}")
    figure.suptitle(f"Vehicle {drives[0].id}", parse_math=False)
    return figure


def _groups(verdicts: Verdicts) -> dict[str, Bools]:
    groups = {name: verdicts.decisions == index for index, name in enumerate(CLASSES)}
    return {name: rows for name, rows in groups.items() if rows.any()}


def _conditioning(matrices: Floats) -> Floats:
    """Of the linear part. 1 keeps shapes; a large value means that the input can hardly be recovered."""
    return np.minimum(np.linalg.cond(matrices[:, :-1, :-1].astype(float)), 1e12)


def converter_summary(verdicts: Verdicts, names: Sequence[str]) -> dict[str, Any]:
    """By decision, ready for JSON."""
    moved, summary = verdicts.matrices.shape[-1] - 1, {}
    for decision, rows in _groups(verdicts).items():
        matrices = verdicts.matrices[rows].astype(float)
        condition = _conditioning(matrices)
        summary[decision] = {
            "samples": int(rows.sum()),
            "mean_matrix": matrices.mean(axis=0).tolist(),
            "matrix_spread": matrices.std(axis=0).tolist(),
            "condition_median": float(np.median(condition)),
            "condition_95": float(np.percentile(condition, 95)),
            "nearly_singular_share": float((condition > SINGULAR).mean()),
            "raw_spread": verdicts.features[rows, :moved].std(axis=0).tolist(),
            "converted_spread": verdicts.converted[rows, :moved].std(axis=0).tolist(),
        }
    return {"features": list(names[:moved]), "by_decision": summary}


def summary_figure(verdicts: Verdicts, names: Sequence[str]) -> Figure:
    """The mean matrix under each decision, each feature before and after, and the conditioning."""
    moved, groups = verdicts.matrices.shape[-1] - 1, _groups(verdicts)
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    top, bottom = np.ravel(np.array(figure.subfigures(2)))
    *scatters, conditioning = bottom.subplots(1, moved + 1)
    colours = {name: COLOURS.get(index, "grey") for index, name in enumerate(CLASSES)}
    for axes, (decision, rows) in zip(np.ravel(top.subplots(1, len(groups))), groups.items(), strict=True):
        matrices = verdicts.matrices[rows]
        mean = matrices.mean(axis=0)[:-1]
        axes.imshow(mean, cmap="RdBu_r", vmin=-2.5, vmax=2.5)
        for (row, column), value in np.ndenumerate(mean):
            axes.text(column, row, f"{value:.2f}", ha="center", va="center")
        axes.set_xticks(range(moved + 1), [*names[:moved], "1"])
        axes.set_yticks(range(moved), names[:moved])
        axes.set_title(f"Mean matrix: {decision}")
        condition = np.sort(_conditioning(matrices))
        conditioning.plot(
            condition, np.linspace(0, 1, len(condition)), color=colours[decision], label=decision
        )
        some = np.flatnonzero(rows)[:: max(len(matrices) // 2000, 1)]
        for index, scatter in enumerate(scatters):
            style = {
                "color": colours[decision],
                "alpha": 0.3,
                "zorder": 1 if decision == CLASSES[FOLLOW] else 2,
            }
            scatter.plot(verdicts.features[some, index], verdicts.converted[some, index], ".", ms=2, **style)
    for name, scatter in zip(names, scatters, strict=False):
        scatter.axline((0.5, 0.5), slope=1, color="black", linewidth=0.6)
        scatter.set(xlabel=f"raw {name}", ylabel=f"converted {name}")
    conditioning.set(xscale="log", xlabel="Condition number", ylabel="Share of samples below")
    conditioning.legend(loc="lower right")
    return figure
