"""What the predictors read, whether it came from a topic, a bag or a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from explicit_da_ros.arrays import Bools, Floats, Pixels

Encoding = Literal["bgr8", "bgra8", "rgb8", "rgba8", "mono8"]


@dataclass(frozen=True)
class Objects:
    """The n objects seen at one instant, in a right-handed frame."""

    time: float  # s
    ids: Sequence[str]
    position: Floats  # (n, 3) m; z is NaN where unknown
    yaw: Floats  # (n,) rad, counter-clockwise from x; NaN where unknown
    size: Floats  # (n, 3) m: length, width, height; 0 where unknown
    is_vehicle: Bools  # (n,) false only for what is known to be something else, such as a pedestrian
    frame_id: str = "map"


@dataclass(frozen=True)
class Frame:
    """One camera image, left in its own channel order so that only a shrunken copy is ever converted."""

    time: float  # s
    pixels: Pixels  # (height, width, channels), or (height, width) for mono8; may be a read-only view
    encoding: Encoding = "bgr8"
