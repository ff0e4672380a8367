"""False alarms against lead, and calibration, from a scoreboard."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from explicit_da_ros.lane_change.scoreboard import Scoreboard

HEADINGS = {
    "lead": "Lead (s)",
    "false_alarms": "False alarms/min",
    "false_alarms_at_autoware_lead": "At Autoware's lead",
    "false_alarms_at_1.2_s": "At 1.2 s of lead",
    "frequency": "Frequency",
    "delay": "Delay (s)",
    "miss": "Miss",
}


def figure_text(figure: dict[str, Any] | None) -> str:
    """One figure of a scoreboard's summary, with its interval where both ends are defined."""
    if figure is None or figure["value"] is None:
        return "-"
    if figure["low"] is None or figure["high"] is None:
        return f"{figure['value']:.2f}"
    return f"{figure['value']:.2f} ({figure['low']:.2f}-{figure['high']:.2f})"


def plot_curves(axes: Axes, scoreboard: Scoreboard) -> None:
    """A line with a 95% band for each predictor, and a dot for its default setting."""
    curves, defaults = scoreboard.curves(), scoreboard.summary()["predictors"]
    for name, curve in curves.items():
        (line,) = axes.plot(curve.lead, curve.false_alarms, label=name)
        axes.fill_between(curve.lead, curve.low, curve.high, color=line.get_color(), alpha=0.12, linewidth=0)
        if "lead" in (figures := defaults[name]):
            axes.plot(figures["lead"]["value"], figures["false_alarms"]["value"], "o", color=line.get_color())
    axes.set_yscale("symlog", linthresh=0.5)
    ticks = [0, 0.25, 0.5, 1, 2, 5, 10, 20]
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlabel="Lead (s)", ylabel="False alarms a minute", ylim=(0, 30), xlim=(0, 2.5))
    axes.set_title("Dots: default settings. Bands: 95% over vehicles", fontsize="medium")
    axes.grid(alpha=0.3)
    if curves:
        axes.legend(fontsize="small", loc="lower right")
    else:
        axes.text(0.5, 0.5, "Needs both lane changes and lane keeping", ha="center", transform=axes.transAxes)


def plot_calibration(axes: Axes, scoreboard: Scoreboard) -> None:
    chance, right, _ = scoreboard.calibration()
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.plot(chance, right, "o-")
    axes.set(xlabel="Probability of a side", ylabel="Share that crossed there within 3 s")
    axes.set_title("Calibration", fontsize="medium")
    axes.grid(alpha=0.3)


def evaluation_figure(scoreboard: Scoreboard) -> Figure:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    curves, calibration = figure.subplots(1, 2, width_ratios=[3, 2])
    plot_curves(curves, scoreboard)
    plot_calibration(calibration, scoreboard)
    return figure
