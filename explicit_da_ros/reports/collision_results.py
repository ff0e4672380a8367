"""The collision metrics as a table, a JSON file and plots."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explicit_da_ros.collision.metrics import LEADS, STATED_RATE, Trace
from explicit_da_ros.recordings.csv_output import write_csv

_BY_LEAD = {
    "accuracy": "Balanced accuracy",
    "auc": "AUC against safe clips",
    "auc_own_start": "AUC against the crashes' own starts",
    "average_precision": "Average precision",
    "warned": "Share of crashes warned of",
}
TITLES = {
    f"{name}_{lead}": f"{title}, {lead} s before" for name, title in _BY_LEAD.items() for lead in LEADS
} | {
    "lead_time": "Mean lead of the warning, s",
    "false_warnings_per_hour": "False warnings an hour",
}
FEW_CRASHES = 20
LEAST_GAIN = 0.005  # in AUC
Summaries = Mapping[str, Mapping[str, Any]]  # by predictor, from `evaluation.summarise`


def results_table(summaries: Summaries) -> str:
    """Markdown, with each figure's 95% interval."""

    def cell(summary: Mapping[str, Any], name: str) -> str:
        value, (low, high) = summary["figures"][name], summary["intervals"][name]
        digits = 1 if name == "false_warnings_per_hour" else 3
        interval = "" if math.isnan(low) else f" ({low:.{digits}f} to {high:.{digits}f})"
        return "no data" if math.isnan(value) else f"{value:.{digits}f}{interval}"

    rows = [["", *summaries], ["---"] * (len(summaries) + 1)]
    rows += [
        [title, *(cell(summary, name) for summary in summaries.values())] for name, title in TITLES.items()
    ]
    leads = (summary["lead_time_at_stated_rate"] for summary in summaries.values())
    title = f"Mean lead at {STATED_RATE:g} false warnings an hour, s"
    rows.append([title, *("no data" if math.isnan(lead) else f"{lead:.3f}" for lead in leads)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)
    first = next(iter(summaries.values()))
    notes = f"{first['crashes']} crashes and {first['safe_minutes']:.1f} minutes of safe driving were judged."
    if skipped := first["clips_without_a_verdict"]:
        notes += (
            f" {len(skipped)} clips, such as {skipped[0]}, are left out: they have no verdict,"
            f" or none {LEADS[0]} s before their impact_time."
        )
    return f"{table}\n{notes}\n"


def transfer_verdict(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """Whether the transfer helped, by the mean AUC over the leads."""
    gains = np.array([after["figures"][f"auc_{lead}"] - before["figures"][f"auc_{lead}"] for lead in LEADS])
    if np.isnan(gains).all():
        return "The held-out clips lack crashes or safe clips, so the two models cannot be compared."
    gain = np.nanmean(gains)
    verdict = (
        f"The mean AUC rose by {gain:.3f}."
        if gain >= LEAST_GAIN
        else "The result is no better: keep the old model."
    )
    for name, sign, words in (
        (f"warned_{LEADS[0]}", -1, "warns of fewer crashes"),
        ("false_warnings_per_hour", 1, "gives more false warnings"),
    ):
        if sign * (after["figures"][name] - before["figures"][name]) > 0:
            verdict += f" At its threshold, the new model {words}."
    if after["crashes"] < FEW_CRASHES:
        verdict += f" With fewer than {FEW_CRASHES} held-out crashes, chance can decide that."
    return verdict


def write_results(folder: Path, summaries: Summaries, traces: Mapping[str, Sequence[Trace]]) -> None:
    folder.mkdir()
    (folder / "table.md").write_text(results_table(summaries), encoding="utf-8")
    # JSON has no NaN, so what cannot be measured becomes null.
    plain = json.loads(json.dumps(summaries), parse_constant=lambda _: None)
    (folder / "metrics.json").write_text(json.dumps(plain, indent=2) + "\n", encoding="utf-8")
    rows = (
        (name, str(trace.clip.path), trace.clip.impact_time, time, round(score, 6))
        for name, of_predictor in traces.items()
        for trace in of_predictor
        for time, score in zip(trace.time.tolist(), trace.score.tolist(), strict=True)
    )
    write_csv(folder / "scores.csv", ("predictor", "file", "impact_time", "time", "score"), rows)
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    (warned, lead), (approach, calibration) = figure.subplots(2, 2)
    draw_trade_off(warned, summaries, f"warned_{LEADS[0]}")
    draw_trade_off(lead, summaries, "lead_time")
    _draw_approach(approach, traces)
    draw_calibration(calibration, summaries)
    figure.savefig(folder / "plots.png", dpi=100)


def draw_trade_off(axes: Axes, summaries: Summaries, name: str) -> None:
    rate = "false_warnings_per_hour"
    for predictor, summary in summaries.items():
        points = summary["operating_points"]
        (line,) = axes.plot(
            points.get(rate, []), points.get(name, []), drawstyle="steps-post", label=predictor
        )
        axes.plot(
            summary["figures"][rate], summary["figures"][name], "o", color=line.get_color(), clip_on=False
        )
    axes.set_xscale("symlog", linthresh=10)
    axes.set(xlim=(0, 1000), xlabel=f"{TITLES[rate]} (dot: own threshold)", ylabel=TITLES[name])
    axes.set_ylim(bottom=0)
    axes.legend()


def _draw_approach(axes: Axes, traces: Mapping[str, Sequence[Trace]]) -> None:
    leads = np.arange(0.1, 3.05, 0.1)
    for name, of_predictor in traces.items():
        scores = [
            [trace.score[index] for trace in of_predictor if (index := trace.before_impact(lead)) is not None]
            for lead in leads
        ]
        bands = np.array([np.percentile(at, [25, 50, 75]) if at else np.full(3, np.nan) for at in scores])
        axes.plot(leads, bands[:, 1], label=name)
        axes.fill_between(leads, bands[:, 0], bands[:, 2], alpha=0.2)
    axes.set(
        xlim=(3, 0), ylim=(0, 1.02), xlabel="Seconds before the impact", ylabel="Score: median and quartiles"
    )


def draw_calibration(axes: Axes, summaries: Summaries) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for summary in summaries.values():
        if bands := summary["calibration"]:
            label = f"expected error {bands['expected_error']:.3f}"
            axes.plot(bands["predicted"], bands["observed"], "o-", label=label)
    axes.set(xlabel="Predicted probability", ylabel="Share followed by a contact")
    axes.legend()
