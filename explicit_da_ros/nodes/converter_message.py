"""What the converter did to each vehicle, as a message."""

from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from explicit_da_ros.lane_change.predictor import Verdicts
from explicit_da_ros.recordings.cdr import NS, Header
from explicit_da_ros.recordings.csv_output import DECISIONS
from explicit_da_ros.recordings.stamped import Objects


def converter_message(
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
    message = DiagnosticArray(status=statuses)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(header.stamp_ns, NS)
    message.header.frame_id = header.frame_id
    return message
