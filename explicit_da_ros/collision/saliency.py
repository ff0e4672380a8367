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
    elementwise: Tensor  # the same, but without averaging the gradient over the image (HiResCAM)
    gradient: Tensor  # (frames, channels, height, width)
    probability: Tensor  # (frames,)


class Attributor:
    """Explains each input of a stream by the window that ends on it, so that no map knows the future."""

    def __init__(self, network: CollisionNetwork) -> None:
        self._network = network.eval()
        self._earlier: Tensor | None = None  # the features of the last inputs, one short of a window

    def attributions(self, inputs: Pixels) -> Attributions:
        """Of the next inputs (frames, height, width, channels), by one backward pass."""
        network, steps = self._network, self._network.settings.input.steps
        scaled = network.encoder.scale(torch.tensor(inputs, device=device_of(network))).requires_grad_()
        with torch.enable_grad():
            activations = network.encoder.body(scaled)
            features = network.encoder.summarise(activations)[0]
            # The first windows are filled up by repeating the first input.
            earlier = features[:1].expand(steps - 1, -1) if self._earlier is None else self._earlier
            known = torch.cat([earlier, features]).detach()
            before = known[:-1].unfold(0, steps - 1, 1).transpose(1, 2)  # (frames, steps - 1, features)
            # cuDNN's LSTM refuses a backward pass in evaluation mode.
            with torch.backends.cudnn.flags(enabled=False):
                logits = network.head.logits(torch.cat([before, features[:, None]], dim=1))
            gradient, weights = torch.autograd.grad(logits[:, 1].sum(), (scaled, activations))
        self._earlier = known[1 - steps :]
        grad_cam, elementwise = (
            (weight * activations.detach()).sum(dim=1, keepdim=True).relu()
            for weight in (weights.mean(dim=(2, 3), keepdim=True), weights)
        )
        return Attributions(grad_cam, elementwise, gradient, logits.detach().softmax(dim=1)[:, 1])

    def maps(self, inputs: Pixels) -> Pixels:
        """The paper's three maps (frames, height, width, 3) of the next inputs, each scaled to its peak."""
        found = self.attributions(inputs)
        grad_cam = functional.interpolate(found.grad_cam, inputs.shape[1:3], mode="bilinear")
        maps = torch.cat([grad_cam, found.gradient.abs().amax(dim=1, keepdim=True)], dim=1)
        maps = 255 * maps / maps.amax(dim=(2, 3), keepdim=True).clamp(min=1e-20)
        pictures = inputs[..., 0] if self._network.settings.input.kind == "motion" else inputs
        edges = np.stack([cv2.Canny(np.ascontiguousarray(picture), 100, 200) for picture in pictures])
        return np.concatenate([maps.byte().permute(0, 2, 3, 1).cpu().numpy(), edges[..., None]], axis=3)


def store_saliency(network: CollisionNetwork, clips: Sequence[StoredClip], folder: Path) -> dict[Path, Path]:
    """Make the maps of every row that `folder` lacks for these weights. Returns their files by row file."""
    folder, shape = folder / weights_fingerprint(network)[:16], network.settings.input
    at_once = max(PIXELS_AT_ONCE // (shape.width * shape.height), 1)
    files = {clip.file: folder / f"{clip.file.stem}.maps" for clip in clips}
    for clip in progress([clip for clip in clips if not files[clip.file].exists()], "Making saliency maps"):
        attributor = Attributor(network)
        with staged(files[clip.file], overwrite=True) as draft, draft.open("wb") as file:
            file.writelines(attributor.maps(rows["input"].copy()).tobytes() for rows in clip.chunks(at_once))
    return files
