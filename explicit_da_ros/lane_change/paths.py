"""Drives from a lateral path over a straight road: simulated ones, and variations of real ones."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from explicit_da_ros.arrays import Floats
from explicit_da_ros.lane_change import motion as columns
from explicit_da_ros.lane_change.grid import RATE


def motion_along(path: Floats, width: Floats | float, speed: Floats, lanes: tuple[float, float]) -> Floats:
    """`path` is in lane widths, left positive, with a lane centred on each whole number within `lanes`."""
    lane = np.clip(np.round(path), *lanes)
    motion = np.zeros((len(path), columns.COLUMNS), np.float32)
    motion[:, columns.OFFSET], motion[:, columns.WIDTH] = (path - lane) * width, width
    motion[:, columns.SIDEWAYS] = np.diff(path, prepend=path[0]) * width * RATE
    motion[2:, columns.JITTER] = np.abs(np.diff(motion[1:, columns.SIDEWAYS]))
    motion[1:, columns.SPEED] = speed[1:]
    motion[:, columns.HAS_LEFT], motion[:, columns.HAS_RIGHT] = lane < lanes[1], lane > lanes[0]
    motion[1:, columns.ENTERED] = np.sign(np.diff(lane))
    return motion


def smooth_noise(random: np.random.Generator, steps: int, seconds: float) -> Floats:
    """Noise of variance 1, smoothed by a Gaussian with that standard deviation."""
    sigma = seconds * RATE
    margin = int(4 * sigma) + 1
    noise = gaussian_filter1d(random.normal(size=steps + 2 * margin), sigma)[margin:-margin]
    return noise * np.sqrt(2 * np.sqrt(np.pi) * sigma)


def mirrored(motion: Floats) -> Floats:
    result = motion.copy()
    result[:, [columns.OFFSET, columns.SIDEWAYS, columns.ENTERED]] *= -1
    result[:, [columns.HAS_LEFT, columns.HAS_RIGHT]] = motion[:, [columns.HAS_RIGHT, columns.HAS_LEFT]]
    return result


def shifted(motion: Floats, shift: Floats | float) -> Floats:
    """The same drive `shift` metres further left, so that it crosses at other times, or not at all."""
    lane = np.cumsum(motion[:, columns.ENTERED])
    path = lane + (motion[:, columns.OFFSET] + shift) / motion[:, columns.WIDTH]
    lanes = ((lane - motion[:, columns.HAS_RIGHT]).min(), (lane + motion[:, columns.HAS_LEFT]).max())
    return motion_along(path, motion[:, columns.WIDTH], motion[:, columns.SPEED], lanes)
