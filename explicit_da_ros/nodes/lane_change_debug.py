"""The lane-change node's debug messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA
from std_msgs.msg import Header as HeaderMessage
from visualization_msgs.msg import Marker, MarkerArray

from explicit_da_ros.lane_change.predictor import Verdicts
from explicit_da_ros.recordings.cdr import NS, Header
from explicit_da_ros.recordings.csv_output import DECISIONS
from explicit_da_ros.recordings.stamped import Objects

COLOURS = {  # red, green, blue
    "left": (1.0, 0.6, 0.0),
    "follow": (0.2, 0.6, 1.0),
    "right": (0.9, 0.2, 0.8),
    "unknown": (0.5, 0.5, 0.5),
}
CAR_SIZE = (4.5, 1.8, 1.5)  # m, drawn where the size is unknown


def _header(header: Header) -> HeaderMessage:
    seconds, nanoseconds = divmod(header.stamp_ns, NS)
    return HeaderMessage(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=header.frame_id)


def markers(header: Header, objects: Objects, verdicts: Verdicts) -> MarkerArray:
    """A box in its decision's colour for each object, with the probabilities above it."""
    stamped = _header(header)
    result = [Marker(header=stamped, action=Marker.DELETEALL)]
    for row in np.flatnonzero(np.isfinite(objects.position[:, :2]).all(axis=1)).tolist():
        x, y, z, yaw = np.nan_to_num([*objects.position[row], objects.yaw[row]]).tolist()
        length, width, height = np.where(objects.size[row] > 0, objects.size[row], CAR_SIZE).tolist()
        decision = DECISIONS[verdicts.decisions[row]]
        red, green, blue = COLOURS[decision]
        shared = {"header": stamped, "id": row, "color": ColorRGBA(r=red, g=green, b=blue, a=0.9)}
        turn = Quaternion(z=float(np.sin(yaw / 2)), w=float(np.cos(yaw / 2)))
        box = Pose(position=Point(x=x, y=y, z=z + height / 2), orientation=turn)
        size = Vector3(x=length, y=width, z=height)
        result.append(Marker(ns="boxes", type=Marker.CUBE, pose=box, scale=size, **shared))
        text = f"{objects.ids[row]}:{decision}"
        if decision != "unknown":
            text += "\nL{:.2f}/F{:.2f}/R{:.2f}".format(*verdicts.probabilities[row])
        above = Pose(position=Point(x=x, y=y, z=z + height + 1.5))
        result.append(
            Marker(
                ns="labels",
                type=Marker.TEXT_VIEW_FACING,
                pose=above,
                scale=Vector3(z=0.8),
                text=text,
                **shared,
            )
        )
    return MarkerArray(markers=result)


def converter(
    header: Header, objects: Objects, verdicts: Verdicts, features: Sequence[str]
) -> DiagnosticArray:
    """One status for each vehicle with a verdict, and one number for each key, as plotting tools want."""
    side = verdicts.matrices.shape[1]
    keys = [f"{kind}.{name}" for kind in ("raw", "converted") for name in features]
    keys += [f"matrix.{row}.{column}" for row in range(side) for column in range(side)]
    keys += [f"probability.{name}" for name in DECISIONS[:3]] + ["condition_number"]
    statuses = []
    for row in np.flatnonzero(verdicts.decisions >= 0).tolist():
        matrix = verdicts.matrices[row]
        numbers = [
            *verdicts.features[row],
            *verdicts.converted[row],
            *matrix.flat,
            *verdicts.probabilities[row],
        ]
        numbers.append(np.linalg.cond(matrix[:-1, :-1]))
        values = [KeyValue(key=key, value=f"{number:.6g}") for key, number in zip(keys, numbers, strict=True)]
        decision = DECISIONS[verdicts.decisions[row]]
        statuses.append(DiagnosticStatus(name=objects.ids[row], message=decision, values=values))
    return DiagnosticArray(header=_header(header), status=statuses)
