"""The paper's rivals to an explicit converter: CORAL, an implicit converter and pix2pix."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from explicit_da_ros.adaptation.converters import Recurrent, image_encoder
from explicit_da_ros.adaptation.steps import PARTNERS, Draw, weighted_mean
from explicit_da_ros.progress import progress


class Coral(nn.Module):
    """Gives target samples the source's mean and covariance (Sun, Feng and Saenko).

    Both sets are (n, *sample). `ridge` is added to each covariance, as a share of its mean variance.
    """

    def __init__(self, source: Tensor, target: Tensor, ridge: float) -> None:
        super().__init__()
        source, target = source.flatten(1).double(), target.flatten(1).double()
        self.matrix = (_covariance_power(target, ridge, -0.5) @ _covariance_power(source, ridge, 0.5)).float()
        self.shift = source.mean(0).float() - target.mean(0).float() @ self.matrix

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs.reshape(-1, len(self.matrix)) @ self.matrix + self.shift).reshape(inputs.shape)


def _covariance_power(samples: Tensor, ridge: float, power: float) -> Tensor:
    values, vectors = torch.linalg.eigh(torch.atleast_2d(samples.T.cov()))
    return vectors * (values + ridge * values.mean()) ** power @ vectors.T


def implicit_sequences(reader: Recurrent, outputs: int) -> nn.Module:
    """An LSTM that emits values instead of a matrix. It also serves pix2pix as generator and critic."""
    return nn.Sequential(reader, nn.Linear(reader.lstm.hidden_size, outputs))


def implicit_images(shape: torch.Size) -> nn.Module:
    """The image converter's layers, emitting pixels instead of a matrix."""
    encoder, features = image_encoder(shape[0])
    return nn.Sequential(encoder, nn.Linear(features, shape.numel()), nn.Unflatten(1, shape), nn.Sigmoid())


class UNet(nn.Module):
    """pix2pix's generator, cut down to 28 x 28 images. Its bottleneck sees the whole image."""

    def __init__(self, channels: int, width: int = 16) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [nn.Conv2d(channels, width, 4, 2, 1), nn.Conv2d(width, width, 4, 2, 1), nn.Conv2d(width, 64, 7)]
        )
        self.up = nn.ModuleList(
            [nn.ConvTranspose2d(64, width, 7), nn.ConvTranspose2d(2 * width, width, 4, 2, 1)]
        )
        self.last = nn.ConvTranspose2d(2 * width, channels, 4, 2, 1)

    def forward(self, images: Tensor) -> Tensor:
        skips = [images]
        for layer in self.down:
            skips.append(functional.leaky_relu(layer(skips[-1]), 0.2))
        hidden = skips.pop()
        for layer in self.up:
            hidden = torch.cat([layer(hidden).relu(), skips.pop()], 1)
        return self.last(hidden).sigmoid()


def patch_critic(channels: int) -> nn.Module:
    """pix2pix's discriminator: one logit for each patch of an input stacked on its translation."""
    layers = [nn.Conv2d(2 * channels, 16, 4, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(16, 16, 4, 2, 1)]
    return nn.Sequential(*layers, nn.LeakyReLU(0.2), nn.Conv2d(16, 1, 3))


def train_pix2pix(generator: nn.Module, critic: nn.Module, draw: Draw, batches: int, rate: float) -> None:
    """A conditional GAN plus 100 times the L1 distance to one partner (Isola et al.)."""
    optimisers = {net: torch.optim.Adam(net.parameters(), rate, (0.5, 0.999)) for net in (generator, critic)}

    def descend(network: nn.Module, loss: Tensor) -> None:
        optimisers[network].zero_grad()
        loss.backward(inputs=list(network.parameters()))
        optimisers[network].step()

    for index in progress(range(batches), "pix2pix"):
        batch = draw()
        channels = batch.weights.ndim
        real, fake = batch.partners[index % PARTNERS], generator(batch.inputs)
        on_real, on_fake = (critic(torch.cat([batch.inputs, x], channels)) for x in (real, fake.detach()))
        descend(critic, (functional.softplus(-on_real) + functional.softplus(on_fake)).mean() / 2)
        fooling = functional.softplus(-critic(torch.cat([batch.inputs, fake], channels))).mean()
        distance = (fake - real).abs().flatten(channels).mean(-1)
        descend(generator, fooling + 100 * weighted_mean(distance, batch.weights))
