"""Networks that move a sample into the source domain, and a base model with one in front."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from explicit_da_ros.adaptation.schedule import Transform
from explicit_da_ros.adaptation.transforms import MatrixHead, transform_images, transform_vectors

LstmState = tuple[Tensor, Tensor]


class Recurrent(nn.Module):
    """An LSTM from (n, time, features) to (n, time, hidden). It reads (features - centre) / scale."""

    centre: Tensor
    scale: Tensor

    def __init__(self, centre: Sequence[float], scale: Sequence[float], hidden: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(centre), persistent=False)
        self.register_buffer("scale", torch.tensor(scale), persistent=False)
        self.lstm = nn.LSTM(len(centre), hidden, batch_first=True)

    def resume(self, inputs: Tensor, state: LstmState | None) -> tuple[Tensor, LstmState]:
        return self.lstm((inputs - self.centre) / self.scale, state)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.resume(inputs, None)[0]


class ExplicitConverter(nn.Module):
    """A converter that says what it does: one matrix for each image, or for each frame of a sequence."""

    def matrices(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError


class SequenceConverter(ExplicitConverter):
    """Reads (n, time, features) and gives the first `moved` features, transformed. The rest is context."""

    def __init__(self, reader: Recurrent, moved: int, transform: Transform = "affine") -> None:
        super().__init__()
        self.reader, self.moved = reader, moved
        self.head = MatrixHead(reader.lstm.hidden_size, moved, transform)

    def resume(self, inputs: Tensor, state: LstmState | None) -> tuple[Tensor, Tensor, LstmState]:
        """Converted frames, their matrices, and the state from which to go on."""
        hidden, after = self.reader.resume(inputs, state)
        matrices = self.head(hidden)
        return transform_vectors(matrices, inputs[..., : self.moved]), matrices, after

    def matrices(self, inputs: Tensor) -> Tensor:
        return self.head(self.reader(inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.resume(inputs, None)[0]


def image_encoder(channels: int) -> tuple[nn.Module, int]:
    """Two convolutions for images of any size, and the number of features that they give."""
    layers = [nn.Conv2d(channels, 8, 5, 2, 2), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(7), nn.Flatten()), 16 * 7 * 7


class ImageConverter(ExplicitConverter):
    """Warps each of (n, channels, height, width) by one 3 x 3 matrix."""

    def __init__(self, channels: int, transform: Transform = "euclidean") -> None:
        super().__init__()
        self.encoder, features = image_encoder(channels)
        # Without it, one Adam step on hundreds of like-signed features would turn the image by radians.
        self.gain = features**-0.5
        self.head = MatrixHead(features, 2, transform)

    def matrices(self, inputs: Tensor) -> Tensor:
        return self.head(self.encoder(inputs) * self.gain)

    def forward(self, inputs: Tensor) -> Tensor:
        return transform_images(self.matrices(inputs), inputs)


class Classifier(nn.Module):
    """A base model: a `body` that adaptation never changes, and the last layer, `head`."""

    def __init__(self, body: nn.Module, head: nn.Linear) -> None:
        super().__init__()
        self.body, self.head = body, head

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.body(inputs))


class Adapted(nn.Module):
    def __init__(self, converter: nn.Module, base: Classifier) -> None:
        super().__init__()
        self.converter, self.base = converter, base

    def forward(self, inputs: Tensor) -> Tensor:
        return self.base(self.converter(inputs))
