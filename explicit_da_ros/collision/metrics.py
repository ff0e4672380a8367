"""Judging a collision score on clips. Intervals come from resampling whole source videos."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaincinv

from explicit_da_ros.arrays import Bools, Floats
from explicit_da_ros.collision.decision import Debouncer
from explicit_da_ros.collision.settings import Decision
from explicit_da_ros.recordings.clips import Clip

LEADS = (0.5, 1.0, 1.5)  # s before the impact
RUN_SECONDS = 3.0  # a false warning counts again for each such span that it has begun
OWN_START_GAP = 1.0  # s that a clip's first verdict must lie before the one that it is compared with
RESAMPLES = 300
FEWEST_GROUPS = 5  # with a crash; resampling fewer would claim a certainty that is not there
STATED_RATE = 60.0  # false warnings an hour, at which predictors' leads are compared
SLACK = 1e-3  # s


@dataclass(frozen=True)
class Trace:
    """A clip's score at each step that has a verdict, up to its impact."""

    clip: Clip
    time: Floats
    score: Floats
    step: float = 0.1  # s

    def before_impact(self, lead: float) -> int | None:
        """The last step that is at least `lead` seconds before the impact, if one is near that time."""
        if self.clip.impact_time is None:
            return None
        moment = self.clip.impact_time - lead
        index = int(np.searchsorted(self.time, moment + SLACK)) - 1
        return index if index >= 0 and moment - self.time[index] < 0.5 else None

    def warnings(self, decision: Decision) -> Bools:
        if not (self.score >= decision.threshold).any():
            return np.zeros(len(self.score), bool)
        debouncer = Debouncer(decision)
        return np.array([debouncer.update(score).warning for score in self.score.tolist()])


def auc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive scores above a negative; ties count half."""
    if not len(positive) or not len(negative):
        return np.nan
    ordered = np.sort(negative)
    below = np.searchsorted(ordered, positive, "left") + np.searchsorted(ordered, positive, "right")
    return float(below.mean() / (2 * len(negative)))


def average_precision(positive: Floats, negative: Floats) -> float:
    if not len(positive) or not len(negative):
        return np.nan
    hits, false = (
        len(scores) - np.searchsorted(np.sort(scores), positive) for scores in (positive, negative)
    )
    return float(np.mean(hits / (hits + false)))


def count_warnings(warning: Bools, step: float) -> int:
    edges = np.flatnonzero(np.diff(np.r_[False, warning, False]))
    return int(np.ceil((edges[1::2] - edges[::2]) * step / RUN_SECONDS - SLACK).sum())


def lead_time(trace: Trace, warning: Bools) -> float:
    """Seconds from the last warning's start to the impact; 0 unless it lasts to the final half second."""
    last = trace.before_impact(LEADS[0])
    on = np.flatnonzero(warning)
    if trace.clip.impact_time is None or not len(on) or on[-1] < (len(warning) - 1 if last is None else last):
        return 0.0
    start = np.flatnonzero(np.diff(np.r_[False, warning].astype(int)) > 0)[-1]
    return float(trace.clip.impact_time - trace.time[start])


def hours_judged(traces: Iterable[Trace]) -> float:
    return sum(len(trace.score) * trace.step for trace in traces) / 3600


def false_warnings_per_hour(safe: Sequence[Trace], decision: Decision) -> float:
    hours = hours_judged(safe)
    count = sum(count_warnings(trace.warnings(decision), trace.step) for trace in safe)
    return count / hours if hours else np.nan


def with_threshold(decision: Decision, threshold: float) -> Decision:
    return decision.model_copy(update={"threshold": float(threshold)})


def choose_threshold(safe: Sequence[Trace], decision: Decision, per_hour: float) -> Decision:
    """The lowest threshold, from one half up, above which safe driving never warns more than `per_hour`."""
    thresholds = 1 / (1 + np.exp(-np.arange(12, -0.01, -0.05)))
    chosen = with_threshold(decision, thresholds[0])
    for threshold in thresholds:
        if false_warnings_per_hour(safe, with_threshold(decision, threshold)) > per_hour:
            break
        chosen = with_threshold(decision, threshold)
    return chosen


def operating_points(traces: Sequence[Trace], decision: Decision) -> dict[str, list[float]]:
    """False warnings against crashes warned of and their lead, as the threshold falls."""
    scores = np.concatenate([trace.score for trace in traces])
    shares = 1 - np.geomspace(1e-4, 0.5, 50)
    points: dict[str, list[float]] = defaultdict(list)
    for threshold in np.unique(np.quantile(scores[scores > 0], shares))[::-1] if (scores > 0).any() else ():
        rule = with_threshold(decision, threshold)
        figures = _warning_figures([_outcome(trace, rule) for trace in traces])
        for name, value in {"threshold": float(threshold), **figures}.items():
            points[name].append(value)
    return dict(points)


def lead_time_at(points: dict[str, list[float]], per_hour: float) -> float:
    """The longest mean lead among the `operating_points` with at most that many false warnings."""
    rate, lead = (np.array(points.get(name, [])) for name in ("false_warnings_per_hour", "lead_time"))
    return float(lead[rate <= per_hour].max(initial=0)) if np.isfinite(rate + lead).any() else np.nan


