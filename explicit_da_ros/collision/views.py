"""Saliency, gradient and edge maps as further views of a clip."""

from pathlib import Path

import numpy as np

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.collision.inputs import FLOW_X, ZERO

VIEWS = ("grad_cam", "gradient", "edges")


def read_saliency(file: Path, size: tuple[int, ...], start: int, stop: int) -> Pixels:
    """Rows of a clip's stored maps: (rows, height, width, 3), in the order of `VIEWS`."""
    row = np.dtype((np.uint8, (*size, len(VIEWS))))
    return np.fromfile(file, row, stop - start, offset=start * row.itemsize)


def as_view(inputs: Pixels, saliency: Pixels) -> Pixels:
    """Inputs (..., channels) with one map (...) in place of the picture. Motion channels stay as they are."""
    view = inputs.copy()
    if inputs.shape[-1] > FLOW_X:
        view[..., 0] = ZERO + saliency // 2
    else:
        view[...] = saliency[..., None]
    return view
