"""Painting the world's surfaces from noise and simple shapes.

A texture is BGRA with row 0 at the bottom. On a cut-out, such as a tree, alpha is coverage; on
anything else it is how much the texel glows in the dark.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats

SIDE = 128  # texels
VARIANTS = 12  # of each kind of surface

_FREQUENCY = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)) + 1 / SIDE
_V, _U = np.mgrid[:SIDE, :SIDE] / SIDE


def noise(rng: Generator, slope: float) -> Floats:
    """Tiling noise of unit variance. A slope of 1 has the spectrum of photographs; more is smoother."""
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((SIDE, SIDE))) / _FREQUENCY**slope)
    return (field - field.mean()) / field.std()


def _texture(shade: Floats, alpha: Floats | float = 0.0) -> Floats:
    texture = np.empty((SIDE, SIDE, 4), np.float32)
    texture[..., :3], texture[..., 3] = shade[..., None], alpha
    return texture


def _scatter_boxes(rng: Generator, texture: Floats, count: int, largest: int, glow: float) -> None:
    for _ in range(count):
        (x, y), (width, height) = rng.integers(0, SIDE, 2), rng.integers(2, largest, 2)
        colour = rng.uniform(0.05, 1) * rng.uniform(0.6, 1.1, 3)
        texture[y : y + height, x : x + width] = (*colour, float(rng.random() < glow))


def _plain(rng: Generator) -> Floats:
    return _texture(0.85 + rng.uniform(0.01, 0.1) * noise(rng, 1.0))


def _asphalt(rng: Generator) -> Floats:
    tracks = rng.uniform(0, 1.5) * noise(rng, 1.3)[:1]
    shade = 0.8 + rng.choice([0.008, 0.025, 0.05, 0.09]) * (noise(rng, rng.uniform(0.6, 1.5)) + tracks)
    return _texture(shade - rng.choice([0, 0, 0.2]) * (np.abs(noise(rng, 2.2)) < 0.04))


def _soil(rng: Generator) -> Floats:
    return _texture(0.75 + rng.uniform(0.03, 0.2) * noise(rng, rng.uniform(0.7, 1.4)))


def _facade(rng: Generator) -> Floats:
    columns, floors = rng.integers(2, 8), rng.integers(2, 6)
    window = (_U * columns % 1 > rng.uniform(0.1, 0.6)) & (_V * floors % 1 > rng.uniform(0.2, 0.6))
    each = rng.random((floors, columns))[(_V * floors).astype(int), (_U * columns).astype(int)]
    shade = np.where(window, rng.uniform(0.05, 0.4) + 0.3 * each, rng.uniform(0.55, 0.95))
    texture = _texture(shade * (1 + rng.uniform(0.03, 0.18) * noise(rng, 1.1)), window & (each > 0.8))
    _scatter_boxes(rng, texture, int(rng.choice([0, 8, 40])), 26, glow=0.15)
    return texture


def _sign(rng: Generator) -> Floats:
    texture = _texture(rng.uniform(0.2, 1) + 0.05 * noise(rng, 1.0), rng.choice([0, 0.6]))
    _scatter_boxes(rng, texture, 14, 60, glow=0.4)
    return texture


def _leaves(rng: Generator, outline: Floats) -> Floats:
    """Ragged foliage where `outline` is positive."""
    cover = outline + rng.uniform(0.12, 0.35) * noise(rng, rng.uniform(0.7, 1.3)) > 0
    return _texture(0.7 + rng.uniform(0.1, 0.28) * noise(rng, 0.9), cover & (_V < 0.98))


def _tree(rng: Generator) -> Floats:
    crown, across = rng.uniform(0.1, 0.4), np.abs(_U - 0.5)
    rising = (_V - crown) / (1 - crown)
    if rng.random() < 0.3:
        outline = np.minimum(0.9 * (1 - rising) - 2 * across, 6 * rising)
    else:
        outline = 0.8 - np.hypot(2 * across, 2 * rising - 1)
    texture = _leaves(rng, np.minimum(1.5 * outline, rng.choice([0.0, 0.2, 1.0])))
    texture[(across < 0.03 * (1 - _V)) & (_V < 0.7)] = (0.35, 0.3, 0.45, 1.0)
    return texture


def _thicket(rng: Generator) -> Floats:
    return _leaves(rng, 2.5 * (0.65 + 0.12 * noise(rng, 1.5)[:1] - _V))


def _fence(rng: Generator) -> Floats:
    posts = _U * rng.choice([2, 4, 16]) % 1 < rng.uniform(0.08, 0.4)
    return _texture(0.8 + 0.1 * noise(rng, 1.0), posts | (np.abs(_V - 0.75) < rng.uniform(0.04, 0.2)))


def _skyline(rng: Generator) -> Floats:
    height = noise(rng, rng.uniform(1.2, 2.4))[0]
    if rng.random() < 0.4:
        height = np.repeat(rng.standard_normal(SIDE // 8), 8)
    return _texture(0.7 + 0.12 * noise(rng, 1.0), np.clip(0.45 + 0.2 * height, 0.05, 0.95) > _V)


def _clouds(rng: Generator) -> Floats:
    cloud = np.clip(noise(rng, rng.uniform(1.4, 1.9)) + rng.uniform(-1, 0.5), 0, 1.2)
    return _texture(0.7 + rng.choice([0.0, 0.1, 0.25, -0.15]) * cloud)


def _shade(rng: Generator) -> Floats:
    blob = 0.75 - 2 * np.hypot(_U - 0.5, _V - 0.5) + 0.2 * noise(rng, 1.2)
    inside = np.maximum(np.abs(_U - 0.5), np.abs(_V - 0.5)) < 0.47
    return _texture(_U * 0, cv2.blur(((blob > 0) & inside).astype(np.float32), (3, 3)))


def _soft_box(rng: Generator) -> Floats:
    edge = 0.5 - np.maximum(np.abs(_U - 0.5), np.abs(_V - 0.5))
    return _texture(_U * 0, np.clip(edge / rng.uniform(0.04, 0.15), 0, 1))


def _lamp(rng: Generator) -> Floats:
    return _texture(_U * 0 + rng.uniform(0.9, 1), 1.0)


PAINTERS: dict[str, Callable[[Generator], Floats]] = {
    "plain": _plain,
    "asphalt": _asphalt,
    "soil": _soil,
    "facade": _facade,
    "sign": _sign,
    "tree": _tree,
    "thicket": _thicket,
    "fence": _fence,
    "skyline": _skyline,
    "clouds": _clouds,
    "shade": _shade,
    "soft_box": _soft_box,
    "lamp": _lamp,
}


def paint_surfaces(rng: Generator) -> list[Floats]:
    """Every variant of every kind, in the order that `layers` counts them."""
    return [painter(rng) for painter in PAINTERS.values() for _ in range(VARIANTS)]


def layers(rng: Generator, kind: str, count: int = 1) -> Floats:
    """The places of `count` random variants of one kind among the painted surfaces."""
    return (list(PAINTERS).index(kind) * VARIANTS + rng.integers(VARIANTS, size=count)).astype(float)
