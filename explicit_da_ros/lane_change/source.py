"""The source domain: smooth simulated driving, which needs no simulator."""

from itertools import islice

import numpy as np
import safetensors.numpy

from explicit_da_ros.arrays import Floats
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import label
from explicit_da_ros.lane_change.paths import motion_along, smooth_noise
from explicit_da_ros.settings import Settings

STEPS = 30 * RATE
PACKED = 150  # drives


class Style(Settings):
    """How simulated drivers behave. Each driver draws its own value up to these."""

    wander: float = 0.6  # m, standard deviation about its own line
    bias: float = 0.3  # m, standard deviation of that line about the lane's centre
    aborts: float = 0.4  # share of drivers who start a lane change and turn back
    noise: float = 0.05  # m, standard deviation of the sensor; half of the drives have none
    quickest: float = 2.0  # s for a whole lane change
    slowest: float = 12.0


SMOOTH = Style(wander=0.15, bias=0.15, aborts=0, noise=0, quickest=4.0, slowest=8.0)


def simulate_drive(random: np.random.Generator, style: Style) -> Floats:
    """The motion of one vehicle over 30 s, with up to two lane changes."""
    time = np.arange(STEPS) / RATE
    count = random.integers(1, 6) if random.random() < 0.15 else random.integers(2, 6)
    width, lane = random.uniform(2.8, 4.2), random.integers(count)
    path = np.full(STEPS, float(lane))

    def ramp(middle: float, duration: float) -> Floats:
        """From 0 to 1. The share of the time spent speeding up and slowing down sideways varies."""
        phase = np.clip((time - middle) / duration + 0.5, 0, 1)
        pace = np.minimum(np.minimum(phase, 1 - phase) / random.uniform(0.15, 0.5), 1)
        return np.cumsum(pace) / pace.sum()

    first = random.uniform(7, 22)
    for middle in [first, first + random.uniform(4, 9)][: random.choice(3, p=[0.3, 0.55, 0.15])]:
        if sides := [side for side in (-1, 1) if 0 <= lane + side < count]:
            side = random.choice(sides)
            path += side * ramp(min(middle, 28), random.uniform(style.quickest, style.slowest))
            lane += side
    if random.random() < style.aborts:
        swerve = np.exp(-0.5 * ((time - random.uniform(3, 27)) / random.uniform(0.8, 2)) ** 2)
        path += random.choice([-1, 1]) * random.uniform(0.1, 0.35) * swerve

    # Squaring makes the near-perfect lane keeping of a simulator's drivers common.
    unsteadiness = random.random() ** 2
    wander = style.wander * smooth_noise(random, STEPS, random.uniform(0.8, 3))
    metres = unsteadiness * wander + random.random() * style.bias * random.normal()
    if random.random() < 0.5:
        sensor = smooth_noise(random, STEPS, random.uniform(0.04, 0.4))
        metres += random.random() * style.noise * sensor
    speed = np.maximum(random.uniform(2, 38) + random.uniform(0, 3) * smooth_noise(random, STEPS, 4), 0)
    return motion_along(path + metres / width, width, speed, (0, int(count) - 1))


def simulate_drives(count: int, seed: int, style: Style) -> list[Floats]:
    random = np.random.default_rng(seed)
    return [simulate_drive(random, style) for _ in range(count)]


def pack(motions: list[Floats]) -> bytes:
    """A sample of the drives as a file for a bundle: the first ones, and enough with a lane change."""
    changing = (index for index, motion in enumerate(motions) if label(motion).crossings)
    kept = sorted({*range(min(PACKED, len(motions))), *islice(changing, PACKED // 4)})
    motions = [motions[index] for index in kept]
    lengths = np.array([len(motion) for motion in motions], np.int32)
    return safetensors.numpy.save({"motion": np.concatenate(motions).astype(np.float16), "lengths": lengths})


def unpack(content: bytes) -> list[Floats]:
    arrays = safetensors.numpy.load(content)
    return np.split(arrays["motion"].astype(np.float32), np.cumsum(arrays["lengths"])[:-1])
