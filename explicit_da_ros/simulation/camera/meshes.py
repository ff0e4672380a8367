"""Meshes as arrays of textured quads."""

import numpy as np
from numpy.typing import ArrayLike

from explicit_da_ros.arrays import Floats

# A mesh is (quads, 4 corners, 12): position 3, texture coordinates 2, texture layer 1, tint 3, normal 3.
LAYOUT = ("3f 3f 3f 3f", "position", "place", "tint", "normal")
POSITION, UV, LAYER, TINT, NORMAL = slice(0, 3), slice(3, 5), 5, slice(6, 9), slice(9, 12)
UP = np.array([0.0, 0.0, 1.0])
_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


def quads(corners: Floats, layer: ArrayLike, tint: ArrayLike, repeats: ArrayLike = (1.0, 1.0)) -> Floats:
    """`corners` is (n, 4, 3), counter-clockwise from the bottom left; the rest is shared or per quad."""
    mesh = np.empty((len(corners), 4, 12), np.float32)
    normal = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    mesh[..., POSITION] = corners
    mesh[..., UV] = _SQUARE * np.reshape(repeats, (-1, 1, 2))
    mesh[..., LAYER] = np.reshape(layer, (-1, 1))
    mesh[..., TINT] = np.reshape(tint, (-1, 1, 3))
    mesh[..., NORMAL] = (normal / (np.linalg.norm(normal, axis=1, keepdims=True) + 1e-9))[:, None]
    return mesh


def sheet(corner: Floats, across: Floats, up: Floats) -> Floats:
    """The corners (n, 4, 3) of parallelograms, from one corner (n, 3) and the two edges that leave it."""
    return np.stack([corner, corner + across, corner + across + up, corner + up], axis=1)


def left_of(direction: Floats) -> Floats:
    return np.stack([-direction[..., 1], direction[..., 0], np.zeros(direction.shape[:-1])], axis=-1)


def boxes(
    base: Floats, direction: Floats, size: Floats, layer: ArrayLike, tint: ArrayLike, tile: float = 1e9
) -> Floats:
    """Upright boxes with a lid, each on its `base` (n, 3). A texture repeats about every `tile` metres."""
    along, across, up = direction * size[:, :1], left_of(direction) * size[:, 1:2], UP * size[:, 2:]
    corner = base - along / 2 - across / 2
    faces = [
        (corner, along, up),
        (corner + along, across, up),
        (corner + along + across, -along, up),
        (corner + across, -across, up),
        (corner + up, along, across),
    ]
    meshes = []
    for start, first, second in faces:
        extent = np.linalg.norm(np.stack([first, second], axis=1), axis=2)
        meshes.append(quads(sheet(start, first, second), layer, tint, np.ceil(extent / tile).clip(1)))
    return np.concatenate(meshes)
