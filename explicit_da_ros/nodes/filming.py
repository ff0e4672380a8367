"""Collects what the nodes of a rig saw and said at each tick, for the video."""

from collections.abc import Iterator
from functools import partial

from carla_msgs.msg import CarlaEgoVehicleControl
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification, Detection3DArray

from explicit_da_ros.nodes.rig import EGO, Rig
from explicit_da_ros.nodes.vehicle_messages import command_of
from explicit_da_ros.recordings.cdr import Header, read_header
from explicit_da_ros.recordings.image_messages import decode_image, to_bgr
from explicit_da_ros.recordings.message_types import IMAGE
from explicit_da_ros.recordings.verdict_messages import (
    decode_classification,
    decode_decisions,
    decode_detections,
)
from explicit_da_ros.reports.loop_video import Moment
from explicit_da_ros.simulation.outcomes import Drive

TOPICS = {
    "image": (Image, f"{EGO}/rgb_front/image"),
    "collision": (Classification, "/collision_node/output/collision"),
    "lane_changes": (Detection3DArray, "/lane_change_node/output/lane_changes"),
    "decisions": (Detection3DArray, "/lane_change_node/output/decisions"),
    "command": (CarlaEgoVehicleControl, f"{EGO}/vehicle_control_cmd"),
}


class Film:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._seen: dict[int, dict[str, bytes]] = {}  # by stamp, then by name
        for name, (kind, topic) in TOPICS.items():
            rig.watch(kind, topic, partial(self._keep, name))

    def drive(self, name: str) -> tuple[Drive, Iterator[Moment]]:
        self._seen = {}
        drive = self._rig.drive(name)
        stamps = [Header.at(ego.time, "").stamp_ns for ego in drive.egos]
        self._rig.wait(lambda: len(self._seen.get(stamps[-1], ())) == len(TOPICS), "the last tick's messages")
        return drive, _moments(drive, [self._seen.get(stamp, {}) for stamp in stamps])

    def _keep(self, name: str, raw: bytes) -> None:
        self._seen.setdefault(read_header(raw).stamp_ns, {})[name] = raw


def _moments(drive: Drive, ticks: list[dict[str, bytes]]) -> Iterator[Moment]:
    for ego, state, seen in zip(drive.egos, drive.states, ticks, strict=True):
        if len(seen) < len(TOPICS):  # a publisher's history ran over before the observer read it
            continue
        vehicles, probabilities = decode_detections(seen["lane_changes"])
        changing, sides = decode_decisions(seen["decisions"])
        yield Moment(
            ego=ego,
            image=to_bgr(decode_image(seen["image"], IMAGE)),
            collision=dict(decode_classification(seen["collision"])[1]).get("collision"),
            vehicles=vehicles,
            probabilities=probabilities,
            decisions=dict(zip(changing.ids, sides.tolist(), strict=True)),
            state=state,
            command=command_of(deserialize_message(seen["command"], CarlaEgoVehicleControl)),
        )
