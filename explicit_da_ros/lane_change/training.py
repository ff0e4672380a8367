"""Training a base model, and adapting one to other drives."""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from explicit_da_ros.adaptation.converters import Adapted
from explicit_da_ros.adaptation.steps import adapt, cross_entropy, train_whole
from explicit_da_ros.arrays import Floats
from explicit_da_ros.bundle.modules import torch_device
from explicit_da_ros.lane_change.lead_loss import lead_loss
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.network import new_base, new_converter
from explicit_da_ros.lane_change.paths import mirrored, shifted, smooth_noise
from explicit_da_ros.lane_change.recipe import Recipe
from explicit_da_ros.lane_change.windows import Frames, Windows, priors

BASE_LEARNING_RATE = 0.01


def train_base(
    motions: Sequence[Floats], settings: ModelSettings, batches: int, seed: int, device: str = "cpu"
) -> Adapted:
    """A base model behind a converter that changes nothing."""
    target = torch_device(device)
    torch.manual_seed(seed)
    frames, base = Frames(motions, settings), new_base(settings).to(target)
    frames.features = frames.features[:, : settings.moved]
    train_whole(base, Windows(frames, frames.even_weights(), None, seed, device), batches, BASE_LEARNING_RATE)
    return Adapted(new_converter(settings), base.cpu()).eval()


def adapted(
    network: Adapted,
    settings: ModelSettings,
    motions: Sequence[Floats],
    source: Sequence[Floats],
    recipe: Recipe,
    device: str = "cpu",
) -> Adapted:
    """A copy of the network, adapted to the motions. `source` gives the correspondences."""
    target = torch_device(device)
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    converter = copy.deepcopy(network.converter) if recipe.prior == "keep" else new_converter(settings)
    result = Adapted(converter, copy.deepcopy(network.base)).to(target)

    varied = [
        *motions,
        *(shifted(m, random.normal(0, recipe.shift)) for m in motions for _ in range(recipe.copies)),
    ]
    varied += [mirrored(motion) for motion in varied if random.random() < recipe.mirrored]
    rehearsed = round(recipe.rehearsal * sum(map(len, varied)) / np.mean([len(motion) for motion in source]))
    for index in range(rehearsed):
        motion = source[index % len(source)]
        if random.random() < 1 / 3:
            noise = smooth_noise(random, len(motion), random.uniform(0.03, 0.15))
            motion = shifted(motion, random.uniform(0, recipe.noise) * noise)
        varied.append(motion)
    frames = Frames(varied, settings)
    weights = frames.paper_weights() if recipe.loss == "paper" else frames.even_weights()
    partners = Frames([*source, *map(mirrored, source)], settings)  # so that both sides have some
    windows = Windows(frames, weights, partners, recipe.seed, device)
    loss = cross_entropy if recipe.loss == "paper" else lead_loss
    adapt(result, windows, recipe.schedule, priors(settings).get(recipe.prior), loss)
    return result.cpu()
