"""Keeping vehicles out of training, and judging an adaptation on them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.labels import UNKNOWN, label
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.scoreboard import MODEL, RESAMPLES, Scoreboard

FEWEST_CHANGERS = 4  # vehicles that change lanes; with fewer, nothing can be both learned and checked
THIN = 40  # crossings in all


def split(drives: Sequence[Drive], folds: int, seed: int) -> list[tuple[list[Drive], list[Drive]]]:
    """For each fold, the drives to train on and those held out. Lane changers are dealt out evenly."""
    changers = {drive.id for drive in drives if label(drive.motion).crossings}
    if len(changers) < max(FEWEST_CHANGERS, folds):
        raise InputError(
            f"the data is too thin: {len(changers)} vehicles change lanes, with 4 s of track before and 2 s "
            f"after, and at least {max(FEWEST_CHANGERS, folds)} are needed"
        )
    ids = sorted({drive.id for drive in drives})
    shuffled = [ids[index] for index in np.random.default_rng(seed).permutation(len(ids))]
    fold_of = {
        name: index % folds for index, name in enumerate(sorted(shuffled, key=lambda n: n not in changers))
    }
    return [
        ([d for d in drives if fold_of[d.id] != fold], [d for d in drives if fold_of[d.id] == fold])
        for fold in range(folds)
    ]


def _log_losses(drives: Sequence[Drive]) -> Floats:
    """(vehicles, 2): the summed log loss of each, and its scored steps."""
    totals: dict[str, Floats] = defaultdict(lambda: np.zeros(2))
    for drive in drives:
        labels = label(drive.motion).steps
        scored = np.flatnonzero((labels != UNKNOWN) & (drive.decisions != UNKNOWN))
        totals[drive.id] += (-np.log(drive.probabilities[scored, labels[scored]] + 1e-9).sum(), len(scored))
    return np.array(list(totals.values()))


def compare(
    before: Sequence[Drive], after: Sequence[Drive], settings: ModelSettings, calibrated: bool
) -> dict[str, Any]:
    """Both models' figures on the same drives, and a verdict: `better`, `unclear` or `no better`.

    False alarms at equal lead must not rise. They are usually too few to prove a gain, so where both models
    are `calibrated`, the log loss of every step does that, resampled by vehicle.
    """
    result: dict[str, Any] = {}
    old, new = _log_losses(before), _log_losses(after)
    for name, drives, losses in (("before", before, old), ("after", after, new)):
        board = Scoreboard(settings)
        for drive in drives:
            board.add(drive)
        summary = board.summary()
        result |= {"vehicles": len(losses), "crossings": summary["crossings"]}
        loss = {"value": float(losses[:, 0].sum() / losses[:, 1].sum()), "low": None, "high": None}
        result[name] = summary["predictors"][MODEL] | ({"log_loss": loss} if calibrated else {})
    return {
        **result,
        "verdict": verdict(result["before"], result["after"], old[:, 0] - new[:, 0] if calibrated else None),
    }


def verdict(before: dict[str, Any], after: dict[str, Any], loss_gains: Floats | None) -> str:
    """From two models' figures, and by how much the second lowered each vehicle's log loss."""
    keys = ("false_alarms_at_autoware_lead", "false_alarms_at_1.2_s")
    # A lead that is out of reach counts as endless false alarms.
    old, new = (
        np.array([np.inf if f[key]["value"] is None else f[key]["value"] for key in keys])
        for f in (before, after)
    )
    if loss_gains is None:
        gained = (new < old).any()
        certain = (new < [before[key]["low"] or 0 for key in keys]).any()
    else:
        resampled = np.random.default_rng(0).choice(loss_gains, (RESAMPLES, len(loss_gains))).sum(axis=1)
        gained, certain = loss_gains.sum() > 0, np.percentile(resampled, 5) > 0
    if not gained or ((new > old).any() and not (new < old).any()):
        return "no better"
    return "better" if certain and (new <= old).all() else "unclear"
