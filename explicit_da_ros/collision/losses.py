"""What training minimises: the collision label, and extra targets that speed learning."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from explicit_da_ros.collision.network import OTHER_HORIZONS, CollisionNetwork

EDGE = 0.12  # s over which the label turns; nothing visible happens exactly at the horizon
# One label a frame is soon learned by heart, so the maps, which cannot be, must drive the CNN.
WEIGHTS = {"collision": 0.3, "other_horizons": 0.3, "road_user": 7.0, "looming": 14.0, "threat": 8.0}


class Losses(nn.Module):
    """A batch in, its losses by name out."""

    def __init__(self, network: CollisionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        if "features" in batch:
            return self._label_losses(batch["features"], batch["time_to_contact"])
        encoder, inputs = self.network.encoder, batch["inputs"]
        scaled = encoder.scale(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        # Another contrast and colour balance for each sequence.
        gain = torch.empty(len(inputs), 1, inputs.shape[-1], 1, 1, device=inputs.device).uniform_(0.85, 1.15)
        features, maps = encoder.summarise(encoder.body(scaled.mul_(gain).flatten(0, 1)))
        losses = self._label_losses(features.unflatten(0, inputs.shape[:2]), batch["time_to_contact"])
        return losses | _map_losses(maps.float(), batch["maps"].flatten(0, 1), batch["has_maps"].flatten())

    def _label_losses(self, features: Tensor, contact: Tensor) -> dict[str, Tensor]:
        head, settings = self.network.head, self.network.settings
        # A sequence longer than a window holds several, which share its features.
        steps = min(settings.input.steps, features.shape[1])
        # The LSTM is cheap, and many CPUs cannot run it in half precision.
        with torch.autocast(features.device.type, enabled=False):
            hidden = head.hidden(features.float().unfold(1, steps, 1).flatten(0, 1).transpose(1, 2))
        contact = contact.unfold(1, steps, 1).flatten(0, 1)
        logits = torch.cat([head.dense(hidden).diff(dim=2), head.other_horizons(hidden)], dim=2).float()
        horizons = settings.horizon * contact.new_tensor([1, *OTHER_HORIZONS])
        labels = torch.sigmoid((horizons - contact.nan_to_num(posinf=1e3)[..., None]) / EDGE)
        # Every step of a window is taught, but the later ones, which have seen more, count for more.
        weight = ~contact.isnan() * torch.arange(1, steps + 1, device=contact.device)
        errors = binary_cross_entropy_with_logits(logits, labels, reduction="none") * weight[..., None]
        means = errors.sum(dim=(0, 1)) / weight.sum().clamp(min=1)
        return {"collision": means[0], "other_horizons": means[1:].mean()}


def _map_losses(logits: Tensor, maps: Tensor, known: Tensor) -> dict[str, Tensor]:
    cover, looming, threat = maps.unbind(dim=3)
    known = known[:, None, None].float()
    # A far vehicle covers little of its cell, yet matters as much as a near one.
    present = (3 * cover).clamp(max=1)
    share = present / cover.clamp(min=1e-3)
    # Each frame's vehicles weigh about the same, however much of the image they fill.
    weight = known * present / (present.sum(dim=(1, 2), keepdim=True) + 2)
    rate_error = (logits[:, 1].sigmoid() - looming / cover.clamp(min=1e-3)).abs()
    return {
        "road_user": (
            known * binary_cross_entropy_with_logits(logits[:, 0], present, reduction="none")
        ).mean(),
        "looming": (weight * rate_error).sum(dim=(1, 2)).mean(),
        "threat": (
            known
            * binary_cross_entropy_with_logits(logits[:, 2], (threat * share).clamp(max=1), reduction="none")
        ).mean(),
    }
