import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.collision import fitting, training
from explicit_da_ros.collision.batches import VIEW_SHARE, Batches
from explicit_da_ros.collision.bundles import load_network
from explicit_da_ros.collision.evaluation import trace_clips
from explicit_da_ros.collision.fitting import Run, Stage, weights_fingerprint
from explicit_da_ros.collision.machine import Machine
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.collision.saliency import store_saliency
from explicit_da_ros.collision.scoring import clip_trace
from explicit_da_ros.collision.settings import CollisionSettings, Decision, Input
from explicit_da_ros.collision.store import store_clips
from explicit_da_ros.collision.targets import Targets, targets_path
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.clips import Clip, read_clips, write_clips

SMALL = CollisionSettings(input=Input(width=32, height=32))
SIZE = ("--width", 32, "--height", 32)
CPU = Machine(torch.device("cpu"))


@pytest.fixture(scope="module")
def stored(footage, tmp_path_factory):
    return store_clips(read_clips(footage), SMALL.input, tmp_path_factory.mktemp("rows"))


def test_train_learns_and_logs(cli, footage, tmp_path):
    done = cli("collision", "train", footage, "--out", tmp_path / "model", "--steps", 60, *SIZE)
    assert "too little to confirm" in done.stdout
    crash, safe = trace_clips(read_clips(footage)[:2], {"": CollisionPredictor(tmp_path / "model")})[""]
    assert crash.score[-5] > 0.5 > safe.score.max()
    (log,) = (tmp_path / "model.work" / "logs").glob("frames-*/*")
    assert len(EventAccumulator(str(log)).Reload().Scalars("loss/collision")) == 3


def test_an_interrupted_run_resumes_to_the_same_weights(stored, tmp_path, monkeypatch):
    stages = [Stage(name="frames", steps=6, batch=4, length=2, learning_rate=1e-2)]
    whole = training.train(SMALL, stored, stages, Run(tmp_path / "whole", CPU))
    read, asked = Batches.__getitem__, []

    def interrupted_once(batches, step):
        asked.append(step)
        if len(asked) == 4:
            raise KeyboardInterrupt
        return read(batches, step)

    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Batches, "__getitem__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        training.train(SMALL, stored, stages, Run(tmp_path, CPU))
    resumed = training.train(SMALL, stored, stages, Run(tmp_path, CPU))
    assert asked == [0, 1, 2, 3, 3, 4, 5]
    assert weights_fingerprint(resumed) == weights_fingerprint(whole)
    assert weights_fingerprint(
        training.train(SMALL, stored, stages, Run(tmp_path, CPU, 1))
    ) != weights_fingerprint(whole)


