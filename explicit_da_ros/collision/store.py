"""Clips decoded once into network inputs on disk, from where training reads only the rows that it needs."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explicit_da_ros.arrays import Floats
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.pictures import crop_of, magnify
from explicit_da_ros.collision.settings import MAX_GAP, Input
from explicit_da_ros.collision.targets import MAP_NAMES, MAP_STRIDE, Targets, targets_path
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.clips import Clip
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.video import read_frames

VERSION = 1  # of the stored rows; part of their name, so that a change never reads old ones
STAMP_TOLERANCE = 1e-3  # s
MAX_IMPACT_AFTER_END = 10.0  # s; a later impact is in the wrong unit, or counts from another origin


def row_type(settings: Input) -> np.dtype[Any]:
    """One of the model's steps."""
    grid = (settings.height // MAP_STRIDE, settings.width // MAP_STRIDE, len(MAP_NAMES))
    return np.dtype(
        [
            ("time", "f8"),
            ("time_to_contact", "f4"),
            ("age", "i4"),  # rows since the stream last restarted
            ("has_maps", "?"),
            ("maps", "u1", grid),
            ("input", "u1", (settings.height, settings.width, settings.channels)),
        ]
    )


@dataclass(frozen=True)
class StoredClip:
    clip: Clip
    file: Path
    row: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.labels)

    def read(self, start: int, stop: int) -> NDArray[Any]:
        return np.fromfile(self.file, self.row, stop - start, offset=start * self.row.itemsize)

    def chunks(self, size: int) -> Iterator[NDArray[Any]]:
        return (self.read(start, start + size) for start in range(0, len(self), size))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """Every row's `time`, `time_to_contact` and `age`."""
        small = np.dtype([(name, self.row[name]) for name in ("time", "time_to_contact", "age")])
        if not self.file.stat().st_size:
            return np.zeros(0, small)
        return np.memmap(self.file, self.row, "r")[list(small.names or ())].astype(small).view(np.ndarray)

    @property
    def time_to_contact(self) -> Floats:
        return self.labels["time_to_contact"]


def store_clips(clips: Sequence[Clip], settings: Input, folder: Path, threads: int = 1) -> list[StoredClip]:
    """Decode the clips that `folder` lacks, or that have changed since."""

    def store(clip: Clip) -> StoredClip:
        stored = StoredClip(clip, folder / f"{_fingerprint(clip, settings)}.rows", row_type(settings))
        if not stored.file.exists():
            with staged(stored.file, overwrite=True) as draft, draft.open("wb") as file:
                file.writelines(row.tobytes() for row in _rows(clip, settings))
        return stored

    pool = ThreadPoolExecutor(threads)
    try:
        return list(progress(pool.map(store, clips), "Decoding clips", len(clips)))
    finally:
        pool.shutdown(cancel_futures=True)


def _fingerprint(clip: Clip, settings: Input) -> str:
    files = [*(sorted(clip.path.iterdir()) if clip.path.is_dir() else [clip.path]), targets_path(clip.path)]
    states = [
        (str(file.resolve()) + (clip.topic or ""), file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.exists()
    ]
    return hashlib.sha256(
        repr((VERSION, states, clip.impact_time, clip.rate, settings)).encode()
    ).hexdigest()[:24]


def frames_before_impact(clip: Clip) -> Iterator[Frame]:
    """No frame at or after the contact is ever input."""
    for frame in read_frames(clip.path, clip.rate, clip.topic):
        if clip.impact_time is not None and frame.time >= clip.impact_time - STAMP_TOLERANCE:
            return
        yield frame
    if clip.impact_time is not None and clip.impact_time > frame.time + MAX_IMPACT_AFTER_END:
        raise InputError(
            f"{clip.path} ends at {frame.time:.1f} s, but its impact_time is {clip.impact_time:g};"
            " give it in seconds from the first frame"
        )


def _rows(clip: Clip, settings: Input) -> Iterator[NDArray[Any]]:
    targets = Targets.load(targets_path(clip.path)) if targets_path(clip.path).exists() else None
    impact = np.inf if clip.impact_time is None else clip.impact_time
    stream, row, age = InputStream(settings), np.zeros((), row_type(settings)), 0
    for frame in frames_before_impact(clip):
        restarted, inputs = stream.push(frame)
        age = 0 if restarted else age
        if not inputs:
            continue
        row["time"], row["time_to_contact"], row["input"] = frame.time, impact - frame.time, inputs[0]
        if targets is not None:
            nearest = np.abs(targets.time - frame.time).argmin()
            if abs(targets.time[nearest] - frame.time) > MAX_GAP:
                raise InputError(
                    f"{targets_path(clip.path)} has nothing near its clip's frame at {frame.time:.1f} s;"
                    " its time must be in seconds from the first frame"
                )
            maps, (rows, columns, _) = targets.maps[nearest], row["maps"].shape
            row["maps"] = magnify(maps[crop_of(maps.shape, settings)], rows, columns, settings) + 0.5
            row["time_to_contact"], row["has_maps"] = targets.time_to_contact[nearest], True
        for _ in inputs:
            row["age"], age = age, age + 1
            yield row
