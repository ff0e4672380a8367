"""Generated vehicles and people. Each fills a unit box that stands on the origin and faces along x."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from explicit_da_ros.arrays import Floats
from explicit_da_ros.simulation.camera import meshes
from explicit_da_ros.simulation.camera.textures import SIDE, noise

DESIGNS = {"car": 40, "van": 12, "lorry": 12, "rider": 6, "person": 10}
# Where a vehicle's texture holds each view, as (left, bottom, width, height).
_FLANK, _REAR, _FRONT = (0.0, 0.5, 1.0, 0.5), (0.0, 0.0, 0.5, 0.5), (0.5, 0.0, 0.5, 0.5)
_RUBBER = (0.04, 0.04, 0.04, 0.0)


def kind_of(size: Floats, is_vehicle: bool) -> str:
    length, width, height = size
    if not is_vehicle:
        return "person"
    if width < 1.2:
        return "rider"
    return "lorry" if length > 6.5 or height > 2.7 else "van" if height > 1.8 else "car"


def design(rng: Generator, kind: str, layer: int) -> tuple[Floats, Floats]:
    """A random mesh of one kind, and the texture that it expects at `layer`."""
    if kind in ("person", "rider"):
        return _figure(rng, kind == "rider", layer)
    floor, belt = rng.uniform(0.11, 0.17), rng.uniform(0.56, 0.68)
    # Along the body from the rear: where the cabin starts, its roof starts and ends, and the cabin ends.
    if kind == "lorry":
        cabin, floor, belt = [0.012, 0.016, 0.97, 0.988], rng.uniform(0.1, 0.25), rng.uniform(0.45, 0.55)
    elif kind == "van":
        cabin, belt = [0.022, 0.05, rng.uniform(0.68, 0.8), 0.87], rng.uniform(0.5, 0.6)
    else:
        boot = rng.choice([0.03, 0.15])
        cabin = [boot, boot + rng.uniform(0.08, 0.17), rng.uniform(0.54, 0.62), rng.uniform(0.72, 0.8)]
    roof = {"car": rng.uniform(0.33, 0.4), "van": rng.uniform(0.4, 0.46), "lorry": 0.49}[kind]
    axles, radius = (rng.uniform(0.17, 0.23), rng.uniform(0.79, 0.84)), 0.21 if kind == "car" else 0.16
    wheel = (radius * 0.34, radius)
    mesh = np.concatenate([_hull(cabin, floor, belt, roof, layer), _wheels(axles, wheel, layer)])
    return mesh, _paintwork(rng, kind, cabin, floor, belt, axles, wheel)


def _hull(cabin: Sequence[float], floor: float, belt: float, roof: float, layer: int) -> Floats:
    stations = np.array([0.0, 0.01, *cabin, 0.99, 1.0]) - 0.5
    tops = np.array([0.65 * belt, 0.97 * belt, belt, 1, 1, belt, 0.85 * belt, 0.6 * belt])
    widths = np.array([0.44, 0.48, 0.5, 0.5, 0.5, 0.5, 0.46, 0.41])
    rings = []
    for x, top, width in zip(stations, tops, widths, strict=True):
        upper = roof if top == 1 else width - 0.04
        half = [(width, floor), (width, min(belt, top - 0.05)), (upper, top - 0.03), (upper - 0.1, top)]
        rings.append([(x, y, z) for y, z in half] + [(x, -y, z) for y, z in half[::-1]])
    ring = np.array(rings)
    skin = np.stack([ring[1:, :-1], ring[:-1, :-1], ring[:-1, 1:], ring[1:, 1:]], axis=2).reshape(-1, 4, 3)
    cap = np.array([[0, 7, 6, 1], [1, 6, 5, 2], [2, 5, 4, 3]])
    mesh = meshes.quads(np.concatenate([skin, ring[0][cap], ring[-1][cap[:, ::-1]]]), layer, (1, 1, 1))
    # Project the flank, rear or front view onto each face, by the way that it points.
    normal = mesh[:, 0, meshes.NORMAL]
    flank = np.abs(normal[:, 1]) > 0.6
    view = np.where(flank[:, None], _FLANK, np.where(normal[:, :1] > 0, _FRONT, _REAR))[:, None]
    place = np.stack([np.where(flank[:, None], mesh[..., 0], mesh[..., 1]) + 0.5, mesh[..., 2]], axis=-1)
    mesh[..., meshes.UV] = view[..., :2] + view[..., 2:] * place.clip(0.02, 0.98)
    # Normals that lean outwards shade the flat faces like curved sheet metal.
    rounded = mesh[..., meshes.NORMAL] + 0.8 * (mesh[..., meshes.POSITION] - (0, 0, 0.4))
    mesh[..., meshes.NORMAL] = rounded / np.linalg.norm(rounded, axis=-1, keepdims=True)
    return mesh


def _wheels(axles: Sequence[float], wheel: tuple[float, float], layer: int) -> Floats:
    angle = np.arange(8) * np.pi / 4 + np.pi / 8
    rim = np.stack([wheel[0] * np.cos(angle), 0 * angle, wheel[1] * (0.92 + np.sin(angle))], axis=1)
    parts = []
    for axle in axles:
        for side in (-1, 1):
            outer = rim + np.array([axle - 0.5, 0.505 * side, 0])
            inner = outer - (0, 0.14 * side, 0)
            disc = meshes.quads(outer[[[0, 1, 2, 3], [0, 3, 4, 7], [4, 5, 6, 7]]], layer, (1, 1, 1))
            disc[..., meshes.UV] = (disc[..., [0, 2]] + (0.5, 1)) * (1, 0.5)
            tread = [[outer[a], outer[b], inner[b], inner[a]] for a, b in ((3, 5), (0, 6))]
            parts += [disc, meshes.quads(np.array(tread), layer, (0.04, 0.04, 0.04), (0, 0))]
    return np.concatenate(parts)


def _paintwork(
    rng: Generator,
    kind: str,
    cabin: Sequence[float],
    floor: float,
    belt: float,
    axles: Sequence[float],
    wheel: tuple[float, float],
) -> Floats:
    grey = rng.choice([0.08, 0.2, 0.45, 0.7, 0.95]) * rng.uniform(0.93, 1.05, 3)
    paint = grey if rng.random() < 0.6 else rng.uniform(0.05, 0.9, 3)
    glass = (*rng.uniform(0.04, 0.45) * np.array([1.1, 1.0, 0.9]), 0.0)
    trim = (*paint * rng.uniform(0.15, 0.9), 0.0)
    texture = np.zeros((SIDE, SIDE, 4), np.float32)
    texture[..., :3] = paint

    def fill(view: Sequence[float], points: Sequence[Sequence[float]], colour: Sequence[float]) -> None:
        texels = (np.array(view[:2]) + np.array(points) * view[2:]) * (SIDE - 1)
        cv2.fillConvexPoly(texture, texels.round().astype(np.int32), tuple(map(float, colour)))

    def bar(view: Sequence[float], x: Sequence[float], z: Sequence[float], colour: Sequence[float]) -> None:
        fill(view, [(x[0], z[0]), (x[1], z[0]), (x[1], z[1]), (x[0], z[1])], colour)

    goods = kind != "car" and rng.random() < 0.55  # no windows behind the driver
    rear = (0.8, 0.8) if goods else (cabin[0] + 0.05, cabin[1] + 0.02)
    sill = belt + 0.03
    fill(_FLANK, [(rear[0], sill), (cabin[3] - 0.03, sill), (cabin[2] - 0.01, 0.91), (rear[1], 0.91)], glass)
    for door in np.linspace(cabin[1], cabin[3], 8 if kind == "lorry" else 4)[:-1] + 0.03:
        bar(_FLANK, (door, door + 0.008), (floor if rng.random() < 0.5 else belt, 0.93), trim)
        bar(_FLANK, (door + 0.03, door + 0.06), (belt - 0.1, belt - 0.08), trim)
    for view in (_FLANK, _REAR, _FRONT):
        bar(view, (0, 1), (0, floor + rng.uniform(0.02, 0.15)), trim if rng.random() < 0.6 else _RUBBER)
        for _ in range(rng.integers(7) if kind != "car" else 0):
            x, z = rng.uniform(0.1, 0.6), rng.uniform(0.3, 0.75)
            advert = (*rng.uniform(0, 1, 3), 0.0)
            bar(view, (x, x + rng.uniform(0.03, 0.3)), (z, z + rng.uniform(0.02, 0.15)), advert)
    circle = np.stack([np.cos(np.arange(12) * np.pi / 6), np.sin(np.arange(12) * np.pi / 6)], axis=1)
    hub = (*np.full(3, rng.uniform(0.15, 0.8)), 0.0)
    for axle in axles:
        for scale, colour in ((1.15, _RUBBER), (0.6, hub)):
            fill(_FLANK, ((axle, 0.92 * wheel[1]) + scale * circle * wheel).tolist(), colour)
    red = (0.1, 0.15, 0.9, 1.0) if rng.random() < 0.6 else (0.45, 0.55, 1.0, 1.0)
    for view, lamp in ((_REAR, red), (_FRONT, (0.95, 1.0, 1.0, 1.0))):
        if view == _FRONT or not goods:
            fill(view, [(0.1, sill + 0.02), (0.9, sill + 0.02), (0.82, 0.92), (0.18, 0.92)], glass)
        z, width, height = belt * rng.uniform(0.6, 0.78), rng.uniform(0.08, 0.26), rng.uniform(0.06, 0.14)
        bar(view, (0.28, 0.72), (z, z + rng.uniform(0.01, 0.1)), _RUBBER if view == _FRONT else trim)
        bar(view, (0.04, 0.04 + width), (z, z + height), lamp)
        bar(view, (0.96 - width, 0.96), (z, z + height), lamp)
        plate = rng.uniform(floor + 0.05, z + 0.03)
        bar(view, (0.38, 0.62), (plate, plate + 0.06), (0.9, 0.9, 0.9, 0.3))
    bar(_FLANK, (0, 0.04), (0.72 * belt, 0.9 * belt), red)
    reflections = rng.uniform(0.0, 0.07) * (noise(rng, 1.5) + noise(rng, 1.2)[:, :1])
    texture[..., :3] += reflections[..., None]
    return texture


def _figure(rng: Generator, riding: bool, layer: int) -> tuple[Floats, Floats]:
    stride = rng.uniform(0.05, 0.3)
    trousers, coat = rng.uniform(0.05, 0.6) * rng.uniform(0.7, 1.2, 3), rng.uniform(0.05, 0.95, 3)
    parts = [  # base, size, colour
        ((stride, 0.17, 0), (0.32, 0.26, 0.5), trousers),
        ((-stride, -0.17, 0), (0.32, 0.26, 0.5), trousers),
        ((0, 0, 0.47), (0.55, 0.66, 0.37), coat),
        ((-stride, 0.42, 0.46), (0.22, 0.16, 0.35), coat),
        ((stride, -0.42, 0.46), (0.22, 0.16, 0.35), coat),
        ((0, 0, 0.86), (0.36, 0.3, 0.14), np.array([0.55, 0.68, 0.9]) * rng.uniform(0.25, 1)),
    ]
    base, size, tint = (np.array(column, float) for column in zip(*parts, strict=True))
    if riding:
        squeeze, lift = np.array([0.3, 0.9, 0.8]), np.array([0, 0, 0.2])
        base = np.vstack([base * squeeze + lift, (0.33, 0, 0), (-0.33, 0, 0), (0, 0, 0.25)])
        size = np.vstack([size * squeeze, (0.33, 0.2, 0.36), (0.33, 0.2, 0.36), (0.75, 0.4, 0.22)])
        tint = np.vstack([tint, _RUBBER[:3], _RUBBER[:3], rng.uniform(0.05, 0.9, 3)])
    texture = np.zeros((SIDE, SIDE, 4), np.float32)
    texture[..., :3] = 0.85 + 0.1 * noise(rng, 1.5)[..., None]
    return meshes.boxes(base, np.tile([1.0, 0, 0], (len(base), 1)), size, layer, tint), texture
