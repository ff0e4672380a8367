"""A camera image of any size and encoding as the small picture that a network sees."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from explicit_da_ros.arrays import Floats
from explicit_da_ros.collision.settings import Input
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Frame

# By encoding: its channels, and OpenCV's conversions to grey and to RGB.
_ENCODINGS = {
    "bgr8": (3, cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2RGB),
    "rgb8": (3, cv2.COLOR_RGB2GRAY, None),
    "rgba8": (4, cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2RGB),
    "mono8": (1, None, cv2.COLOR_GRAY2RGB),
}


def check_frame(frame: Frame) -> None:
    if frame.encoding not in _ENCODINGS:
        raise InputError(f"unknown image encoding {frame.encoding!r}; use one of {', '.join(_ENCODINGS)}")
    pixels, channels = frame.pixels, _ENCODINGS[frame.encoding][0]
    layout = pixels.shape[2:] if pixels.ndim != 2 else (1,)
    if pixels.dtype != np.uint8 or not pixels.size or layout != (channels,):
        raise InputError(f"{pixels.dtype} pixels of the shape {pixels.shape} are no {frame.encoding} image")
    if not np.isfinite(frame.time):
        raise InputError(f"the image's stamp is {frame.time}")


def crop_of(shape: tuple[int, ...], settings: Input) -> tuple[slice, slice]:
    """The largest central part of an image that has the input's shape, so that nothing is stretched."""
    height, width = shape[:2]
    rows = min(height, max(round(width * settings.height / settings.width), 1))
    columns = min(width, max(round(height * settings.width / settings.height), 1))
    top, left = (height - rows) // 2, (width - columns) // 2
    return slice(top, top + rows), slice(left, left + columns)


def picture(frame: Frame, settings: Input) -> NDArray[Any]:
    """Grey (height, width) for the motion input, else RGB (height, width, 3); from 0 to 255."""
    _, to_grey, to_rgb = _ENCODINGS[frame.encoding]
    pixels: NDArray[Any] = frame.pixels[crop_of(frame.pixels.shape, settings)]
    size = round(settings.width * settings.magnification), round(settings.height * settings.magnification)
    # Grey is cheaper to make than colour is to shrink, while RGB is cheaper to make once it is small.
    if settings.kind == "motion":
        pixels = _shrink(pixels if to_grey is None else cv2.cvtColor(pixels, to_grey), size)
    else:
        pixels = _shrink(pixels, size)
        pixels = pixels if to_rgb is None else cv2.cvtColor(pixels, to_rgb)
        if settings.magnification == 1:
            return pixels
    return magnify(pixels, settings.height, settings.width, settings)


def _shrink(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    # Halving averages every pixel and is many times faster than INTER_AREA at an odd ratio.
    while pixels.shape[1] >= 2 * size[0]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    return cv2.resize(pixels, size)


def magnify(pixels: NDArray[Any], height: int, width: int, settings: Input) -> Floats:
    """Shrink by averaging, sparing the centre at the cost of the edges. Channels come last."""
    rows, columns = map(_averaging, pixels.shape[:2], (height, width), settings.magnifications)
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0).astype(np.float32)
    shrunk = rows @ planes @ columns.T
    return shrunk[0] if pixels.ndim == 2 else np.moveaxis(shrunk, 0, 2)


def pixel_edges(count: int, magnification: float) -> Floats:
    """Where the borders of a picture's rows or columns lie in the cropped image, from 0 to 1."""
    # Along a sinh curve, growth about the centre becomes a shift of about one size at every distance.
    steepness = np.linspace(1e-3, 5, 2000)
    chosen = np.interp(magnification, np.sinh(steepness) / steepness, steepness)
    return 0.5 + 0.5 * np.sinh(chosen * np.linspace(-1, 1, count + 1)) / np.sinh(chosen)


@lru_cache(maxsize=16)
def _averaging(source: int, target: int, magnification: float) -> Floats:
    edges = source * pixel_edges(target, magnification)
    covered = np.diff(np.clip(edges[:, None] - np.arange(source), 0, 1), axis=0)  # (target, source)
    return (covered / covered.sum(axis=1, keepdims=True)).astype(np.float32)
