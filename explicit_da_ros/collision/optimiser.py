"""The optimisers: Muon for convolutions, and AdamW for the rest."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

MOMENTUM = 0.9
_POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # moves every singular value towards 1 within five rounds


class Muon(Optimizer):
    """Momentum, orthogonalised (Jordan et al.). Torch's own takes no kernels, and computes in bfloat16."""

    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            gradient = kernel.grad.flatten(1)
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = _orthogonalised(gradient.lerp(momentum, MOMENTUM))
            # The factor gives the update the size of AdamW's, so that one learning rate serves both.
            step = group["lr"] * 0.2 * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                update.reshape(kernel.shape), alpha=step
            )


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = _POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def optimisers(network: nn.Module, weight_decay: float) -> dict[str, Optimizer]:
    """Their learning rates are set at each step."""
    named = dict(network.named_parameters())
    kernels = [named.pop(name) for name in list(named) if ".body." in name and name.endswith("0.weight")]
    groups = [
        {"params": [value for value in named.values() if value.ndim > 1], "weight_decay": weight_decay},
        {"params": [value for value in named.values() if value.ndim <= 1], "weight_decay": 0},
    ]
    adam: dict[str, Optimizer] = {"adam": AdamW(groups, betas=(0.9, 0.98), fused=True)}
    return adam | ({"muon": Muon(kernels, weight_decay)} if kernels else {})
