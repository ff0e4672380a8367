"""Grad-CAM, input gradient and edge maps.

Every clip's maps come from the collision logit. The loss's gradient would give the label away.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.collision.fitting import weights_fingerprint
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.scoring import PIXELS_AT_ONCE, device_of
from explicit_da_ros.collision.store import StoredClip
from explicit_da_ros.outputs import staged
from explicit_da_ros.progress import progress


class Attributions(NamedTuple):
    grad_cam: Tensor  # (frames, 1, rows, columns)
    gradient: Tensor  # (frames, channels, height, width)
    probability: Tensor  # (windows,)


def attributions(network: CollisionNetwork, windows: Tensor) -> Attributions:
    """Of bytes (windows, steps, height, width, channels), by one backward pass."""
    encoder = network.eval().encoder
    scaled = encoder.scale(windows.flatten(0, 1)).requires_grad_()
    with torch.enable_grad():
        activations = encoder.body(scaled)
        features = encoder.summarise(activations)[0].unflatten(0, windows.shape[:2])
        # cuDNN's LSTM refuses a backward pass in evaluation mode.
        with torch.backends.cudnn.flags(enabled=False):
            logits = network.head.logits(features)
        gradient, weights = torch.autograd.grad(logits[:, 1].sum(), (scaled, activations))
    grad_cam = (weights.mean(dim=(2, 3), keepdim=True) * activations.detach()).sum(dim=1, keepdim=True)
    return Attributions(grad_cam.relu(), gradient, logits.detach().softmax(dim=1)[:, 1])


def saliency_maps(network: CollisionNetwork, windows: Pixels) -> Pixels:
    """The three maps (windows, steps, height, width, 3) of input windows, each scaled to its frame's peak."""
    grad_cam, gradient, _ = attributions(network, torch.tensor(windows, device=device_of(network)))
    grad_cam = functional.interpolate(grad_cam, gradient.shape[2:], mode="bilinear")
    maps = torch.cat([grad_cam, gradient.abs().amax(dim=1, keepdim=True)], dim=1)
    maps = 255 * maps / maps.amax(dim=(2, 3), keepdim=True).clamp(min=1e-20)
    frames = windows.reshape(-1, *windows.shape[2:])
    pictures = frames[..., 0] if network.settings.input.kind == "motion" else frames
    edges = np.stack([cv2.Canny(np.ascontiguousarray(picture), 100, 200) for picture in pictures])
    stacked = np.concatenate([maps.byte().permute(0, 2, 3, 1).cpu().numpy(), edges[..., None]], axis=3)
    return stacked.reshape(*windows.shape[:4], -1)


def store_saliency(network: CollisionNetwork, clips: Sequence[StoredClip], folder: Path) -> dict[Path, Path]:
    """Make the maps of every row that `folder` lacks for these weights. Returns their files by row file."""
    folder, shape = folder / weights_fingerprint(network)[:16], network.settings.input
    at_once = max(PIXELS_AT_ONCE // (shape.width * shape.height * shape.steps), 1)
    files = {clip.file: folder / f"{clip.file.stem}.maps" for clip in clips}
    for clip in progress([clip for clip in clips if not files[clip.file].exists()], "Making saliency maps"):
        with staged(files[clip.file], overwrite=True) as draft, draft.open("wb") as file:
            for rows in clip.chunks(at_once * shape.steps):
                # The last window is filled up by repeating its final row.
                order = np.arange(len(rows) + -len(rows) % shape.steps).clip(max=len(rows) - 1)
                maps = saliency_maps(network, rows["input"][order.reshape(-1, shape.steps)])
                file.write(maps.reshape(-1, *maps.shape[2:])[: len(rows)].tobytes())
    return files
