"""What the network reads: signals of a vehicle's motion, each through a causal low-pass filter."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change import motion as columns
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.settings import Settings

Signal = Literal["place", "width", "lateral_velocity", "jitter", "speed", "has_left", "has_right", "entered"]
SIGNALS = get_args(Signal)  # in the order of the motion columns that they come from
# Nothing in training lies beyond these, so the network must not see it either.
LOWEST = np.array([-0.3, 2.5, -4.0, 0.0, 0.0, 0.0, 0.0, -1.0])
HIGHEST = np.array([1.3, 4.5, 4.0, 2.0, 40.0, 1.0, 1.0, 1.0])


class Feature(Settings):
    name: str
    # `place` is 0 at the left boundary and 1 at the right. `lateral_velocity` is in m/s, left positive.
    # `jitter` is the square root of its change in one step. `entered` pulses at a crossing.
    signal: Signal
    smoothing: float = Field(default=0.0, ge=0)  # s, the filter's time constant
    # The networks read (value - centre) / scale. The centre is also the value of perfect lane keeping.
    centre: float = 0.0
    scale: float = Field(default=1.0, gt=0)


PLACE = Feature(name="m", signal="place", centre=0.5, scale=0.2)
VELOCITY = Feature(name="v", signal="lateral_velocity", smoothing=0.3, scale=0.5)
PAPER_FEATURES = (PLACE, VELOCITY)
FULL_FEATURES = (
    *PAPER_FEATURES,
    Feature(name="v_slow", signal="lateral_velocity", smoothing=1.5, scale=0.25),
    Feature(name="v_raw", signal="lateral_velocity", scale=0.7),
    Feature(name="v_trend", signal="lateral_velocity", smoothing=5.0, scale=0.12),
    Feature(name="m_usual", signal="place", smoothing=10.0, centre=0.5, scale=0.2),
    Feature(name="entered", signal="entered", smoothing=5.0, scale=0.02),
    Feature(name="jitter", signal="jitter", smoothing=5.0, centre=0.2, scale=0.15),
    Feature(name="speed", signal="speed", smoothing=0.5, centre=15.0, scale=10.0),
    Feature(name="width", signal="width", centre=3.5, scale=1.0),
    Feature(name="has_left", signal="has_left", centre=1.0),
    Feature(name="has_right", signal="has_right", centre=1.0),
)


class FeatureFilter:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._signals = np.array([SIGNALS.index(feature.signal) for feature in features])
        self._gains = np.array([-np.expm1(-1 / (RATE * f.smoothing)) if f.smoothing else 1 for f in features])

    def step(self, previous: Floats, motion: Floats, age: Ints) -> Floats:
        """The features (n, features) after one step, from those before it."""
        signals = motion.copy()
        signals[:, columns.OFFSET] = 0.5 - motion[:, columns.OFFSET] / motion[:, columns.WIDTH]
        signals[:, columns.JITTER] = np.sqrt(motion[:, columns.JITTER])
        signals = np.minimum(np.maximum(signals, LOWEST), HIGHEST)[:, self._signals]
        # A filter starts as the mean so far. The first step has no velocity, so the second replaces it.
        gains = np.maximum(self._gains, 1 / np.maximum(age, 1)[:, None])
        return (gains * signals + (1 - gains) * previous).astype(np.float32)

    def whole(self, motions: Sequence[Floats]) -> Floats:
        """The features of whole drives, one drive after the other: (all their steps, features)."""
        lengths = np.array([len(motion) for motion in motions])
        starts, stacked = np.cumsum(lengths) - lengths, np.concatenate(motions)
        features = np.zeros((len(stacked), len(self._signals)), np.float32)
        for age in range(lengths.max()):
            rows = starts[lengths > age] + age
            features[rows] = self.step(features[rows - 1], stacked[rows], np.full(len(rows), age))
        return features
