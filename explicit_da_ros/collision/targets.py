"""Extra training targets that a simulator can give. They lie beside a clip, and are optional."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.errors import InputError

# Each map is 0 to 255, and is multiplied by the share of its pixel that road users cover.
MAP_NAMES = ("road_user", "looming", "threat")
MAP_SHRINK = 4  # of the maps that the simulator writes; any size with the video's shape is read
MAP_STRIDE = 8  # input pixels per cell of the maps that a network draws


def encode_rate(rate: Floats) -> Floats:
    """A rate of growth in the image (1/s) as a map value. The steps are finest around one in two seconds."""
    return 255 * (0.25 + 0.75 * np.tanh(rate)).clip(0, 1)


def targets_path(clip: Path) -> Path:
    return clip.with_name(f"{clip.name}.targets.npz")


@dataclass(frozen=True)
class Targets:
    time: Floats  # (n,) s from the clip's first frame
    time_to_contact: Floats  # (n,) s if the driver did nothing new; infinite for none, NaN for unknown
    maps: Pixels  # (n, height, width, 3), in the order of `MAP_NAMES`

    def save(self, path: Path) -> None:
        np.savez_compressed(path, time=self.time, time_to_contact=self.time_to_contact, maps=self.maps)

    @classmethod
    def load(cls, path: Path) -> "Targets":
        try:
            with np.load(path) as arrays:
                targets = cls(arrays["time"], arrays["time_to_contact"], arrays["maps"])
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        rows, maps = targets.time.shape, targets.maps
        if maps.ndim != 4 or maps.shape[3] != len(MAP_NAMES) or maps.dtype != np.uint8 or not maps.size:
            raise InputError(f"{path}: maps must be bytes of the shape (frames, height, width, 3)")
        if rows != maps.shape[:1] or rows != targets.time_to_contact.shape:
            raise InputError(f"{path}: time, time_to_contact and maps differ in length")
        return targets
