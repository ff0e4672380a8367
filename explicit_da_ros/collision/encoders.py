"""The CNNs that turn one input into features, and into coarse maps that only training reads."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from explicit_da_ros.collision.inputs import ZERO
from explicit_da_ros.collision.settings import Input
from explicit_da_ros.collision.targets import MAP_NAMES, MAP_STRIDE


def _convolution(before: int, after: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    # Export folds the normalisation into the convolution, so inference runs a plain one.
    return nn.Sequential(
        nn.Conv2d(before, after, kernel, stride, (kernel - stride + 1) // 2, bias=False),
        nn.BatchNorm2d(after),
        nn.ReLU(inplace=True),
    )


class Encoder(nn.Module):
    """`body` gives the last convolutional activations, which Grad-CAM explains; `summarise` reads them."""

    features: int
    body: nn.Module

    def scale(self, inputs: Tensor) -> Tensor:
        """Bytes (n, height, width, channels) as (n, channels, height, width) of about unit size."""
        return inputs.permute(0, 3, 1, 2).float().sub_(ZERO).mul_(1 / 64)

    def summarise(self, activations: Tensor) -> tuple[Tensor, Tensor]:
        """Features (n, features) and the maps' logits (n, maps, rows, columns)."""
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        return self.summarise(self.body(self.scale(inputs)))[0]


class _Inception(nn.Module):
    def __init__(self, before: int, branch: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _convolution(before, branch, 1),
                nn.Sequential(_convolution(before, branch, 1), _convolution(branch, branch, 3)),
                nn.Sequential(_convolution(before, 8, 1), _convolution(8, branch, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), _convolution(before, branch, 1)),
            ]
        )

    def forward(self, activations: Tensor) -> Tensor:
        return torch.cat([branch(activations) for branch in self.branches], dim=1)


class InceptionEncoder(Encoder):
    """The paper's: two convolutions and two inception blocks."""

    def __init__(self, settings: Input) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _convolution(settings.channels, 16, 4, 4),
            _convolution(16, 32, 3, 2),
            _Inception(32, 8),
            _Inception(32, 16),
        )
        rows, columns = (math.ceil(side // 4 / 2) for side in (settings.height, settings.width))
        self._grid = settings.height // MAP_STRIDE, settings.width // MAP_STRIDE
        self.pool = nn.MaxPool2d((rows // 4, columns // 4))
        self.maps = nn.Conv2d(64, len(MAP_NAMES), 1)
        self.features = 64 * (rows // (rows // 4)) * (columns // (columns // 4))

    def summarise(self, activations: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.maps(activations)[..., : self._grid[0], : self._grid[1]]
        return self.pool(activations).flatten(1), maps


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.change = _convolution(channels, channels)

    def forward(self, activations: Tensor) -> Tensor:
        return activations + self.change(activations)


class _Pyramid(nn.Module):
    """Activations at an eighth of the input's size, each of which knows its place and the whole scene."""

    def __init__(self, settings: Input) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            _convolution(settings.channels, 32, 6, 4), _Residual(32), _convolution(32, 48, 3, 2)
        )
        self.place = nn.Parameter(0.1 * torch.randn(1, 48, settings.height // 8, settings.width // 8))
        self.placed = _Residual(48)
        self.coarse = nn.Sequential(_convolution(48, 64, 3, 2), _Residual(64))
        self.scene = nn.Linear(64 * (settings.height // 16) * (settings.width // 16), 64)
        self.merge = _convolution(48 + 64, 64, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        middle = self.placed(self.fine(inputs) + self.place)
        coarse = self.coarse(middle)
        coarse = coarse + 0.25 * self.scene(coarse.flatten(1))[..., None, None]
        return self.merge(torch.cat([middle, functional.interpolate(coarse, scale_factor=2.0)], dim=1))


class ResidualEncoder(Encoder):
    """The shipped model's. It reads the activations where its own threat map points."""

    def __init__(self, settings: Input) -> None:
        super().__init__()
        self.body = _Pyramid(settings)
        # One map more than the targets, which is free to attend to whatever helps.
        self.maps = nn.Conv2d(64, len(MAP_NAMES) + 1, 1)
        self.features = 3 * 64

    def summarise(self, activations: Tensor) -> tuple[Tensor, Tensor]:
        maps, cells = self.maps(activations), activations.flatten(2)
        attention = maps[:, MAP_NAMES.index("threat") :].flatten(2).softmax(dim=2)  # (n, 2, cells)
        attended = (attention @ cells.transpose(1, 2)).flatten(1)
        return torch.cat([attended, cells.mean(dim=2)], dim=1), maps[:, :-1]
