"""From probabilities to a steady decision."""

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT, UNKNOWN


def decide(
    probabilities: Floats, previous: Ints | Floats, trigger: Floats | float, release: Floats | float
) -> Ints:
    """The likelier side from when it reaches `trigger` until it falls below `release`.

    `probabilities` is (..., steps, 3), and `previous` (..., 1) the decision before them. Thresholds of
    shape (k, 1) decide k times at once.
    """
    left, right = probabilities[..., LEFT], probabilities[..., RIGHT]
    side, chance = np.where(left > right, LEFT, RIGHT), np.maximum(left, right)
    step = np.arange(1, side.shape[-1] + 1)
    turned = side != np.concatenate([previous, side[..., :-1]], axis=-1)
    # A side holds if it was triggered since it last became the likelier one, and not released after that.
    triggered = np.maximum.accumulate(np.where(chance >= trigger, step, 0), axis=-1)
    earliest = np.maximum.accumulate(np.where(chance >= release, turned * step, step + 1), axis=-1)
    return np.where(np.isnan(chance), UNKNOWN, np.where(triggered >= earliest, side, FOLLOW))
