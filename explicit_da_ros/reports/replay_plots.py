"""The plots of a replay's page. Users' names stay out of them, in the page's text."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from explicit_da_ros.lane_change.scoreboard import MODEL
from explicit_da_ros.replay import collisions, lane_changes
from explicit_da_ros.replay.timeline import Timeline
from explicit_da_ros.reports import collision_results
from explicit_da_ros.reports.lane_change_curves import plot_calibration, plot_curves
from explicit_da_ros.reports.lane_change_explain import plot_drive

WIDTH = 10.5  # inches
GOOD, MISSED, FALSE, BRAKE = "#2a8a5c", "#c23b3b", "#e69f00", "#7570b3"
ELAPSED = "Seconds into the recording"


def model_label(index: int, models: int) -> str:
    return f"Model {index + 1}" if models > 1 else "Model"


def _two_panels() -> tuple[Figure, Axes, Axes]:
    figure = Figure(figsize=(WIDTH, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    return figure, left, right


def _strips(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, 0.6 + 1.3 * count), layout="constrained")
    strips = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
    strips[-1].set_xlabel(ELAPSED)
    return figure, strips


def _legend_beside(axes: Axes) -> None:
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False)


def lane_change_quality(scores: Sequence[lane_changes.LaneChangeScore]) -> Figure:
    figure, curves, calibration = _two_panels()
    plot_curves(curves, scores[0].board)
    for index, score in enumerate(scores):
        label = model_label(index, len(scores))
        own = [line for line in curves.lines if line.get_label() == MODEL]
        if index and (curve := score.board.curves().get(MODEL)):
            own = curves.plot(curve.lead, curve.false_alarms)
        plot_calibration(calibration, score.board)
        for line in own:
            calibration.lines[-1].set_color(line.get_color())
            line.set_label(label)
    if curves.get_legend():
        curves.legend(fontsize="small")
    return figure


def lane_change_timeline(timelines: Sequence[Timeline]) -> Figure:
    figure, (traffic, *strips) = _strips(1 + len(timelines))
    first = timelines[0]
    edges, messages = first.edges(), np.maximum(first["messages"], 1)
    traffic.stairs(first["objects"] / messages, edges, fill=True, color="#d5d9de", label="seen")
    traffic.stairs(first["judged"] / messages, edges, fill=True, color="#7f9cbd", label="with a verdict")
    traffic.set(ylabel="Objects", xlim=(0, edges[-1] or 1))
    _legend_beside(traffic)
    for index, (axes, timeline) in enumerate(zip(strips, timelines, strict=True)):
        below = np.zeros(len(edges) - 1)
        for name, colour in {
            "predicted crossing": GOOD,
            "missed crossing": MISSED,
            "false alarm": FALSE,
        }.items():
            axes.stairs(below + timeline[name], edges, baseline=below, fill=True, color=colour, label=name)
            below = below + timeline[name]
        axes.set(ylabel=model_label(index, len(timelines)), ylim=(0, below.max() + 0.5))
        _legend_beside(axes)
    for axes in (traffic, *strips):
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    return figure


def lane_change_case(case: lane_changes.Case) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 2.3), layout="constrained")
    axes = figure.subplots()
    plot_drive(axes, case.drive, around=case.event.time, origin=case.event.time)
    axes.axvline(0, color="grey", linestyle=":")
    axes.set_xlabel(f"Seconds from the {case.event.kind}")
    figure.legend(loc="outside upper center", ncols=3, fontsize="small", frameon=False)
    return figure


def _collision_label(index: int, scores: Sequence[collisions.CollisionScore]) -> str:
    return scores[index].name if scores[index].is_baseline else model_label(index, len(scores) - 1)


def collision_quality(scores: Sequence[collisions.CollisionScore]) -> Figure | None:
    """None where the truth is unknown."""
    details = {_collision_label(k, scores): s.tally.details for k, s in enumerate(scores) if s.tally.details}
    if not details:
        return None
    figure, curves, calibration = _two_panels()
    collision_results.draw_trade_off(curves, details, "lead_time")
    if not any(each["crashes"] and each["safe_minutes"] for each in details.values()):
        curves.text(0.5, 0.5, "Needs both contacts and safe driving", ha="center", transform=curves.transAxes)
    collision_results.draw_calibration(calibration, details)
    return figure


def collision_timeline(timeline: Timeline, scores: Sequence[collisions.CollisionScore]) -> Figure:
    figure, strips = _strips(len(scores))
    edges = timeline.edges()
    middles = (edges[1:] + edges[:-1]) / 2
    for index, axes in enumerate(strips):
        steps = timeline[f"{index}:steps"]
        axes.stairs(
            timeline[f"{index}:warning"] > 0, edges, fill=True, color=FALSE, alpha=0.35, label="warning"
        )
        axes.stairs(0.08 * (timeline["braking"] > 0), edges, fill=True, color=BRAKE, label="brake acts")
        axes.plot(middles, timeline[f"{index}:score"] / np.where(steps, steps, np.nan), label="mean score")
        axes.vlines(middles[timeline["contact"] > 0], 0, 1, color=MISSED, label="contact")
        axes.set(ylabel=_collision_label(index, scores), ylim=(0, 1), xlim=(0, edges[-1] or 1))
    _legend_beside(strips[0])
    return figure


def collision_case(case: collisions.Case, threshold: float) -> Figure:
    figure = Figure(figsize=(WIDTH / 2, 1.9), layout="constrained")
    axes, time = figure.subplots(), case.time - case.moment
    axes.fill_between(time, case.warning, step="post", color=FALSE, alpha=0.35, linewidth=0, label="warning")
    axes.plot(time, case.score, label="probability")
    axes.axhline(threshold, color="grey", linestyle="--", linewidth=0.8, label="threshold")
    axes.axvline(0, color="grey", linestyle=":")
    axes.set(xlim=(-collisions.EXCERPT, collisions.EXCERPT), ylim=(0, 1.03))
    axes.set_xlabel(f"Seconds from the {'contact' if case.outcome == 'contact' else 'warning'}")
    figure.legend(loc="outside upper center", ncols=3, fontsize="small", frameon=False)
    return figure
