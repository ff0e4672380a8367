"""The three training steps of Scheel et al., for images and sequences alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from explicit_da_ros.adaptation.converters import Adapted, ExplicitConverter
from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.progress import progress

PARTNERS = 5  # source samples that correspond to each target sample


@dataclass(frozen=True)
class Batch:
    """Samples of one domain. A unit is an image, shape (n,), or a frame, shape (n, time)."""

    inputs: Tensor  # (*units, *sample)
    labels: Tensor  # (*units)
    weights: Tensor  # (*units); 0 for an ignored unit
    partners: Tensor  # (PARTNERS, *units, *converted sample): corresponding samples of the source domain


Draw = Callable[[], Batch]
Prior = Callable[[Batch], Tensor]  # the pre-training target: matrices that broadcast over the units
TaskLoss = Callable[[Tensor, Batch], Tensor]  # of the logits


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1e-9)


def cross_entropy(logits: Tensor, batch: Batch) -> Tensor:
    losses = functional.cross_entropy(logits.movedim(-1, 1), batch.labels, reduction="none")
    return weighted_mean(losses, batch.weights)


def pretraining_loss(matrices: Tensor, targets: Tensor, batch: Batch) -> Tensor:
    """Equation 3."""
    return weighted_mean(torch.linalg.matrix_norm(matrices - targets), batch.weights)


def correspondence_loss(converted: Tensor, batch: Batch) -> Tensor:
    """Equation 4."""
    differences = converted - batch.partners
    return weighted_mean(differences.flatten(batch.weights.ndim + 1).norm(dim=-1).mean(0), batch.weights)


def optimise(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[Batch], Tensor],
    draw: Draw,
    batches: int,
    learning_rate: float,
    description: str,
    weight_decay: float = 0.0,
) -> None:
    """AdamW with a learning rate that falls to 0. Only `parameters` change."""
    if not batches:
        return
    trained = list(parameters)
    optimiser = torch.optim.AdamW(trained, learning_rate, weight_decay=weight_decay, fused=True)
    rates = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, batches)
    for _ in progress(range(batches), description):
        optimiser.zero_grad()
        loss(draw()).backward(inputs=trained)
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        rates.step()


def adapt(
    model: Adapted,
    draw: Draw,
    schedule: Schedule,
    prior: Prior | None = None,
    task_loss: TaskLoss = cross_entropy,
) -> None:
    """Train the converter and the base model's last layer in place. With no prior, step 1 is left out."""
    converter, base = model.converter, model.base
    base.body.requires_grad_(False)
    model.train()  # cuDNN's LSTM refuses a backward pass in evaluation mode

    def run(modules: list[nn.Module], loss: Callable[[Batch], Tensor], batches: int, name: str) -> None:
        parameters = [parameter for module in modules for parameter in module.parameters()]
        optimise(parameters, loss, draw, batches, schedule.learning_rate, name, schedule.weight_decay)

    def pretraining(batch: Batch) -> Tensor:
        assert prior is not None and isinstance(converter, ExplicitConverter)
        return pretraining_loss(converter.matrices(batch.inputs), prior(batch), batch)

    def correspondence(batch: Batch) -> Tensor:
        return correspondence_loss(converter(batch.inputs), batch)

    def fine_tuning(batch: Batch) -> Tensor:
        with torch.set_grad_enabled(schedule.mode != 0):
            converted = converter(batch.inputs)
        loss = task_loss(base(converted), batch)
        if schedule.mode == 1:
            return loss + schedule.correspondence_weight * correspondence_loss(converted, batch)
        return loss

    run([converter], pretraining, schedule.pretraining if prior else 0, "1/3 Pre-training")
    run([converter], correspondence, schedule.correspondence, "2/3 Correspondences")
    tuned: list[nn.Module] = [base.head] if schedule.mode == 0 else [base.head, converter]
    run(tuned, fine_tuning, schedule.fine_tuning, "3/3 Fine-tuning")
    model.eval()


def train_whole(
    model: nn.Module, draw: Draw, batches: int, learning_rate: float, task_loss: TaskLoss = cross_entropy
) -> None:
    """Train every layer of a base model on one domain."""

    def loss(batch: Batch) -> Tensor:
        return task_loss(model(batch.inputs), batch)

    optimise(model.train().parameters(), loss, draw, batches, learning_rate, "Training")
    model.eval()
