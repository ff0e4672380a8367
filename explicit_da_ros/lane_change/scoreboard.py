"""A predictor beside the rules, over any number of drives, in constant memory. It needs no torch."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change import metrics, rules
from explicit_da_ros.lane_change.decision import decide
from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import CLASSES, LEFT, RIGHT, UNKNOWN, label
from explicit_da_ros.lane_change.metrics import Metrics
from explicit_da_ros.lane_change.model_settings import ModelSettings

MODEL = "Model"
AUTOWARE = "Autoware, lateral distance"
AUTOWARE_TIME = "Autoware, time to change"
CROSSING = "Time to crossing"
CROSSING_HERE = "Time to crossing, tuned on these tracks"
RULES: dict[str, Callable[[Floats], Ints]] = {
    AUTOWARE: rules.autoware_distance,
    AUTOWARE_TIME: rules.autoware_time,
    CROSSING: rules.time_to_crossing,
}

TRIGGERS = np.array([0.02, 0.04, 0.07, *np.arange(0.1, 0.96, 0.05), 0.98, 0.995])
REFERENCE_LEAD = 1.2  # s
GROUPS = 512  # vehicles are hashed into this many tallies, which the intervals resample
RESAMPLES = 400
FEWEST_GROUPS = 5  # for an interval
BINS = 10


@dataclass(frozen=True)
class Event:
    """A crossing with the lead that it got, or a false alarm with its length."""

    kind: Literal["crossing", "false alarm"]
    id: str
    time: float  # s
    side: str
    seconds: float


@dataclass(frozen=True)
class Curve:
    """False alarms a minute against lead, over a predictor's best settings, with a 95% band."""

    lead: Floats
    false_alarms: Floats
    low: Floats
    high: Floats


class Scoreboard:
    """Feed it with `add`. `tune` also tunes time to crossing on these very drives, which takes longer."""

    def __init__(self, settings: ModelSettings, tune: bool = False) -> None:
        self._settings, self._rules = settings, dict(RULES)
        if tune:
            self._rules[CROSSING_HERE] = partial(rules.time_to_crossing, settings=rules.CROSSING_GRID)
        # By predictor, then by group: (settings, TALLY_COLUMNS). The first setting is the default.
        self._tallies: dict[str, dict[int, Floats]] = {name: {} for name in (MODEL, *self._rules)}
        self._bins = np.zeros((3, BINS))

    def add(self, drive: Drive) -> list[Event]:
        """Count a drive that a predictor has seen, and return what the model did on it."""
        labels = label(drive.motion)
        if (labels.steps == UNKNOWN).all():
            return []
        own = drive.decisions[None]
        decisions = {name: rule(drive.motion) for name, rule in self._rules.items()}
        decisions[MODEL] = np.concatenate(
            [own, decide(drive.probabilities, self._settings, TRIGGERS[:, None])]
        )
        group = zlib.crc32(drive.id.encode(errors="replace")) % GROUPS
        for name, tallies in self._tallies.items():
            tallies[group] = tallies.get(group, 0) + metrics.tally(decisions[name], labels)

        scored = (labels.steps != UNKNOWN) & (drive.decisions != UNKNOWN)
        for side in (LEFT, RIGHT):
            chance = drive.probabilities[scored, side]
            bins = np.minimum((chance * BINS).astype(int), BINS - 1)
            self._bins += [
                np.bincount(bins, values, BINS) for values in (None, chance, labels.steps[scored] == side)
            ]

        time = drive.time
        crossings = zip(labels.crossings, metrics.leads(own, labels)[0].tolist(), strict=True)
        events = [
            Event("crossing", drive.id, float(time[at]), CLASSES[side], lead)
            for (at, side), lead in crossings
        ]
        for _, at, length in zip(*metrics.false_runs(own, labels), strict=True):
            events.append(
                Event("false alarm", drive.id, float(time[at]), CLASSES[own[0, at]], float(length) / RATE)
            )
        return events

    def calibration(self) -> tuple[Floats, Floats, Floats]:
        """By used bin of a side's probability: its mean, how often that side was right, and its steps."""
        count, chance, right = self._bins[:, self._bins[0] > 0]
        return chance / count, right / count, count

    def curves(self) -> dict[str, Curve]:
        """By predictor. Empty unless there were both crossings and lane keeping."""
        curves = {}
        for name, (whole, resampled) in self._metrics().items():
            best = metrics.front(whole.lead, whole.false_alarms)
            if len(best) and np.isfinite(whole.lead).all():
                lead = whole.lead[best]
                curves[name] = Curve(
                    lead, whole.false_alarms[best], *_interval(_resampled_at(lead, resampled))
                )
        return curves

    def summary(self) -> dict[str, Any]:
        """Ready for JSON. Each figure is {"value", "low", "high"}, with None for what is undefined."""
        results = self._metrics()
        total = sum(self._tallies[MODEL].values(), np.zeros((1, metrics.TALLY_COLUMNS)))[0]
        predictors: dict[str, Any] = {}
        for name, (whole, resampled) in results.items():
            figures = predictors[name] = {}
            if name != CROSSING_HERE:  # which has no default
                for field in ("lead", "false_alarms", "frequency", "delay", "miss"):
                    figures[field] = _figure(getattr(whole, field)[0], getattr(resampled, field)[:, 0])
            for key, lead in (("autoware_lead", results[AUTOWARE][0].lead[0]), ("1.2_s", REFERENCE_LEAD)):
                value = metrics.false_alarms_at(lead, whole.lead, whole.false_alarms)
                figures[f"false_alarms_at_{key}"] = _figure(value, _resampled_at(lead, resampled))
        return {
            "crossings": int(total[metrics.CROSSINGS]),
            "follow_minutes": float(total[metrics.FOLLOW_STEPS]) / (60 * RATE),
            "predictors": predictors,
        }

    def _metrics(self) -> dict[str, tuple[Metrics, Metrics]]:
        """Of all drives, and of bootstrap samples of their vehicles; the same samples for each predictor."""
        groups = sorted(self._tallies[MODEL])
        if not groups:
            return {}
        counts = np.random.default_rng(0).multinomial(len(groups), [1 / len(groups)] * len(groups), RESAMPLES)
        stacks = {name: np.array([tallies[g] for g in groups]) for name, tallies in self._tallies.items()}
        if len(groups) < FEWEST_GROUPS:
            counts[:] = 0  # which makes every resampled figure undefined
        return {
            name: (Metrics.of(stack.sum(axis=0)), Metrics.of(np.tensordot(counts, stack, 1)))
            for name, stack in stacks.items()
        }


def _resampled_at(lead: Floats | float, resampled: Metrics) -> Floats:
    pairs = zip(resampled.lead, resampled.false_alarms, strict=True)
    return np.array([metrics.false_alarms_at(lead, *pair) for pair in pairs])


def _interval(samples: Floats) -> Floats:
    """The middle 95% along the first axis. NaN sorts last, so a lead often out of reach has no top."""
    ends = np.sort(samples, axis=0)[[int(0.025 * len(samples)), int(0.975 * len(samples)) - 1]]
    # Resampling events that never happened shows no spread, which is not certainty.
    return np.where(ends[0] == ends[1], np.nan, ends)


def _figure(value: Floats | float, samples: Floats) -> dict[str, float | None]:
    numbers = dict(zip(("value", "low", "high"), (value, *_interval(samples)), strict=True))
    return {name: float(number) if np.isfinite(number) else None for name, number in numbers.items()}
