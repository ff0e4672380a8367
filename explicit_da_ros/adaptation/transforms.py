"""Homogeneous matrices from a network's outputs, and their action on vectors and images."""

from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn import functional

from explicit_da_ros.adaptation.schedule import Transform


class MatrixHead(nn.Module):
    """Turns hidden features into (size + 1) x (size + 1) matrices that act on column vectors.

    `affine` and `euclidean` start at the identity and keep the last row fixed. `softmax` is the
    paper's equation 5, taken over each row: an ablation, as it cannot reach a negative entry.
    """

    def __init__(self, hidden: int, size: int, transform: Transform) -> None:
        super().__init__()
        self.size, self.transform = size, transform
        self.planes = list(combinations(range(size), 2))
        count = {
            "affine": size * (size + 1),
            "euclidean": size + len(self.planes),
            "softmax": (size + 1) ** 2,
        }
        self.linear = nn.Linear(hidden, count[transform])
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)
        if transform == "euclidean":
            # At an angle of exactly 0, the distance to a half turn has no gradient.
            nn.init.constant_(self.linear.bias[size:], 1e-6)

    def forward(self, hidden: Tensor) -> Tensor:
        values, size = self.linear(hidden), self.size
        identity = torch.eye(size + 1, device=values.device)
        leading = values.shape[:-1]
        if self.transform == "softmax":
            return values.reshape(*leading, size + 1, size + 1).softmax(-1)
        if self.transform == "affine":
            return identity + functional.pad(values, (0, size + 1)).reshape(*leading, size + 1, size + 1)
        matrices = identity + functional.pad(values[..., :size], (0, 1))[..., None] * identity[size]
        for index, (first, second) in enumerate(self.planes):
            angle = values[..., size + index, None, None]
            a, b = identity[first], identity[second]
            plane, turn = a[:, None] * a + b[:, None] * b, b[:, None] * a - a[:, None] * b
            matrices = matrices @ (identity + (angle.cos() - 1) * plane + angle.sin() * turn)
        return matrices


def transform_vectors(matrices: Tensor, vectors: Tensor) -> Tensor:
    """(..., d + 1, d + 1) applied to (..., d)."""
    return (matrices[..., :-1, :-1] * vectors.unsqueeze(-2)).sum(-1) + matrices[..., :-1, -1]


def transform_images(matrices: Tensor, images: Tensor) -> Tensor:
    """(n, 3, 3) applied to (n, channels, height, width). A matrix says where each output pixel is read."""
    grid = functional.affine_grid(matrices[:, :2], list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)
