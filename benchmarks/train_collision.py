"""Training the paper's network at its size. A clip is one labelled window of 15 frames."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from benchmarks import workloads
from explicit_da_ros.collision.fitting import Run, fit
from explicit_da_ros.collision.machine import open_machine
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.settings import PRESETS
from explicit_da_ros.collision.store import StoredClip, store_clips
from explicit_da_ros.collision.training import phase_2_stage
from explicit_da_ros.recordings.clips import Clip
from explicit_da_ros.recordings.image_messages import decode_image, to_bgr
from explicit_da_ros.recordings.message_types import IMAGE
from explicit_da_ros.recordings.video import VideoWriter

SETTINGS = PRESETS["paper"]
WINDOW = SETTINGS.input.steps


class Windows(Dataset[tuple[np.ndarray, int]]):
    """The baseline reads the same frames, already decoded and shrunk."""

    def __init__(self, clips: Sequence[StoredClip]) -> None:
        self._items = [(clip, stop) for clip in clips for stop in range(WINDOW, len(clip) + 1)]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        clip, stop = self._items[index]
        pixels = np.ascontiguousarray(clip.read(stop - WINDOW, stop)["input"])
        return pixels, int(clip.time_to_contact[stop - 1] <= SETTINGS.horizon)


def plain_loop(clips: Sequence[StoredClip], device: torch.device, batch: int, steps: int) -> None:
    network = CollisionNetwork(SETTINGS).to(device).train()
    optimiser, gpu = torch.optim.AdamW(network.parameters()), device.type == "cuda"
    windows = Windows(clips)
    sampler = torch.utils.data.RandomSampler(windows, num_samples=batch * steps)
    for pixels, labels in DataLoader(windows, batch, sampler=sampler, num_workers=8 * gpu, pin_memory=gpu):
        logits = network.head.logits(network.encode(pixels.to(device)))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, labels.to(device)).backward()
        optimiser.step()


def _stored_clips(folder: Path) -> list[StoredClip]:
    clips = [Clip(folder / f"{impact}.mp4", impact, str(impact), "benchmark") for impact in (None, 6.0)]
    for clip in clips:
        with VideoWriter(clip.path, SETTINGS.input.rate) as video:
            for raw in workloads.image_messages(SETTINGS.input.width, SETTINGS.input.height, 60):
                video.write(to_bgr(decode_image(raw, IMAGE)))
    return store_clips(clips, SETTINGS.input, folder / "rows")


def measure(device: str) -> dict[str, float]:
    """Milliseconds a clip: of CPU time on a CPU, of wall time on a GPU."""
    steps = 4 if device == "cpu" else 200
    stage = phase_2_stage(steps, SETTINGS.input)
    # Neighbouring windows of one sequence share their frames' CNN pass.
    windows_a_step = stage.batch * (stage.length - WINDOW + 1)

    def now() -> float:
        if device == "cpu":
            return time.process_time()
        torch.cuda.synchronize()
        return time.perf_counter()

    with tempfile.TemporaryDirectory() as folder:
        clips = _stored_clips(Path(folder))
        # The baseline goes first, because `open_machine` tunes the whole process's allocator.
        plain_loop(clips, torch.device(device), stage.batch, 1)
        start = now()
        plain_loop(clips, torch.device(device), stage.batch, steps)
        times = {"baseline_ms": 1000 * (now() - start) / (steps * stage.batch)}
        with open_machine(device) as machine:
            run = Run(Path(folder), machine)
            fit(CollisionNetwork(SETTINGS), clips, stage.model_copy(update={"steps": 1}), run)
            for name, length, count in (
                ("ours_ms", stage.length, windows_a_step),
                ("unshared_ms", WINDOW, stage.batch),
            ):
                # With batch normalisation learning, as in the baseline.
                timed, start = stage.model_copy(update={"length": length, "frozen_statistics": False}), now()
                fit(CollisionNetwork(SETTINGS), clips, timed, run)
                times[name] = 1000 * (now() - start) / (steps * count)
    return times
