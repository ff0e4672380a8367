"""A scene is poses over time. Its labels come from the boxes alone, whatever its script intended."""

from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Bools, Floats
from explicit_da_ros.simulation.scenes.street import DT, Mover, Street

EGO_SIZE = np.array([4.7, 1.85, 1.5])
LOOK_AHEAD = 40  # steps over which a coming contact is sought
EMERGENCY = 4.5  # m/s² of braking
# The warning has to outlast the emergency braking that it starts, so a contact then counts as nearer.
EMERGENCY_SCALE = 0.6


@dataclass(frozen=True)
class Scene:
    name: str
    street: Street
    ego: Mover
    others: list[Mover]
    shown: range  # the steps to render
    onset: int = 0  # the first step at which the danger could be foreseen


def overlap(first: Floats, first_size: Floats, second: Floats, second_size: Floats) -> Bools:
    """Whether rectangles overlap, by separating axes. Poses (..., 3) and sizes (..., 2 or more) broadcast."""
    dx, dy, turn = np.moveaxis(second - first, -1, 0)
    cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    apart = np.zeros(dx.shape, bool)
    for pose, own, other in ((first, first_size, second_size), (second, second_size, first_size)):
        x, y = np.cos(pose[..., 2]), np.sin(pose[..., 2])
        apart |= 2 * np.abs(dx * x + dy * y) > own[..., 0] + other[..., 0] * cos + other[..., 1] * sin
        apart |= 2 * np.abs(dy * x - dx * y) > own[..., 1] + other[..., 0] * sin + other[..., 1] * cos
    return ~apart


def first_contact(street: Street, ego: Mover, other: Mover, margin: float = 0.0) -> int | None:
    touching = overlap(street.place(ego), ego.size + 2 * margin, street.place(other), other.size)
    return int(touching.argmax()) if touching.any() else None


def time_to_contact(scene: Scene) -> Floats:
    """Seconds until the ego would touch each mover if its driver did nothing new: (shown steps, others).

    The ego keeps its path and its acceleration, but lets go of an emergency brake. Infinite for no contact.
    """
    ego, now = scene.ego, np.array(scene.shown, int)
    speed = np.gradient(ego.s, DT)
    acceleration = np.r_[0, np.diff(speed)][now] / DT
    emergency = acceleration < -EMERGENCY
    ahead = np.arange(1, LOOK_AHEAD + 1)
    speeds = speed[now, None] + np.where(emergency, 0, acceleration)[:, None] * np.minimum(ahead * DT, 2.5)
    s = ego.s[now, None] + np.cumsum(speeds.clip(0), axis=1) * DT
    pose = scene.street.place(
        Mover(s, np.interp(s, ego.s, ego.d), np.interp(s, ego.s, ego.heading), ego.size)
    )
    # A driver who is already slowing gently goes on to stop in time, if the script says so.
    attentive = (acceleration < -0.3) & ~emergency
    later = np.minimum(now[:, None] + ahead, len(ego.s) - 1)
    pose[attentive] = scene.street.place(ego)[later[attentive]]
    times = np.full((len(now), len(scene.others)), np.inf)
    for column, other in enumerate(scene.others):
        if np.abs(other.d[later] - ego.d[later]).min(initial=np.inf) < 3 + other.size[0] / 2:
            touching = overlap(pose, ego.size, scene.street.place(other)[later], other.size)
            times[:, column] = np.where(touching.any(axis=1), DT * (touching.argmax(axis=1) + 1), np.inf)
    times[now < scene.onset] = np.inf
    return times * np.where(emergency, EMERGENCY_SCALE, 1)[:, None]
