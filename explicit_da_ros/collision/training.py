"""The paper's two phases, from clips to a network with its threshold."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from explicit_da_ros.collision.fitting import Run, Stage, fit
from explicit_da_ros.collision.metrics import choose_threshold, false_warnings_per_hour, hours_judged
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.saliency import store_saliency
from explicit_da_ros.collision.scoring import clip_trace
from explicit_da_ros.collision.settings import CollisionSettings, Input
from explicit_da_ros.collision.store import StoredClip, store_clips
from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.clips import Clip

DANGER_MARGIN = 1.0  # s beyond the horizon in which a warning is early, not false
FEWEST_WARNINGS = 3  # that the asked rate must allow in the safe driving at hand, to be confirmed by it


def phase_1_stages(steps: int, settings: Input) -> list[Stage]:
    """The CNN on single frames, then the LSTM on its features, then both together."""
    return [
        Stage(name="frames", steps=steps, batch=32, length=1, learning_rate=5e-3),
        Stage(
            name="head",
            steps=steps // 3,
            batch=64,
            length=settings.steps,
            learning_rate=2e-3,
            frozen_encoder=True,
        ),
        phase_2_stage(steps // 10, settings).model_copy(update={"name": "windows", "learning_rate": 1e-4}),
    ]


def phase_2_stage(steps: int, settings: Input) -> Stage:
    length = settings.steps + 4
    return Stage(
        name="transfer", steps=steps, batch=4, length=length, learning_rate=3e-4, frozen_statistics=True
    )


def split_by_group(clips: Sequence[Clip], shares: Sequence[float], seed: int) -> list[list[Clip]]:
    """The clips for training, then one held-out part for each share. Every part gets crashes."""
    crashed = {clip.group for clip in clips if clip.impact_time is not None}
    if len(crashed) <= len(shares):
        raise InputError(
            f"the clips hold crashes in {len(crashed)} groups; at least {len(shares) + 1} are needed,"
            " because whole groups are held out"
        )
    rng, part_of = np.random.default_rng(seed), {}
    for kind in (crashed, {clip.group for clip in clips} - crashed):
        groups = rng.permutation(sorted(kind)).tolist()
        for part, share in enumerate(shares, 1):
            for _ in range(min(max(round(share * len(kind)), 1), len(groups) - 1)):
                part_of[groups.pop()] = part
    return [[clip for clip in clips if part_of.get(clip.group, 0) == part] for part in range(len(shares) + 1)]


def decode(clips: Sequence[Clip], settings: Input, run: Run) -> list[StoredClip]:
    with run.machine.first_alone():
        stored = store_clips(clips, settings, run.work / "rows", torch.get_num_threads())
    if (empty := [one.clip.path for one in stored if not len(one)]) and run.machine.rank == 0:
        logging.getLogger(__name__).warning(
            "warning: %d clips, such as %s, go unused: a clip needs %s", len(empty), empty[0], settings.needs
        )
    return stored


def train(
    settings: CollisionSettings, clips: Sequence[StoredClip], stages: Sequence[Stage], run: Run
) -> CollisionNetwork:
    """Phase 1: from random weights."""
    torch.manual_seed(run.seed)
    network = CollisionNetwork(settings)
    for stage in stages:
        fit(network, clips, stage, run)
    return network


def transfer(
    source: CollisionNetwork, clips: Sequence[StoredClip], stage: Stage, run: Run, with_maps: bool = True
) -> CollisionNetwork:
    """Phase 2: from the source's weights and LSTM state, with a preliminary run's maps as more views."""
    saliency = None
    if with_maps:
        preliminary = copy.deepcopy(source)
        fit(
            preliminary,
            clips,
            stage.model_copy(update={"name": "preliminary", "steps": stage.steps // 4}),
            run,
        )
        with run.machine.first_alone():
            saliency = store_saliency(preliminary, clips, run.work / "saliency")
    network = copy.deepcopy(source)
    fit(network, clips, stage, run, saliency)
    return network


def check_safe_driving(held_out: Sequence[StoredClip], settings: CollisionSettings) -> None:
    """Refuse, before any training, clips on which no threshold could be set."""
    if not any(_safe_steps(clip, settings) for clip in held_out):
        raise InputError("the held-out clips hold no safe driving to set the threshold on; add safe clips")


def _safe_steps(clip: StoredClip, settings: CollisionSettings) -> int:
    """How many of a clip's verdicts come before any danger."""
    safe = np.logical_and.accumulate(clip.time_to_contact > settings.horizon + DANGER_MARGIN)
    return int((safe & (clip.labels["age"] >= settings.input.steps - 1)).sum())


def set_threshold(
    network: CollisionNetwork, held_out: Sequence[StoredClip], per_hour: float
) -> dict[str, Any]:
    """Set the network's threshold on the safe driving in these clips, and say what it rests on."""
    settings, safe = network.settings, []
    for clip in progress(held_out, "Setting the threshold"):
        if steps := _safe_steps(clip, settings):
            trace = clip_trace(network, clip)
            safe.append(replace(trace, time=trace.time[:steps], score=trace.score[:steps]))
    decision = choose_threshold(safe, settings.decision, per_hour)
    hours = hours_judged(safe)
    confirmed = per_hour * hours >= FEWEST_WARNINGS
    if not confirmed:  # a short quiet stretch is no reason to warn more readily than before
        decision = max(decision, settings.decision, key=lambda one: one.threshold)
    network.settings = settings.model_copy(update={"decision": decision})
    return {
        "asked_per_hour": per_hour,
        "measured_per_hour": false_warnings_per_hour(safe, decision),
        "safe_minutes": 60 * hours,
        "confirmed": confirmed,
    }


def record(
    clips: Sequence[StoredClip], stages: Sequence[Stage], run: Run, basis: dict[str, Any]
) -> dict[str, Any]:
    """How a network was made, for its bundle."""
    return {
        "clips": len(clips),
        "crashes": sum(clip.clip.impact_time is not None for clip in clips),
        "frames": sum(map(len, clips)),
        "stages": [stage.model_dump() for stage in stages],
        "seed": run.seed,
        "processes": run.machine.processes,
        "false_warnings": basis,
    }
