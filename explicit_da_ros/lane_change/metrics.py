"""Decisions against labels: lead and false alarms, and the paper's Frequency, Delay, Miss and Score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import FOLLOW, HORIZON, LEFT, RIGHT, Labels

ALARM_LENGTH = 3 * RATE  # steps; a false run counts once for each of these that it has begun

# The columns of a tally. Tallies of drives add up.
CROSSINGS, FOLLOW_STEPS, FOLLOW_PERIODS, CHANGE_STEPS, LEAD_SUM, ALARMS, RUNS, DELAY_SUM, MISSES = range(9)
TALLY_COLUMNS = 9


def false_runs(decisions: Ints, labels: Labels) -> tuple[Ints, Ints, Ints]:
    """Of each run of one side during `follow` in decisions (k, steps): its row, first step and length."""
    steps = decisions.shape[1]
    padded = np.full((len(decisions), steps + 1), FOLLOW, np.int8)
    np.copyto(padded[:, 1:], decisions, casting="unsafe", where=labels.steps == FOLLOW)
    flat = padded.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    lengths = np.diff(starts, append=len(flat))
    false = (flat[starts] == LEFT) | (flat[starts] == RIGHT)
    rows, first = np.divmod(starts[false], steps + 1)
    return rows, first - 1, lengths[false]


def leads(decisions: Ints, labels: Labels) -> Floats:
    """(k, crossings) s: how long the right side had been predicted, unbroken, when each crossing came."""
    result = np.zeros((len(decisions), len(labels.crossings)))
    for index, (step, side) in enumerate(labels.crossings):
        wrong = decisions[:, step - 1 :: -1] != side
        result[:, index] = np.where(wrong.any(axis=1), wrong.argmax(axis=1), step) / RATE
    return result


def tally(decisions: Ints, labels: Labels) -> Floats:
    """The counts (k, TALLY_COLUMNS) of one drive, for decisions (k, steps)."""
    counts = np.zeros((len(decisions), TALLY_COLUMNS))
    follow = labels.steps == FOLLOW
    counts[:, CROSSINGS], counts[:, FOLLOW_STEPS] = len(labels.crossings), follow.sum()
    counts[:, FOLLOW_PERIODS] = (follow[1:] & ~follow[:-1]).sum()  # the first step is never scored
    counts[:, CHANGE_STEPS] = ((labels.steps == LEFT) | (labels.steps == RIGHT)).sum()
    counts[:, LEAD_SUM] = leads(decisions, labels).sum(axis=1)
    rows, _, lengths = false_runs(decisions, labels)
    counts[:, ALARMS] = np.bincount(rows, np.ceil(lengths / ALARM_LENGTH), len(decisions))
    counts[:, RUNS] = np.bincount(rows, minlength=len(decisions))
    for step, side in labels.crossings:
        right = decisions[:, step - HORIZON : step] == side
        counts[:, DELAY_SUM] += right.argmax(axis=1) / RATE  # 0 for a miss, which has no delay
        counts[:, MISSES] += ~right.any(axis=1)
    return counts


@dataclass(frozen=True)
class Metrics:
    """Each has the shape of the tallies less their last axis. It is NaN where nothing was there to count."""

    lead: Floats  # s, mean over crossings
    false_alarms: Floats  # per minute of `follow`
    frequency: Floats  # false runs per `follow` period
    delay: Floats  # s, mean over the crossings that were predicted
    miss: Floats  # share of crossings
    change_share: Floats  # of the scored steps

    @classmethod
    def of(cls, tallies: Floats) -> "Metrics":
        count = np.moveaxis(tallies, -1, 0)
        with np.errstate(invalid="ignore"):
            return cls(
                lead=count[LEAD_SUM] / count[CROSSINGS],
                false_alarms=count[ALARMS] / count[FOLLOW_STEPS] * 60 * RATE,
                frequency=count[RUNS] / count[FOLLOW_PERIODS],
                delay=count[DELAY_SUM] / (count[CROSSINGS] - count[MISSES]),
                miss=count[MISSES] / count[CROSSINGS],
                change_share=count[CHANGE_STEPS] / (count[CHANGE_STEPS] + count[FOLLOW_STEPS]),
            )


def score(values: Sequence[float], unadapted: Sequence[float], change_share: float) -> float | None:
    """The paper's Score of Frequency, Delay and, if given, Miss. None where a reference of 0 undefines it."""
    if not all(reference > 0 for reference in unadapted):
        return None
    frequency, *others = (1 - value / reference for value, reference in zip(values, unadapted, strict=True))
    return (1 - change_share) * frequency + change_share * sum(others)


def front(lead: Floats, false_alarms: Floats) -> Ints:
    """The settings that no other one beats in both, by rising lead."""
    order = np.lexsort((false_alarms, -lead))
    fewest_before = np.minimum.accumulate(np.concatenate([[np.inf], false_alarms[order[:-1]]]))
    return order[false_alarms[order] < fewest_before][::-1]


def false_alarms_at(wanted: Floats | float, lead: Floats, false_alarms: Floats) -> Floats:
    """False alarms at wanted leads, between the best settings on either side. NaN past the longest lead."""
    best = front(lead, false_alarms)
    if not len(best):
        return np.full(np.shape(wanted), np.nan)
    return np.asarray(np.interp(wanted, lead[best], false_alarms[best], right=np.nan))
