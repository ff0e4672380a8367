"""The lane-change verdicts as a MarkerArray, for RViz and Foxglove."""

from collections.abc import Sequence

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.recordings.cdr import Header, Writer
from explicit_da_ros.recordings.csv_output import DECISIONS
from explicit_da_ros.recordings.poses import poses_of
from explicit_da_ros.recordings.stamped import Objects

COLOURS = {  # red, green, blue
    "left": (1.0, 0.6, 0.0),
    "follow": (0.2, 0.6, 1.0),
    "right": (0.9, 0.2, 0.8),
    "unknown": (0.5, 0.5, 0.5),
}
CAR_SIZE = (4.5, 1.8, 1.5)  # m, drawn where the size is unknown
CUBE, TEXT = 1, 9
ADD, DELETE_ALL = 0, 3


def encode_markers(header: Header, objects: Objects, probabilities: Floats, decisions: Ints) -> bytes:
    """A box in its decision's colour for each object, with the probabilities above it."""
    rows = np.flatnonzero(np.isfinite(objects.position[:, :2]).all(axis=1)).tolist()
    sizes = np.where(objects.size > 0, objects.size, CAR_SIZE)
    poses = poses_of(np.nan_to_num(objects.position), np.nan_to_num(objects.yaw))
    poses[:, 2] += sizes[:, 2] / 2
    message = Writer().values("I", 1 + 2 * len(rows))
    _marker(message, header, "", (0, 0, DELETE_ALL), [0] * 10, (0, 0, 0))
    for row in rows:
        decision, (x, y, z) = DECISIONS[decisions[row]], poses[row, :3]
        _marker(message, header, "boxes", (row, CUBE, ADD), [*poses[row], *sizes[row]], COLOURS[decision])
        text = f"{objects.ids[row]}:{decision}"
        if decision != "unknown":
            text += "\nL{:.2f}/F{:.2f}/R{:.2f}".format(*probabilities[row])
        above = [x, y, z + sizes[row, 2] / 2 + 1.5, 0, 0, 0, 1, 0, 0, 0.8]
        _marker(message, header, "labels", (row, TEXT, ADD), above, COLOURS[decision], text)
    return bytes(message)


def _marker(
    message: Writer,
    header: Header,
    namespace: str,
    id_type_action: Sequence[int],
    pose_and_scale: Sequence[float],
    colour: Sequence[float],
    text: str = "",
) -> None:
    message.header(header).string(namespace).values("i", *id_type_action).values("d", *pose_and_scale)
    # No lifetime, not locked to its frame, and no points or colours of points.
    message.values("f", *colour, 0.9).values("I", 0, 0).values("B", 0).values("I", 0, 0)
    message.string("").header(Header(0, "")).string("").values("I", 0, 0)  # no texture
    message.string(text).string("").string("").values("I", 0).values("B", 0)  # no mesh