def test_two_processes_train_under_torchrun_in_mixed_precision(footage, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--no-python", sys.executable]
    launcher += ["-c", "from explicit_da_ros.cli.main import main; main()"]
    command = [
        "collision",
        "train",
        footage,
        "--out",
        tmp_path / "model",
        "--steps",
        3,
        "--precision",
        "bf16",
        *SIZE,
    ]
    subprocess.run(
        [*launcher, *map(str, command)],
        check=True,
        timeout=300,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert Bundle.open(tmp_path / "model", "collision").description.training["processes"] == 2
    assert len(list((tmp_path / "model.work" / "logs").glob("frames-*/process-*"))) == 2


def test_transfer_starts_from_the_source_and_reports_before_and_after(cli, untrained, footage, tmp_path):
    source, bundle = untrained
    done = cli("collision", "transfer", footage, "--model", bundle, "--out", tmp_path / "mine", "--steps", 4)
    assert all(word in done.stdout for word in ("before", "after", "chance can decide", "The threshold is"))
    moved = load_network(Bundle.open(tmp_path / "mine", "collision"))
    assert 0 < (moved.head.state - source.head.state).abs().max() < 0.01
    assert len(list((tmp_path / "mine.work" / "saliency").glob("*/*.maps"))) == 4
    record = json.loads((tmp_path / "mine" / "model.json").read_text())["training"]
    assert (
        record["source_weights_sha256"]
        == Bundle.open(bundle, "collision").description.sha256["weights.safetensors"]
    )


def test_training_sees_what_the_predictor_sees_and_nothing_from_the_impact_on(untrained, footage, tmp_path):
    network, bundle = untrained
    crash = read_clips(footage)[0]
    (clip,) = store_clips([crash], network.settings.input, tmp_path)
    (live,) = trace_clips([crash], {"": CollisionPredictor(bundle)})[""]
    assert clip.labels["time"][-1] == live.time[-1] == pytest.approx(2.9)
    np.testing.assert_allclose(clip_trace(network, clip).score, live.score, atol=1e-5)


def test_a_changed_label_is_not_served_from_the_cache(footage, tmp_path):
    crash = read_clips(footage)[0]
    first, second = store_clips([crash, replace(crash, impact_time=2.0)], SMALL.input, tmp_path)
    assert len(first) - len(second) == 10


def test_splits_keep_groups_whole_and_give_each_part_a_crash(tmp_path):
    clips = [Clip(tmp_path / str(n), 3.0 if n % 9 == 0 else None, str(n // 3), "") for n in range(30)]
    parts = training.split_by_group(clips, [0.15, 0.25], seed=0)
    assert sum(len({clip.group for clip in part}) for part in parts) == 10
    assert sum(map(len, parts)) == 30
    assert all(any(clip.impact_time for clip in part) for part in parts)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"impact_time": None}, (), "crashes in 0 groups"),
        ({"impact_time": 3000.0}, (), "give it in seconds"),
        ({"impact_time": 2.0}, (), "no safe driving"),
        ({}, ("--width", 50), "multiples of 16"),
        ({}, ("--device", "cuda:9"), "not available"),
    ],
)
def test_unusable_input_is_refused_before_training(cli, footage, tmp_path, change, options, cause):
    write_clips(tmp_path, [replace(clip, **change) for clip in read_clips(footage)[:4]])
    assert cause in cli("collision", "train", tmp_path, "--out", tmp_path / "model", *options).stderr
    assert not (tmp_path / "model").exists()


def test_damaged_targets_are_named(tmp_path):
    file = tmp_path / "clip.mp4.targets.npz"
    Targets(np.zeros(2), np.zeros(3), np.zeros((2, 4, 8, 3), np.uint8)).save(file)
    with pytest.raises(InputError, match="differ in length"):
        Targets.load(file)
    file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(InputError, match="is damaged"):
        Targets.load(file)


def test_targets_of_another_time_axis_are_refused(footage, tmp_path):
    clip = replace(read_clips(footage)[0], path=Path(shutil.copy(footage / "0_crash.mp4", tmp_path)))
    Targets(np.arange(30) * 100.0, np.ones(30), np.zeros((30, 4, 8, 3), np.uint8)).save(
        targets_path(clip.path)
    )
    with pytest.raises(InputError, match="must be in seconds"):
        store_clips([clip], SMALL.input, tmp_path)


def test_a_little_quiet_driving_does_not_lower_the_threshold(stored):
    network = CollisionNetwork(SMALL.model_copy(update={"decision": Decision(threshold=0.95)}))
    assert not training.set_threshold(network, stored, 10)["confirmed"]
    assert network.settings.decision.threshold == 0.95
    assert training.set_threshold(network, stored, 1e5)["confirmed"]
    assert network.settings.decision.threshold < 0.95


def test_some_samples_show_a_map_in_place_of_the_picture(stored, tmp_path):
    saliency = store_saliency(CollisionNetwork(SMALL), stored, tmp_path)
    for file in saliency.values():
        file.write_bytes(bytes(file.stat().st_size))

    def flat_share(maps):
        pictures = Batches(stored, SMALL, 400, 1, [0], saliency=maps)[0]["inputs"][..., 0]
        return (np.ptp(pictures, axis=(1, 2, 3)) == 0).mean()

    assert flat_share(saliency) - flat_share(None) == pytest.approx(VIEW_SHARE, abs=0.08)
