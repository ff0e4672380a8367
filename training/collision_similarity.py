"""The similarity study of Akhauri et al.: the cosine of hidden features, beside FID and SSIM."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import pandas as pd
import torch
import typer
from safetensors.torch import load_file
from skimage.metrics import structural_similarity
from torch import Tensor
from torch.nn import functional

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.cli.options import Model, Overwrite
from explicit_da_ros.collision.bundles import load_network
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.saliency import Attributor
from explicit_da_ros.collision.views import VIEWS, as_view
from explicit_da_ros.errors import explained
from explicit_da_ros.outputs import check_free, staged
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.road.lane import straight_road
from explicit_da_ros.simulation.camera import Camera, Lens, random_look

FIRST_LOOK = 400_000  # of seeds that no training uses
Features = Callable[[Pixels], Floats]  # RGB pictures (n, height, width, 3) to (n, features)


@dataclass(frozen=True)
class Setup:
    """One window of driving. The defaults are the reference: straight on along an empty road."""

    distance: float = np.inf  # m from the camera to a standing car, at the window's end
    turn: float = 0.0  # degrees a second
    speed: float = 8.0  # m/s
    blur: float = 0.0  # pixels, which weakens the image's gradients
    cars: int = 0  # moving in the next lanes


ELEMENTS: dict[str, list[tuple[str, Setup]]] = {
    "Distance": [(f"{metres} m", Setup(distance=metres)) for metres in (65, 45, 18, 4)],
    "Rotation": [(f"{degrees} deg/s", Setup(turn=degrees)) for degrees in (3, 10, 25)],
    "Optical flow": [(f"{speed} m/s", Setup(speed=speed)) for speed in (0, 16, 30)],
    "Gradients": [(f"blur {pixels} px", Setup(blur=pixels)) for pixels in (2, 5, 12)],
    "Moving objects": [(f"{count} cars", Setup(cars=count)) for count in (2, 4, 8)],
}


def film(camera: Camera, setup: Setup, times: Floats) -> Iterator[Frame]:
    """`times` ends at 0, where the ego is at the origin in every setup."""
    rank = np.arange(setup.cars)
    for time in times:
        side = np.where(rank % 2, 3.5, -3.5)
        places = np.column_stack([12 + 5 * rank + (8 + side) * time, side, 0 * rank])
        if np.isfinite(setup.distance):
            places = np.vstack([places, [setup.distance + 4.3, 0, 0]])
        count = len(places)
        cars = Objects(
            time, list(map(str, range(count))), places, np.zeros(count), 0 * places, np.ones(count, bool)
        )
        image = camera.render(np.array([setup.speed * time, 0, 0]), np.radians(setup.turn) * time, cars)
        yield Frame(
            time, np.asarray(cv2.GaussianBlur(image, (0, 0), setup.blur)) if setup.blur else image, "bgra8"
        )


def resnet_18(weights_file: Path) -> Features:
    """The pooled features of an ImageNet ResNet-18, from weights under torchvision's names."""
    weights = load_file(weights_file)

    def layer(values: Tensor, convolution: str, norm: str, stride: int = 1) -> Tensor:
        kernel = weights[f"{convolution}.weight"]
        values = functional.conv2d(values, kernel, None, stride, kernel.shape[-1] // 2)
        mean, variance, scale, shift = (
            weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(values, mean, variance, scale, shift)

    def features(pictures: Pixels) -> Floats:
        values = (torch.tensor(pictures) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
            [0.229, 0.224, 0.225]
        )
        values = functional.max_pool2d(layer(values.permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1)
        for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
            stride = 2 if f"{block}.downsample.0.weight" in weights else 1
            change = layer(values, f"{block}.conv1", f"{block}.bn1", stride).relu()
            if stride > 1:
                values = layer(values, f"{block}.downsample.0", f"{block}.downsample.1", stride)
            values = (values + layer(change, f"{block}.conv2", f"{block}.bn2")).relu()
        return values.mean(dim=(2, 3)).double().numpy()

    return features


def frechet_distance(first: Floats, second: Floats) -> float:
    """Between Gaussians fitted to two sets of features (n, features). Exact even with few samples."""
    a, b = ((values - values.mean(axis=0)) / np.sqrt(len(values) - 1) for values in (first, second))
    spread = (a**2).sum() + (b**2).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")
    return float(((first.mean(axis=0) - second.mean(axis=0)) ** 2).sum() + spread)


@dataclass(frozen=True)
class Seen:
    """One window, as the network and as the image metrics see it."""

    inputs: Pixels
    hidden: Tensor
    confidence: float
    pictures: Pixels

    @classmethod
    @torch.no_grad()
    def by(cls, network: CollisionNetwork, inputs: Pixels) -> "Seen":
        features = network.encode(torch.tensor(inputs[None]))
        pictures = inputs if network.settings.input.kind == "rgb" else inputs[..., [0, 0, 0]]
        return cls(
            inputs, network.head.hidden(features)[0, -1], 100 * network.head(features).item(), pictures
        )

    def cosine(self, other: "Seen") -> float:
        return functional.cosine_similarity(self.hidden, other.hidden, dim=0).item()

    def compare(self, other: "Seen", features: Features) -> dict[str, float]:
        pairs = zip(self.pictures, other.pictures, strict=True)
        return {
            "Cosine": self.cosine(other),
            "FID": frechet_distance(features(self.pictures), features(other.pictures)),
            "SSIM": float(np.mean([structural_similarity(*pair, channel_axis=2) for pair in pairs])),
            "Confidence, %": self.confidence,
        }


def study(network: CollisionNetwork, features: Features, looks: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each look: every level against the reference, and the reference against its own maps."""
    shape, lanes = network.settings.input, straight_road([3.5] * 3, 400, (-80, 5.25))
    times = np.arange(1 - shape.window, 1) / shape.rate

    def watch(camera: Camera, setup: Setup) -> tuple[Seen, dict[str, Seen]]:
        stream = InputStream(shape)
        inputs = np.stack([row for frame in film(camera, setup, times) for row in stream.push(frame)[1]])
        maps = Attributor(network).maps(inputs)
        views = {
            name: Seen.by(network, as_view(inputs, maps[..., index])) for index, name in enumerate(VIEWS)
        }
        return Seen.by(network, inputs), views

    levels, own_maps = [], []
    for look in range(looks):
        with Camera(lanes, random_look(FIRST_LOOK + look, "overcast"), Lens(480, 320)) as camera:
            reference, views = watch(camera, Setup())
            own_maps += [{"Map": name, **reference.compare(view, features)} for name, view in views.items()]
            for element, setups in ELEMENTS.items():
                for level, setup in setups:
                    seen, views = watch(camera, setup)
                    own = {f"Cosine to {name}": seen.cosine(view) for name, view in views.items()}
                    levels.append(
                        {"Element": element, "Level": level, **seen.compare(reference, features), **own}
                    )
    return pd.DataFrame(levels), pd.DataFrame(own_maps)


def table_of(results: pd.DataFrame, keys: Sequence[str]) -> str:
    """Mean and standard deviation over the looks."""
    measures = [name for name in results.columns if name not in keys]
    rows = [[*keys, *measures], ["---"] * len(results.columns)]
    for key, group in results.groupby(list(keys), sort=False):
        digits = [0 if name.startswith(("FID", "Confidence")) else 2 for name in measures]
        cells = zip(group[measures].mean(), group[measures].std(ddof=0), digits, strict=True)
        rows.append(
            [*map(str, key), *(f"{mean:.{places}f} ± {spread:.{places}f}" for mean, spread, places in cells)]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(
    resnet: Annotated[Path, typer.Argument(help="model.safetensors of timm/resnet18.a1_in1k, for FID.")],
    out: Annotated[Path, typer.Option(help="The Markdown file to write.")],
    model: Model = None,
    looks: int = 3,
    overwrite: Overwrite = False,
) -> None:
    check_free(out, overwrite)
    levels, own_maps = study(load_network(Bundle.open(model, "collision")), resnet_18(resnet), looks)
    tables = f"{table_of(levels, ['Element', 'Level'])}\n{table_of(own_maps, ['Map'])}"
    with staged(out, overwrite) as draft:
        draft.write_text(tables, encoding="utf-8")
    print(tables)


if __name__ == "__main__":
    with explained():
        typer.run(main)
