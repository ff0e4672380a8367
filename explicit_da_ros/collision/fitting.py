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
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from explicit_da_ros.bundle.store import sha256
from explicit_da_ros.collision.batches import Batches
from explicit_da_ros.collision.losses import WEIGHTS, Losses
from explicit_da_ros.collision.machine import Machine
from explicit_da_ros.collision.network import CollisionNetwork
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
    extra_targets: bool = True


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
    )
    name = f"{stage.name}-{sha256(repr((inputs, stage, run.seed, machine.processes)).encode())[:12]}"
    checkpoint = run.work / "checkpoints" / f"{name}.pt"
    optimiser = _optimiser(network.head if stage.frozen_encoder else network, stage)
    scaler = torch.amp.GradScaler(machine.device.type, enabled=machine.precision == torch.float16)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "scaler": scaler}
    first = _restore(checkpoint, parts)
    if first < stage.steps:
        features = None
        if stage.frozen_encoder:
            # Every other clip is mirrored, so that traffic keeps to either side.
            numbered = progress(list(enumerate(clips)), "Encoding clips")
            features = [
                clip_features(network, clip, index % 2 == 1).half().numpy() for index, clip in numbered
            ]
        seed = (run.seed, machine.rank, int(name[-8:], 16))
        batches = Batches(clips, network.settings, stage.batch, stage.length, seed, features, saliency)
        loader = DataLoader(
            batches,
            batch_size=None,
            sampler=range(first, stage.steps),
            num_workers=machine.loaders,
            pin_memory=machine.device.type == "cuda",
        )
        losses, saved = _training_mode(network, stage, machine), time.monotonic()
        with SummaryWriter(run.work / "logs" / name / f"process-{machine.rank}") as log:
            for step, batch in enumerate(
                progress(loader, f"Training: {stage.name}", stage.steps - first), first
            ):
                torch.manual_seed(hash((*seed, step)))
                for group in optimiser.param_groups:
                    group["lr"] = stage.learning_rate * _schedule(step, stage.steps)
                with machine.autocast():
                    terms = losses(
                        {key: value.to(machine.device, non_blocking=True) for key, value in batch.items()}
                    )
                optimiser.zero_grad()
                scaler.scale(sum(WEIGHTS[key] * term for key, term in terms.items())).backward()
                scaler.unscale_(optimiser)
                nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
                scaler.step(optimiser)
                scaler.update()
                if step % LOG_STEPS == 0:
                    for key, term in terms.items():
                        log.add_scalar(f"loss/{key}", term.item(), step)
                if machine.rank == 0 and (
                    step + 1 == stage.steps or time.monotonic() > saved + CHECKPOINT_SECONDS
                ):
                    with staged(checkpoint, overwrite=True) as draft:
                        torch.save(
                            {"step": step + 1} | {key: part.state_dict() for key, part in parts.items()},
                            draft,
                        )
                    saved = time.monotonic()
    machine.share(network)
    network.eval()


def _optimiser(module: nn.Module, stage: Stage) -> torch.optim.Optimizer:
    matrices = [parameter for parameter in module.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in module.parameters() if parameter.ndim <= 1]
    groups = [{"params": matrices, "weight_decay": stage.weight_decay}, {"params": others, "weight_decay": 0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _restore(checkpoint: Path, parts: Mapping[str, Any]) -> int:
    """Load a checkpoint if there is one, and return the next step."""
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return int(state["step"])


def _training_mode(network: CollisionNetwork, stage: Stage, machine: Machine) -> nn.Module:
    losses = Losses(network, stage.extra_targets).train()
    if stage.frozen_statistics:
        network.encoder.eval()
    return DistributedDataParallel(losses, find_unused_parameters=True) if machine.processes > 1 else losses


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then half a cosine."""
    return min((step + 1) / (0.02 * steps + 5), 1) * (0.5 + 0.5 * math.cos(math.pi * step / steps))
