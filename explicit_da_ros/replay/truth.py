"""What each moment of a drive was, going by its contacts and by its brake."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from explicit_da_ros.arrays import Bools, Floats, Ints

APPROACH = 5.0  # s before a contact that count as its clip
# s after a contact's event that are not scored. The sensor reports every tick, or several times a tick,
# so the events within that time are the same contact.
AFTERMATH = 3.0
BRAKE_GAP = 0.5  # s between braking states of one intervention
# s that a warning looks ahead. It may have been right if the brake acted, or the recording ended, by then.
FORESIGHT = 2.5


class Zone(IntEnum):
    """A warning takes the highest zone that it touches."""

    UNKNOWN = 0
    SAFE = 1
    BRAKED = 2
    AFTERMATH = 3
    APPROACH = 4


OUTCOMES = {
    Zone.APPROACH: "before_contact",
    Zone.AFTERMATH: "after_contact",
    Zone.BRAKED: "braked",
    Zone.SAFE: "false",
    Zone.UNKNOWN: "unknown",
}


def spans(times: Sequence[float], gap: float) -> list[tuple[float, float]]:
    """The first and last of each group of times that lie no further than `gap` apart."""
    ordered = np.sort(times)
    groups = np.split(ordered, np.flatnonzero(np.diff(ordered) > gap) + 1)
    return [(float(group[0]), float(group[-1])) for group in groups if len(group)]


def runs(mask: Bools) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False])).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def zones(
    time: Floats, contacts: Sequence[tuple[float, float]] | None, braking: Sequence[tuple[float, float]]
) -> Ints:
    """The zone of each step of an unbroken stretch. `contacts` is None where no sensor was recorded."""
    zone = np.full(len(time), Zone.UNKNOWN)
    if contacts is not None:
        zone[time <= time[-1] - FORESIGHT] = Zone.SAFE
    periods = [
        *((start - FORESIGHT, stop + BRAKE_GAP, Zone.BRAKED) for start, stop in braking),
        *((start - APPROACH, start, Zone.APPROACH) for start, _ in contacts or ()),
        *((start, stop + AFTERMATH, Zone.AFTERMATH) for start, stop in contacts or ()),
    ]
    for start, stop, kind in periods:
        zone[np.searchsorted(time, start - 1e-6) : np.searchsorted(time, stop - 1e-6)] = kind
    return zone
