"""A replay's outputs on the nodes' own topics, for Foxglove or RViz."""

from explicit_da_ros.collision.decision import Verdict
from explicit_da_ros.lane_change.predictor import Verdicts
from explicit_da_ros.recordings import verdict_messages
from explicit_da_ros.recordings.bag_records import Message, Topic
from explicit_da_ros.recordings.bag_writer import BagWriter
from explicit_da_ros.recordings.cdr import Header, read_header
from explicit_da_ros.recordings.marker_messages import encode_markers
from explicit_da_ros.recordings.message_types import CLASSIFICATION, DETECTIONS
from explicit_da_ros.replay.recording import Scene, Shot

LANE_CHANGES = Topic("/lane_change_node/output/lane_changes", DETECTIONS)
DECISIONS = Topic("/lane_change_node/output/decisions", DETECTIONS)
MARKERS = Topic("/lane_change_node/debug/markers", "visualization_msgs/msg/MarkerArray")
COLLISION = Topic("/collision_node/output/collision", CLASSIFICATION)
WARNING = Topic("/collision_node/output/warning", CLASSIFICATION)


def _stamps(time: float, message: Message | None) -> tuple[Header, int]:
    """An input's exact header, and when it was recorded, so that the two bags play together."""
    if message:
        return read_header(message.raw), message.time_ns
    header = Header.at(time, "camera")
    return header, max(header.stamp_ns, 0)


def write_verdicts(bag: BagWriter, scene: Scene, verdicts: Verdicts) -> None:
    header, recorded = _stamps(scene.objects.time, scene.message)
    content = header._replace(frame_id=scene.objects.frame_id), scene.objects, verdicts.probabilities
    bag.write(LANE_CHANGES, recorded, verdict_messages.encode_lane_changes(*content))
    bag.write(DECISIONS, recorded, verdict_messages.encode_decisions(*content, verdicts.decisions))
    bag.write(MARKERS, recorded, encode_markers(*content, verdicts.decisions))


def write_verdict(bag: BagWriter, shot: Shot, verdict: Verdict | None) -> None:
    header, recorded = _stamps(shot.frame.time, shot.message)
    probability, warning = (verdict.probability, verdict.warning) if verdict else (None, None)
    bag.write(COLLISION, recorded, verdict_messages.encode_collision(header, probability))
    bag.write(WARNING, recorded, verdict_messages.encode_warning(header, probability, warning))
