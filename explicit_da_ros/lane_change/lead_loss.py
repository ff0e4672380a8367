"""A task loss close to the headline metric: seconds of lead against false alarms."""

import torch
from torch import Tensor

from explicit_da_ros.adaptation.steps import Batch, cross_entropy, weighted_mean
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT

ALARM_PRICE = 0.5  # s of lead that one false alarm is worth
SHARPNESS = 2.0  # of the soft trigger at a probability of 0.5
METRIC_WEIGHT = 2.0


def lead_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy, which keeps probabilities calibrated, plus soft false alarms, less soft lead.

    A running maximum stands in for the hysteresis: once triggered, a side stays on within its window.
    """
    sides = [LEFT, RIGHT]
    chance = logits.softmax(-1)[..., sides]  # (n, steps, 2)
    triggered = (SHARPNESS * chance.logit(eps=1e-6)).sigmoid()
    changing = batch.labels[..., None] == torch.tensor(sides, device=logits.device)
    following = ((batch.labels == FOLLOW) & (batch.weights > 0))[..., None]
    lead = (triggered * changing).cummax(1).values * changing / RATE
    alarmed = (triggered * following).cummax(1).values
    alarms = alarmed.diff(dim=1, prepend=torch.zeros_like(alarmed[:, :1]))
    cost = weighted_mean((ALARM_PRICE * alarms - lead).sum(-1), batch.weights)
    return cross_entropy(logits, batch) + METRIC_WEIGHT * cost