def calibration(traces: Sequence[Trace], horizon: float, bins: int = 10) -> dict[str, Any]:
    """By band of probability: its windows, their mean probability, and the share that a contact followed."""
    score = np.concatenate([trace.score for trace in traces])
    impacts = (np.inf if trace.clip.impact_time is None else trace.clip.impact_time for trace in traces)
    label = np.concatenate(
        [impact - trace.time <= horizon for impact, trace in zip(impacts, traces, strict=True)]
    )
    band = np.minimum(score * bins, bins - 1).astype(int)
    count, predicted, observed = (np.bincount(band, weights, bins) for weights in (None, score, label))
    used = count > 0
    return {
        "windows": count[used].tolist(),
        "predicted": (predicted[used] / count[used]).tolist(),
        "observed": (observed[used] / count[used]).tolist(),
        "expected_error": float(np.abs(predicted - observed).sum() / max(len(score), 1)),
    }


@dataclass(frozen=True)
class _Outcome:
    trace: Trace
    false_warnings: int
    lead: float
    at: dict[float, tuple[float, bool, float]]  # by lead: the score, the warning and the clip's first score


def _outcome(trace: Trace, decision: Decision) -> _Outcome:
    warning, at = trace.warnings(decision), {}
    for lead in LEADS:
        if (index := trace.before_impact(lead)) is not None:
            apart = trace.time[index] - trace.time[0] >= OWN_START_GAP - SLACK
            at[lead] = (trace.score[index], warning[index], trace.score[0] if apart else np.nan)
    false = count_warnings(warning, trace.step) if trace.clip.impact_time is None else 0
    return _Outcome(trace, false, lead_time(trace, warning), at)


def _mean(values: Any) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def _warning_figures(outcomes: Sequence[_Outcome]) -> dict[str, float]:
    safe = [outcome for outcome in outcomes if outcome.trace.clip.impact_time is None]
    hours = hours_judged(outcome.trace for outcome in safe)
    figures = {
        f"warned_{lead}": _mean([outcome.at[lead][1] for outcome in outcomes if lead in outcome.at])
        for lead in LEADS
    }
    return figures | {
        "lead_time": _mean([outcome.lead for outcome in outcomes if outcome.at]),
        "false_warnings_per_hour": sum(outcome.false_warnings for outcome in safe) / hours
        if hours
        else np.nan,
    }


def _figures(outcomes: Sequence[_Outcome], boundary: float) -> dict[str, float]:
    safe = [outcome.trace.score for outcome in outcomes if outcome.trace.clip.impact_time is None]
    negative = np.sort(np.concatenate([[], *safe]))
    figures: dict[str, float] = {}
    for lead in LEADS:
        positive, _, start = np.reshape(
            [outcome.at[lead] for outcome in outcomes if lead in outcome.at], (-1, 3)
        ).T
        paired = ~np.isnan(start)
        figures |= {
            f"accuracy_{lead}": (_mean(positive >= boundary) + _mean(negative < boundary)) / 2,
            f"auc_{lead}": auc(positive, negative),
            f"auc_own_start_{lead}": auc(positive[paired], start[paired]),
            f"average_precision_{lead}": average_precision(positive, negative),
        }
    return figures | _warning_figures(outcomes)


def figures(traces: Sequence[Trace], decision: Decision, boundary: float = 0.5) -> dict[str, float]:
    """Every metric by name; NaN where the clips cannot give it. Accuracy parts the classes at `boundary`."""
    return _figures([_outcome(trace, decision) for trace in traces], boundary)


def intervals(traces: Sequence[Trace], decision: Decision, boundary: float = 0.5) -> dict[str, list[float]]:
    """The 95% interval of each of `figures`; NaN where there is too little to tell."""
    by_group = defaultdict(list)
    for trace in traces:
        by_group[trace.clip.group].append(_outcome(trace, decision))
    groups, rng = list(by_group.values()), np.random.default_rng(0)
    draws = (rng.integers(len(groups), size=len(groups)) for _ in range(RESAMPLES))
    samples = [_figures([outcome for index in draw for outcome in groups[index]], boundary) for draw in draws]
    exact = _exact_intervals([outcome for group in groups for outcome in group])
    enough = sum(any(outcome.at for outcome in group) for group in groups) >= FEWEST_GROUPS
    result = {}
    for name in samples[0]:
        values = [sample[name] for sample in samples if not np.isnan(sample[name])]
        low, high = np.percentile(values or [np.nan], [2.5, 97.5]).tolist()
        if name in exact:
            low, high = min(exact[name][0], low), max(exact[name][1], high)
        elif not enough or low == high:
            low = high = np.nan
        result[name] = [low, high]
    return result


def _exact_intervals(outcomes: Sequence[_Outcome]) -> dict[str, tuple[float, float]]:
    """Clopper-Pearson for shares and Poisson for the rate. Resampling a count of none shows no spread."""
    exact = {}
    for lead in LEADS:
        if warned := [outcome.at[lead][1] for outcome in outcomes if lead in outcome.at]:
            hits, misses = sum(warned), len(warned) - sum(warned)
            low = betaincinv(hits, misses + 1, 0.025) if hits else 0
            exact[f"warned_{lead}"] = float(low), float(betaincinv(hits + 1, misses, 0.975) if misses else 1)
    safe = [outcome for outcome in outcomes if outcome.trace.clip.impact_time is None]
    if hours := hours_judged(outcome.trace for outcome in safe):
        count = sum(outcome.false_warnings for outcome in safe)
        low, high = gammaincinv(count, 0.025) if count else 0, gammaincinv(count + 1, 0.975)
        exact["false_warnings_per_hour"] = float(low / hours), float(high / hours)
    return exact
