"""Random training batches. A batch depends only on its seed, so a resumed run sees the same ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch.utils.data import Dataset

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.collision.inputs import FLOW_X, ZERO
from explicit_da_ros.collision.settings import CollisionSettings
from explicit_da_ros.collision.store import StoredClip
from explicit_da_ros.collision.targets import MAP_STRIDE
from explicit_da_ros.collision.views import as_view, read_saliency
from explicit_da_ros.errors import InputError

COLLISION_SHARE = 0.3  # of the sequences, however rare crashes are in the data
VIEW_SHARE = 0.3  # of the sequences, which show one of their three maps where there are any
MAX_SHIFT = 3  # pixels


class Batches(Dataset[dict[str, NDArray[Any]]]):
    """Item n is the batch of step n: `size` sequences of `length` rows."""

    def __init__(
        self,
        clips: Sequence[StoredClip],
        settings: CollisionSettings,
        size: int,
        length: int,
        seed: Sequence[int],
        features: Sequence[Floats] | None = None,
        saliency: Mapping[Path, Path] | None = None,
    ) -> None:
        """With `features` (by clip), batches hold those and no inputs. `saliency` is by row file."""
        self._clips, self._size, self._length, self._seed = clips, size, length, seed
        self._features, self._saliency = features, saliency
        self._motion = settings.input.kind == "motion"
        labels = np.concatenate([clip.labels for clip in clips])
        self._starts = np.cumsum([0, *map(len, clips)])
        usable = labels["age"] >= min(length, settings.input.steps) - 1
        contact = labels["time_to_contact"]
        self._ends = [
            np.flatnonzero(usable & kind)
            for kind in (contact > settings.horizon, contact <= settings.horizon)
        ]
        window = f"{settings.input.window / settings.input.rate:g} s"
        if not len(self._ends[0]):
            raise InputError(f"the training clips hold no safe driving of {window} or more")
        if not len(self._ends[1]):
            raise InputError(
                f"the training clips hold no crash with {window} of video before its impact_time"
            )

    def __getitem__(self, step: int) -> dict[str, NDArray[Any]]:
        rng = np.random.default_rng([*self._seed, step])
        pools = (self._ends[int(crash)] for crash in rng.random(self._size) < COLLISION_SHARE)
        sequences = [self._sequence(rng, int(pool[rng.integers(len(pool))])) for pool in pools]
        batch = {name: np.stack([sequence[name] for sequence in sequences]) for name in sequences[0]}
        if "inputs" in batch:
            shift = rng.integers(-MAX_SHIFT, MAX_SHIFT + 1, 2).tolist()
            batch["inputs"], maps = (
                np.roll(batch["inputs"], shift, axis=(2, 3)),
                batch["maps"] / np.float32(255),
            )
            for axis, pixels in enumerate(shift, 2):
                maps += abs(pixels) / MAP_STRIDE * (np.roll(maps, np.sign(pixels), axis) - maps)
            batch["maps"] = maps
        return batch

    def _sequence(self, rng: Generator, end: int) -> dict[str, NDArray[Any]]:
        index = int(np.searchsorted(self._starts, end, "right")) - 1
        clip, stop = self._clips[index], end - self._starts[index] + 1
        start = stop - min(self._length, clip.labels["age"][stop - 1] + 1)
        # A sequence that would begin before its clip repeats the first row, with no label.
        wanted = np.arange(stop - self._length, stop)
        rows = wanted.clip(start)
        sequence = {
            "time_to_contact": np.where(wanted < start, np.float32("nan"), clip.time_to_contact[rows])
        }
        if self._features is not None:
            return sequence | {"features": self._features[index][rows]}
        stored = clip.read(start, stop)
        inputs = stored["input"]
        if self._saliency and rng.random() < VIEW_SHARE:
            saliency = read_saliency(self._saliency[clip.file], inputs.shape[1:3], start, stop)
            inputs = as_view(inputs, saliency[..., rng.integers(saliency.shape[-1])])
        inputs, maps = self._augment(rng, inputs, stored["maps"])
        rows -= start
        return sequence | {"inputs": inputs[rows], "maps": maps[rows], "has_maps": stored["has_maps"][rows]}

    def _augment(self, rng: Generator, inputs: Pixels, maps: Pixels) -> tuple[Pixels, Pixels]:
        """Both are (rows, height, width, channels)."""
        if rng.random() < 0.5:
            inputs, maps = mirror(inputs), maps[:, :, ::-1]
        if self._motion:
            # No single cue may be relied on: real footage looks different, and its flow is often wrong.
            change = rng.random()
            if change < 0.15:
                for channel in range(FLOW_X):
                    inputs[..., channel] = -inputs[..., channel]
            elif change < 0.3:
                inputs[..., rng.choice([0, 1, 2])] = ZERO
            elif change < 0.35:
                inputs[..., FLOW_X:] = ZERO
        return inputs, maps


def mirror(inputs: Pixels) -> Pixels:
    """Inputs (rows, height, width, channels) with left and right swapped."""
    pixels = np.stack([cv2.flip(row, 1) for row in inputs])
    if pixels.shape[-1] > FLOW_X:
        pixels[..., FLOW_X] = -pixels[..., FLOW_X]  # bytes wrap, which reflects them about ZERO
    return pixels
