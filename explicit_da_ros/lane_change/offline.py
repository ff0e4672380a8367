"""A torch network on whole drives, while it is being trained and has no bundle yet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from explicit_da_ros.arrays import Floats
from explicit_da_ros.lane_change.decision import decide, on_existing_lanes
from explicit_da_ros.lane_change.drives import Drive
from explicit_da_ros.lane_change.features import FeatureFilter
from explicit_da_ros.lane_change.model_settings import ModelSettings

DRIVES_AT_ONCE = 128


def sequences(motions: Sequence[Floats], settings: ModelSettings) -> list[torch.Tensor]:
    """The features of each drive."""
    features = torch.from_numpy(FeatureFilter(settings.features).whole(motions))
    return list(features.split([len(motion) for motion in motions]))


@torch.no_grad()
def forward(network: nn.Module, inputs: Sequence[torch.Tensor]) -> list[Floats]:
    """The probabilities (steps, 3) of each sequence, from a network on the CPU."""
    results = []
    for first in range(0, len(inputs), DRIVES_AT_ONCE):
        batch = list(inputs[first : first + DRIVES_AT_ONCE])
        outputs = network(nn.utils.rnn.pad_sequence(batch, batch_first=True)).softmax(-1).numpy()
        results += [output[: len(sequence)] for output, sequence in zip(outputs, batch, strict=True)]
    return results


def judged(network: nn.Module, settings: ModelSettings, drives: Sequence[Drive]) -> list[Drive]:
    """The drives with the verdicts that a predictor with this network would give."""
    results = []
    inputs = sequences([drive.motion for drive in drives], settings)
    for drive, outputs in zip(drives, forward(network, inputs), strict=True):
        probabilities = on_existing_lanes(outputs, drive.motion)
        probabilities[: settings.warm_up] = np.nan
        decisions = decide(probabilities, settings, settings.trigger)
        results.append(replace(drive, probabilities=probabilities, decisions=decisions))
    return results
