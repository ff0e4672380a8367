"""A replay's figures, ready for JSON. Each is {"value", "low", "high"}, with None for what is undefined."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from explicit_da_ros.collision.evaluation import summarise
from explicit_da_ros.collision.metrics import LEADS
from explicit_da_ros.lane_change.scoreboard import MODEL, Scoreboard
from explicit_da_ros.replay.collisions import CameraRun, CollisionScore, Tally
from explicit_da_ros.replay.requirements import FIGURES
from explicit_da_ros.replay.truth import OUTCOMES

FORMAT_VERSION = 1


def lane_change_summary(boards: Mapping[str, Scoreboard]) -> dict[str, Any]:
    """`boards` is by model. They saw the same drives, so any of them gives the truth and the rules."""
    summaries = {name: board.summary() for name, board in boards.items()}
    first = next(iter(summaries.values()))
    return {
        "crossings": first["crossings"],
        "follow_minutes": first["follow_minutes"],
        "models": {name: summary["predictors"].get(MODEL, {}) for name, summary in summaries.items()},
        "baselines": {name: figures for name, figures in first["predictors"].items() if name != MODEL},
    }


def collision_summary(
    scores: Sequence[CollisionScore], tallies: Sequence[Tally], runs: Sequence[CameraRun]
) -> dict[str, Any]:
    known = [run for run in runs if run.knows_contacts]
    summary: dict[str, Any] = {
        "truth": "known" if len(known) == len(runs) else "partly known" if known else "unknown",
        "contacts": sum(run.contacts for run in known) if known else None,
        "models": {},
        "baselines": {},
    }
    for score, tally in zip(scores, tallies, strict=True):
        values = dict.fromkeys(FIGURES["collision"], math.nan)
        ranges: dict[str, list[float]] = {}
        if tally.traces:
            details = tally.details = summarise(tally.traces, score.predictor.settings, not score.is_baseline)
            values, ranges = dict(details["figures"]), dict(details["intervals"])
        for name, share in _judged_shares(tally, summary["contacts"] or 0).items():
            values[name] = values[name] * share if share else 0.0
            ranges[name] = [end * share for end in ranges.get(name, [math.nan] * 2)]
        judged = {outcome: tally.warnings[outcome] if known else None for outcome in OUTCOMES.values()}
        summary["baselines" if score.is_baseline else "models"][score.name] = {
            "warnings": judged | {outcome: tally.warnings[outcome] for outcome in ("braked", "unknown")},
            "warned_contacts": tally.warned_contacts if known else None,
            "safe_minutes": tally.details["safe_minutes"] if tally.details else 0.0,
            **{name: _figure(value, *ranges.get(name, [math.nan] * 2)) for name, value in values.items()},
        }
    return summary


def _judged_shares(tally: Tally, contacts: int) -> dict[str, float]:
    """By figure, the share of contacts that had a verdict in time for it. The others count as unwarned."""
    if not contacts:
        return {}
    reached = [[trace.before_impact(lead) is not None for lead in LEADS] for trace in tally.traces]
    shares = {f"warned_{lead}": sum(row[k] for row in reached) / contacts for k, lead in enumerate(LEADS)}
    return shares | {"lead_time": sum(map(any, reached)) / contacts}


def _figure(value: float, low: float, high: float) -> dict[str, float | None]:
    if low == high:  # resampling says nothing about a count of none, or of all
        low = high = math.nan
    numbers = {"value": value, "low": low, "high": high}
    return {name: number if math.isfinite(number) else None for name, number in numbers.items()}
