"""The optimisation loop: on one device or many, with mixed precision, logs and checkpoints."""

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.amp import GradScaler
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from explicit_da_ros.arrays import Floats
from explicit_da_ros.bundle.store import sha256
from explicit_da_ros.collision.batches import Batches
from explicit_da_ros.collision.losses import WEIGHTS, Losses
from explicit_da_ros.collision.machine import Machine
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.optimiser import optimisers
from explicit_da_ros.collision.scoring import clip_features
from explicit_da_ros.collision.store import StoredClip
from explicit_da_ros.outputs import staged
from explicit_da_ros.progress import progress
from explicit_da_ros.settings import Settings

CHECKPOINT_SECONDS = 60.0
LOG_STEPS = 20


class Stage(Settings):
    name: str
    steps: int = Field(ge=0)
    batch: int = Field(ge=1)  # sequences a step, in each process
    length: int = Field(ge=1)  # rows a sequence; 1 teaches the CNN fastest, because no two rows are alike
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    frozen_encoder: bool = False  # train only the head, on features that are computed once
    frozen_statistics: bool = False  # keep the normalisation, which a few clips would estimate badly


@dataclass(frozen=True)
class Run:
    work: Path  # holds decoded clips, checkpoints and logs
    machine: Machine
    seed: int = 0


def weights_fingerprint(network: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in network.state_dict().values():
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()


def fit(
    network: CollisionNetwork,
    clips: Sequence[StoredClip],
    stage: Stage,
    run: Run,
    saliency: Mapping[Path, Path] | None = None,
) -> None:
    """Train in place. A stage that began before, with the same weights, clips and settings, carries on."""
    if not stage.steps:
        return
    machine = run.machine
    network.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    inputs = (
        [clip.file.name for clip in clips],
        network.settings.horizon,
        weights_fingerprint(network),
        bool(saliency),
        machine.precision,
    )
    name = f"{stage.name}-{sha256(repr((inputs, stage, run.seed, machine.processes)).encode())[:12]}"
    checkpoint = run.work / "checkpoints" / f"{name}.pt"
    updaters = optimisers(network.head if stage.frozen_encoder else network, stage.weight_decay)
    scaler = GradScaler(machine.device.type, enabled=machine.precision == torch.float16)
    parts: dict[str, Any] = {"network": network, "scaler": scaler, **updaters}
    first = _restore(checkpoint, parts)
    if first < stage.steps:
        seed = (run.seed, machine.rank, int(sha256(stage.name.encode())[:8], 16))
        features = _frozen_features(network, clips) if stage.frozen_encoder else None
        loader = DataLoader(
            Batches(clips, network.settings, stage.batch, stage.length, seed, features, saliency),
            batch_size=None,
            sampler=range(first, stage.steps),
            num_workers=machine.loaders,
            pin_memory=machine.device.type == "cuda",
        )
        batches = progress(loader, f"Training: {stage.name}", stage.steps - first)
        losses, due = _training_mode(network, stage, machine), time.monotonic() + CHECKPOINT_SECONDS
        with SummaryWriter(run.work / "logs" / name / f"process-{machine.rank}") as log:
            for step, batch in enumerate(batches, first):
                torch.manual_seed(hash((*seed, step)))
                batch = {key: value.to(machine.device, non_blocking=True) for key, value in batch.items()}
                with machine.autocast():
                    terms = losses(batch)
                rate = stage.learning_rate * _schedule(step, stage.steps)
                _descend(terms, network, list(updaters.values()), scaler, rate)
                for key, term in terms.items() if step % LOG_STEPS == 0 else ():
                    log.add_scalar(f"loss/{key}", term.item(), step)
                if machine.rank == 0 and (step + 1 == stage.steps or time.monotonic() > due):
                    _save(checkpoint, parts, step + 1)
                    due = time.monotonic() + CHECKPOINT_SECONDS
    machine.share(network)
    network.eval()


def _frozen_features(network: CollisionNetwork, clips: Sequence[StoredClip]) -> list[Floats]:
    # Every other clip is mirrored, so that traffic keeps to either side.
    numbered = enumerate(progress(clips, "Encoding clips"))
    return [clip_features(network, clip, index % 2 == 1).half().numpy() for index, clip in numbered]


def _descend(
    terms: Mapping[str, Tensor],
    network: nn.Module,
    updaters: Sequence[Optimizer],
    scaler: GradScaler,
    rate: float,
) -> None:
    network.zero_grad()
    scaler.scale(torch.stack([WEIGHTS[key] * term for key, term in terms.items()]).sum()).backward()
    for optimiser in updaters:
        scaler.unscale_(optimiser)
    nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
    for optimiser in updaters:
        for group in optimiser.param_groups:
            group["lr"] = rate
        scaler.step(optimiser)
    scaler.update()


def _save(checkpoint: Path, parts: Mapping[str, Any], next_step: int) -> None:
    with staged(checkpoint, overwrite=True) as draft:
        torch.save({"step": next_step} | {name: part.state_dict() for name, part in parts.items()}, draft)


def _restore(checkpoint: Path, parts: Mapping[str, Any]) -> int:
    """Load a checkpoint if there is one, and return the next step."""
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return int(state["step"])


def _training_mode(network: CollisionNetwork, stage: Stage, machine: Machine) -> nn.Module:
    losses = Losses(network).train()
    if stage.frozen_statistics:
        network.encoder.eval()
    return (
        DistributedDataParallel(losses, find_unused_parameters=stage.frozen_encoder)
        if machine.processes > 1
        else losses
    )


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then half a cosine."""
    return min((step + 1) / (0.02 * steps + 5), 1) * (0.5 + 0.5 * math.cos(math.pi * step / steps))
