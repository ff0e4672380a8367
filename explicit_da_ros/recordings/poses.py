"""Between ROS poses and positions with a yaw."""

import numpy as np

from explicit_da_ros.arrays import Floats


def yaw_of(quaternions: Floats) -> Floats:
    """(n,) rad from (n, 4) x, y, z, w of any length. NaN for the zero quaternion, which means "not set"."""
    x, y, z, w = quaternions.T
    with np.errstate(all="ignore"):  # a damaged message can hold any number
        sine, cosine = 2 * (w * z + x * y), w * w + x * x - y * y - z * z
        return np.where(np.hypot(sine, cosine) > 1e-9, np.arctan2(sine, cosine), np.nan)


def poses_of(position: Floats, yaw: Floats) -> Floats:
    """(n, 7) position and quaternion. An unknown yaw gives the zero quaternion."""
    poses = np.zeros((len(yaw), 7))
    poses[:, :3] = position
    known, half = np.isfinite(yaw), yaw / 2
    np.sin(half, out=poses[:, 5], where=known)
    np.cos(half, out=poses[:, 6], where=known)
    return poses
