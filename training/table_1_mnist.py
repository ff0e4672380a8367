"""Table I of Scheel et al.: from MNIST to MNIST turned by 180 degrees."""

from pathlib import Path

import numpy as np
import torch
import typer
from matplotlib.figure import Figure
from torch import Tensor, nn

from explicit_da_ros.adaptation.baselines import Coral, UNet, implicit_images, patch_critic
from explicit_da_ros.adaptation.converters import Classifier, ImageConverter
from explicit_da_ros.adaptation.methods import Problem, run_method
from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.adaptation.steps import PARTNERS, Batch, Draw, train_whole
from explicit_da_ros.cli.options import Overwrite
from explicit_da_ros.outputs import staged
from explicit_da_ros.reports.seed_table import write_seed_table

METHODS = ["Fine-tune", "CORAL", "pix2pix", "Imp", "Ours - T1", "Ours - T2"]
PRINTED = {
    "100": [0.738, 0.5, 0.375, 0.313, 0.766, 0.912],
    "1000": [0.908, 0.852, 0.898, 0.711, 0.901, 0.947],
    "2000": [0.972, 0.935, 0.859, 0.846, 0.966, 0.969],
}
PAPER = {(b, name): [value] for b, row in PRINTED.items() for name, value in zip(METHODS, row, strict=True)}
PAPER |= {("all", "A on B"): [0.153], ("all", "B on B"): [0.980]}
HALF_TURN = torch.diag(torch.tensor([-1.0, -1.0, 1.0]))


def turned(images: Tensor) -> Tensor:
    return images.flip(-2, -1)


def batches_of(images: Tensor, labels: Tensor, partners: Tensor | None = None) -> Draw:
    def draw() -> Batch:
        chosen = torch.randint(len(images), (32,))
        paired = torch.empty(0) if partners is None else partners[:, chosen]
        return Batch(images[chosen], labels[chosen], torch.ones(len(chosen)), paired)

    return draw


def trained_classifier(images: Tensor, labels: Tensor, batches: int) -> Classifier:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 8), (8, 16), (16, 32)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    model = Classifier(nn.Sequential(*layers, nn.Flatten()), nn.Linear(32 * 3 * 3, 10))
    # Pooling is several times faster on a CPU in this layout.
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    train_whole(model, batches_of(images, labels), batches, 0.005)
    return model


def problem_of(base: Classifier, images: Tensor, labels: Tensor, size: int, schedule: Schedule) -> Problem:
    """`size` turned digits, each paired with other, upright digits of its class."""
    chosen, source = torch.randperm(len(images)).tensor_split([size])
    source = source[:10_000]
    target = turned(images[chosen])
    same_class = (labels[chosen, None] == labels[source]).float()
    partners = images[source[same_class.multinomial(PARTNERS).T]]
    return Problem(
        base,
        batches_of(target, labels[chosen], partners),
        schedule,
        baseline_batches=schedule.fine_tuning,  # in mode 0, the last layer of every method gets this many
        priors={"T1": lambda _: torch.eye(3), "T2": lambda _: HALF_TURN},
        explicit=lambda: ImageConverter(1),
        softmax=lambda: ImageConverter(1, "softmax"),
        implicit=lambda: implicit_images(target.shape[1:]),
        coral=lambda: Coral(images[source], target, ridge=1.0),
        pix2pix=lambda: (UNet(1), patch_critic(1)),
    )


@torch.no_grad()
def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    answers = torch.cat([model(part).argmax(-1) for part in images.split(250)])
    return float((answers == labels).float().mean())


def draw_conversions(rows: dict[str, Tensor], path: Path) -> None:
    figure = Figure(figsize=(7, 0.62 * len(rows)), layout="constrained")
    for axes, (name, images) in zip(figure.subplots(len(rows)), rows.items(), strict=True):
        axes.imshow(np.hstack(list(images[:, 0].detach().numpy())), cmap="gray_r", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
    figure.savefig(path, dpi=100)


def main(mnist: Path, out: Path, seeds: int = 3, quick: bool = False, overwrite: Overwrite = False) -> None:
    """MNIST is an .npz with x_train, y_train, x_test and y_test. OUT gets the table and its figure."""
    with np.load(mnist) as arrays:
        images, test_images = (torch.tensor(arrays[name])[:, None] / 255 for name in ("x_train", "x_test"))
        labels, test_labels = (torch.tensor(arrays[name]).long() for name in ("y_train", "y_test"))
    test_images = turned(test_images)
    sizes, whole = ([20], 5) if quick else ([100, 1000, 2000], 2000)
    first, second, third = (2, 2, 2) if quick else (200, 100, 600)
    schedule = Schedule(
        pretraining=first, correspondence=second, fine_tuning=third, mode=0, learning_rate=0.004
    )
    runs, pictures = [], {"Domain B": test_images[:12]}

    def score(size: int | str, name: str, seed: int, model: nn.Module) -> None:
        runs.append(
            {"b": size, "model": name, "seed": seed, "Accuracy": accuracy(model, test_images, test_labels)}
        )
        print(runs[-1], flush=True)

    with staged(out, overwrite) as folder:
        for seed in range(seeds):
            torch.manual_seed(seed)
            base = trained_classifier(images, labels, whole)
            for size in sizes:
                problem = problem_of(base, images, labels, size, schedule)
                for name in METHODS:
                    model = run_method(name, problem)
                    score(size, name, seed, model)
                    if name != "Fine-tune":
                        pictures.setdefault(name, model.converter(pictures["Domain B"]))
            score("all", "A on B", seed, base)
            score("all", "B on B", seed, trained_classifier(turned(images), labels, whole))
        folder.mkdir()
        draw_conversions(pictures, folder / "figure.png")
        print(write_seed_table(folder, runs, PAPER))


if __name__ == "__main__":
    typer.run(main)
