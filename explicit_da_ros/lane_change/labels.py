"""Lane changes found in hindsight, and the label of each step."""

from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.motion import ENTERED

LEFT, FOLLOW, RIGHT = 0, 1, 2
UNKNOWN = -1  # as a decision, no verdict; as a label, a step that is not scored
CLASSES = ("left", "follow", "right")

# In steps.
HORIZON = 3 * RATE  # labelled before a crossing
MARGIN = 2 * RATE  # ignored before those steps, and after the crossing
STAY = 2 * RATE  # out of the old lane, for a crossing to count
HEAD, TAIL = 1 * RATE, 5 * RATE  # ignored at a drive's ends


@dataclass(frozen=True)
class Labels:
    steps: Ints  # (steps,) LEFT, FOLLOW, RIGHT or UNKNOWN
    crossings: list[tuple[int, int]]  # of each scored crossing, the first step in the new lane and the side


def find_crossings(motion: Floats) -> list[tuple[int, int]]:
    """The step and side of each entry into another lane after which the vehicle stays out of its old one.

    Coming back from a brief visit to the next lane is no crossing either.
    """
    lane = np.cumsum(motion[:, ENTERED])
    crossings, settled = [], lane[0]
    for step in np.flatnonzero(motion[:, ENTERED]).tolist():
        ahead = lane[step : step + STAY]
        if len(ahead) == STAY and (ahead != settled).all() and (ahead != lane[step - 1]).all():
            crossings.append((step, LEFT if motion[step, ENTERED] > 0 else RIGHT))
            settled = lane[step]
    return crossings


def label(motion: Floats) -> Labels:
    crossings = find_crossings(motion)
    steps = np.full(len(motion), FOLLOW)
    steps[:HEAD] = steps[-TAIL:] = UNKNOWN
    for step, _ in crossings:
        steps[max(step - HORIZON - MARGIN, 0) : step + MARGIN] = UNKNOWN
    scored = [(step, side) for step, side in crossings if step >= HEAD + HORIZON]
    for step, side in reversed(scored):  # of two close crossings, the nearer one names a step
        steps[step - HORIZON : step] = side
    return Labels(steps, scored)
