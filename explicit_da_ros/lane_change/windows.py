"""Labelled drives as batches of windows, each with its correspondences in the source domain."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from explicit_da_ros.adaptation.steps import PARTNERS, Batch, Prior
from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.features import FeatureFilter
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import FOLLOW, HORIZON, LEFT, MARGIN, RIGHT, UNKNOWN, label
from explicit_da_ros.lane_change.model_settings import ModelSettings

LENGTH = 10 * RATE  # steps in a window
BATCH = 32  # windows
SETTLE = 1 * RATE  # steps at its start that only fill the networks' state


class Frames:
    """The steps of many drives, one drive after the other."""

    def __init__(self, motions: Sequence[Floats], settings: ModelSettings) -> None:
        labelled = [label(motion) for motion in motions]
        lengths = np.array([len(motion) for motion in motions], int)
        if not any(labels.crossings for labels in labelled):
            raise InputError(
                "found no lane change to learn from: one needs 4 s of track before it and 2 s after"
            )
        self.moved = settings.moved
        self.features = FeatureFilter(settings.features).whole(motions)
        self.labels = np.concatenate([labels.steps for labels in labelled])
        starts = np.cumsum(lengths) - lengths
        self.first, self.end = (
            np.repeat(starts, lengths),
            np.repeat(starts + lengths, lengths),
        )  # of each drive
        self.crossings = np.array(
            [
                (start + at, side)
                for start, one in zip(starts, labelled, strict=True)
                for at, side in one.crossings
            ]
        )
        self.ahead = np.zeros(len(self.labels), int)  # steps to the crossing, on left and right frames
        self.just_crossed = np.zeros(len(self.labels), bool)
        for step, _ in self.crossings[::-1]:
            self.ahead[step - HORIZON : step] = np.arange(HORIZON, 0, -1)
            self.just_crossed[step : step + MARGIN] = True
        self.just_crossed &= self.labels == UNKNOWN
        self._following = np.flatnonzero(self.labels == FOLLOW)

    def paper_weights(self) -> Floats:
        """Inverse class frequency, times exp(-seconds to the crossing)."""
        counts = np.bincount(self.labels[self.labels != UNKNOWN], minlength=3)
        return (
            (self.labels != UNKNOWN)
            * counts.sum()
            / np.maximum(counts, 1)[self.labels]
            * np.exp(-self.ahead / RATE)
        )

    def even_weights(self) -> Floats:
        """1 for each scored frame. Those after a crossing count as `follow`, so that a decision ends."""
        return ((self.labels != UNKNOWN) | self.just_crossed).astype(float)

    def partners(self, labels: Ints, ahead: Ints, random: np.random.Generator) -> Floats:
        """For windows (n, steps), frames of these drives with the same manoeuvre, aligned on the crossing."""
        shape = (PARTNERS, len(labels), 1)
        stretch = random.integers(len(self._following), size=shape) + np.arange(labels.shape[1])
        rows = self._following[stretch % len(self._following)]
        for side in (LEFT, RIGHT):
            crossings = random.choice(self.crossings[self.crossings[:, 1] == side, 0], shape)
            rows = np.where(labels == side, crossings - ahead, rows)
        return self.features[:, : self.moved][rows]


class Windows:
    """Call it for a random batch. Every frame counts by its weight, however often it is drawn."""

    def __init__(
        self,
        frames: Frames,
        weights: Floats,
        source: Frames | None,
        seed: int,
        device: str = "cpu",
    ) -> None:
        self._frames, self._source, self._device = frames, source, device
        self._random = np.random.default_rng(seed)
        # Most driving is plain lane keeping, so windows near a boundary are drawn more often and weigh less.
        steps = np.arange(len(weights))
        self._starts = np.clip(
            steps - LENGTH // 2, frames.first, np.maximum(frames.end - LENGTH, frames.first)
        )
        ends = np.minimum(self._starts + LENGTH, frames.end)
        near = np.concatenate([[0], np.cumsum(frames.ahead > 0)])
        chance = (weights > 0) * (1 + 4 * (near[ends] > near[self._starts]))
        self._cumulative = np.cumsum(chance)
        covered = np.bincount(np.minimum(self._starts + SETTLE, ends), chance, len(steps) + 1)
        covered -= np.bincount(ends, chance, len(steps) + 1)
        self._weights = (weights * LENGTH / np.maximum(np.cumsum(covered)[:-1], LENGTH / 4)).astype(
            np.float32
        )

    def __call__(self) -> Batch:
        frames = self._frames
        drawn = self._cumulative.searchsorted(
            self._random.integers(self._cumulative[-1], size=BATCH), "right"
        )
        rows, last = self._starts[drawn, None] + np.arange(LENGTH), frames.end[drawn, None] - 1
        counted = (rows <= last) & (np.arange(LENGTH) >= SETTLE)
        rows = np.minimum(rows, last)
        labels = np.where(frames.labels[rows] == UNKNOWN, FOLLOW, frames.labels[rows])
        partners = (
            self._source.partners(labels, frames.ahead[rows], self._random) if self._source else np.empty(0)
        )
        arrays = (frames.features[rows], labels, self._weights[rows] * counted, partners)
        return Batch(*(torch.from_numpy(array).to(self._device) for array in arrays))


def priors(settings: ModelSettings) -> dict[str, Prior]:
    """T1 is the identity. T2 is that during manoeuvres, and otherwise sends everything to lane keeping."""
    identity = torch.eye(settings.moved + 1)
    centring = torch.zeros_like(identity)
    centring[:, -1] = torch.tensor([*(feature.centre for feature in settings.features[: settings.moved]), 1])

    def second(batch: Batch) -> Tensor:
        following = (batch.labels == FOLLOW)[..., None, None]
        return torch.where(following, centring.to(batch.inputs), identity.to(batch.inputs))

    return {"T1": lambda batch: identity.to(batch.inputs), "T2": second}
