"""A network's output on stored clips, in batches."""

import numpy as np
import torch
from torch import Tensor

from explicit_da_ros.collision.batches import mirror
from explicit_da_ros.collision.metrics import Trace
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.store import StoredClip

PIXELS_AT_ONCE = 1 << 20
WINDOWS_AT_ONCE = 256


def device_of(network: CollisionNetwork) -> torch.device:
    return next(network.parameters()).device


@torch.no_grad()
def clip_features(network: CollisionNetwork, clip: StoredClip, mirrored: bool = False) -> Tensor:
    """Each row's features (rows, features), on the CPU."""
    shape, parts = network.eval().settings.input, [torch.zeros(0, network.encoder.features)]
    for rows in clip.chunks(max(PIXELS_AT_ONCE // (shape.width * shape.height), 1)):
        inputs = mirror(rows["input"]) if mirrored else np.ascontiguousarray(rows["input"])
        parts.append(network.encoder(torch.from_numpy(inputs).to(device_of(network))).cpu())
    return torch.cat(parts)


@torch.no_grad()
def clip_hidden(network: CollisionNetwork, clip: StoredClip) -> tuple[Tensor, Tensor]:
    """The rows at which a whole window ends, and the last hidden features (windows, hidden) of each."""
    steps, features = network.settings.input.steps, clip_features(network, clip)
    ends = torch.from_numpy(np.flatnonzero(clip.labels["age"] >= steps - 1))
    windows = (features[part[:, None] + torch.arange(1 - steps, 1)] for part in ends.split(WINDOWS_AT_ONCE))
    return ends, torch.cat([network.head.hidden(part.to(device_of(network)))[:, -1] for part in windows])


def clip_trace(network: CollisionNetwork, clip: StoredClip) -> Trace:
    return hidden_trace(network, clip, *clip_hidden(network, clip))


@torch.no_grad()
def hidden_trace(network: CollisionNetwork, clip: StoredClip, ends: Tensor, hidden: Tensor) -> Trace:
    probability = network.head.dense(hidden).double().softmax(dim=1)[:, 1].cpu().numpy()
    return Trace(clip.clip, clip.labels["time"][ends.numpy()], probability, 1 / network.settings.input.rate)
