"""Predictors run over labelled clips, as a node would run them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from explicit_da_ros.collision import metrics
from explicit_da_ros.collision.flow_baseline import FlowBaseline
from explicit_da_ros.collision.metrics import Trace
from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.collision.settings import CollisionSettings
from explicit_da_ros.collision.store import frames_before_impact
from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.clips import Clip

Predictor = CollisionPredictor | FlowBaseline


def trace_clips(clips: Sequence[Clip], predictors: Mapping[str, Predictor]) -> dict[str, list[Trace]]:
    """Each predictor's trace of each clip. A clip is decoded once for all of them."""
    traces: dict[str, list[Trace]] = {name: [] for name in predictors}
    for clip in progress(clips, "Predicting"):
        points: dict[str, list[tuple[float, float]]] = {name: [] for name in predictors}
        for predictor in predictors.values():
            predictor.reset()
        for frame in frames_before_impact(clip):
            for name, predictor in predictors.items():
                if (verdict := predictor.update(frame)) is not None:
                    points[name] += [(frame.time, verdict.probability)] * verdict.steps
        for name, predictor in predictors.items():
            time, score = np.reshape(points[name], (-1, 2)).T
            traces[name].append(Trace(clip, time, score, 1 / predictor.settings.input.rate))
    return traces


def _judged(trace: Trace) -> bool:
    if trace.clip.impact_time is None:
        return len(trace.score) > 0
    return trace.before_impact(metrics.LEADS[0]) is not None


def summarise(
    traces: Sequence[Trace], settings: CollisionSettings, calibrated: bool = True
) -> dict[str, Any]:
    """All that `evaluate` reports of a predictor. An uncalibrated score parts classes at its threshold."""
    if not any(len(trace.score) for trace in traces):
        raise InputError(f"no clip got a verdict: that needs {settings.input.needs}, before any impact")
    decision = settings.decision
    boundary = 0.5 if calibrated else decision.threshold
    domains = sorted({trace.clip.domain for trace in traces})
    points = metrics.operating_points(traces, decision)
    return {
        "threshold": decision.threshold,
        "crashes": sum(trace.before_impact(metrics.LEADS[0]) is not None for trace in traces),
        "safe_minutes": 60 * metrics.hours_judged(t for t in traces if t.clip.impact_time is None),
        "clips_without_a_verdict": [str(trace.clip.path) for trace in traces if not _judged(trace)],
        "figures": metrics.figures(traces, decision, boundary),
        "intervals": metrics.intervals(traces, decision, boundary),
        "by_domain": {
            domain: metrics.figures([t for t in traces if t.clip.domain == domain], decision, boundary)
            for domain in domains
        },
        "operating_points": points,
        "lead_time_at_stated_rate": metrics.lead_time_at(points, metrics.STATED_RATE),
        "calibration": metrics.calibration(traces, settings.horizon) if calibrated else None,
    }
