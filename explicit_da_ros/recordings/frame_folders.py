"""A folder of images as a video."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from itertools import pairwise
from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.bag_files import natural_order
from explicit_da_ros.recordings.image_messages import decompress_image
from explicit_da_ros.recordings.stamped import Frame

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm"}
TIME_FILES = ("timestamps.txt", "times.txt")


def folder_frames(folder: Path, rate: float | None) -> Iterator[Frame]:
    """The images in the order of the numbers in their names."""
    images = [file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != "."]
    if not images:
        raise InputError(f"{folder} holds no images, and is not a bag")
    images.sort(key=natural_order)
    for image, time in zip(images, _times(folder, images, rate), strict=True):
        try:
            pixels = decompress_image(image.read_bytes())
        except InputError as error:
            raise InputError(f"{image}: {error}") from error
        yield Frame(time, pixels)


def _times(folder: Path, images: list[Path], rate: float | None) -> list[float]:
    if rate is not None:
        if not 0 < rate < math.inf:
            raise InputError(f"the frame rate of {folder} must be above 0, not {rate}")
        return [k / rate for k in range(len(images))]
    # KITTI keeps the times beside the folder of images.
    for listing in (place / name for place in (folder, folder.resolve().parent) for name in TIME_FILES):
        if listing.is_file():
            return _listed_times(listing, len(images))
    names = [image.stem for image in images]
    if all(re.fullmatch(r"\d+\.\d+", name) for name in names):
        return [float(name) for name in names]
    if all(re.fullmatch(r"[1-9]\d{12}(\d{3}){0,2}", name) for name in names):  # Unix time in ms, us or ns
        return [int(name) / 10 ** (len(name) - 10) for name in names]
    raise InputError(
        f"the frame rate of {folder} is unknown; give it with --rate or in a rate column of clips.csv, "
        f"or add {TIME_FILES[0]} with each frame's time in seconds"
    )


def _listed_times(listing: Path, count: int) -> list[float]:
    try:
        lines = [line.strip() for line in listing.read_text(encoding="utf-8-sig").splitlines()]
        times = [_seconds(line) for line in lines if line and line[0] != "#"]
    except ValueError as error:
        raise InputError(f"{listing} must hold one time in seconds on each line: {error}") from error
    if len(times) != count:
        raise InputError(f"{listing} has {len(times)} times for {count} images")
    if not all(map(math.isfinite, times)) or any(later <= earlier for earlier, later in pairwise(times)):
        raise InputError(f"the times in {listing} must rise from line to line")
    return times


def _seconds(line: str) -> float:
    if date := re.fullmatch(r"(\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)(\.\d+)?", line):
        return datetime.fromisoformat(date[1]).replace(tzinfo=timezone.utc).timestamp() + float(date[2] or 0)
    return float(line.replace(",", "."))
