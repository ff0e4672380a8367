"""From probabilities to a steady decision."""

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT, UNKNOWN
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.motion import HAS_LEFT, HAS_RIGHT


def on_existing_lanes(probabilities: Floats, motion: Floats) -> Floats:
    """Probabilities (n, 3) in which a side with no lane has given its share to `follow`."""
    result = probabilities.copy()
    result[:, LEFT] *= motion[:, HAS_LEFT]
    result[:, RIGHT] *= motion[:, HAS_RIGHT]
    result[:, FOLLOW] += (probabilities - result).sum(axis=1)
    return result


def resume(
    probabilities: Floats, previous: Floats, waited: Floats, settings: ModelSettings, trigger: Floats | float
) -> tuple[Ints, Floats]:
    """The likelier side from when it reaches `trigger`, until its release or the end of its hold.

    `probabilities` is (..., steps, 3). `previous` and `waited`, (..., 1), are the decision before them and
    the steps since its last trigger. Both come back for each step.
    """
    left, right = probabilities[..., LEFT], probabilities[..., RIGHT]
    side, chance = np.where(left > right, LEFT, RIGHT), np.maximum(left, right)
    step = np.arange(1, side.shape[-1] + 1)
    turned = side != np.concatenate([previous, side[..., :-1]], axis=-1)
    released = ~(chance >= trigger * (settings.release / settings.trigger))
    triggered = np.maximum.accumulate(np.where(chance >= trigger, step, -waited), axis=-1)
    # A trigger counts if it came since the side became the likelier one, after its release, and lately.
    earliest = np.where(released, step + 1, np.where(turned, step, step - settings.hold))
    holds = triggered >= np.maximum.accumulate(earliest, axis=-1)
    return np.where(np.isnan(chance), UNKNOWN, np.where(holds, side, FOLLOW)), step - triggered


def decide(probabilities: Floats, settings: ModelSettings, trigger: Floats | float) -> Ints:
    """A whole drive. Triggers of shape (k, 1) decide it k times, each with the release in proportion."""
    return resume(probabilities, np.full(1, float(FOLLOW)), np.zeros(1), settings, trigger)[0]
