"""What the driver and the brake know of the car: its state, its controls and its nominal response."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explicit_da_ros.arrays import Floats

# A mid-sized car, close to CARLA's Tesla Model 3. The embedded simulator's car has exactly these values.
LENGTH = 4.7  # m
SIZE = np.array([LENGTH, 1.9, 1.5])  # m: length, width, height
WHEELBASE = 2.9  # m
MAX_STEER = 1.22  # rad at the front wheels, for steer = 1
FULL_THROTTLE = 3.5  # m/s²
FULL_BRAKE = 8.0  # m/s²
GENTLE_BRAKE = 2.5  # m/s², for stops that are no emergency


class Command(NamedTuple):
    throttle: float = 0.0  # 0..1
    steer: float = 0.0  # -1..1, positive to the right as in CARLA
    brake: float = 0.0  # 0..1
    reverse: bool = False


@dataclass(frozen=True)
class Ego:
    time: float  # s
    position: Floats  # (3,) m, the middle of the car in the map frame
    yaw: float  # rad, counter-clockwise from x
    speed: float  # m/s, forward


def drag(speed: float) -> float:
    """Deceleration in m/s² from rolling and air resistance."""
    return 0.12 + 0.0003 * speed**2
