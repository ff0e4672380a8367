"""From an ObjectArray's bytes to those of both outputs."""

import math
from typing import Any

import carla
import numpy as np
from derived_object_msgs.msg import Object, ObjectArray
from rclpy.serialization import deserialize_message, serialize_message
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from benchmarks import workloads
from benchmarks.timing import side_by_side
from explicit_da_ros.arrays import Floats
from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.lane_change.labels import CLASSES, LEFT, RIGHT
from explicit_da_ros.lane_change.predictor import LaneChangePredictor
from explicit_da_ros.recordings.cdr import read_header
from explicit_da_ros.recordings.message_types import OBJECT_ARRAY
from explicit_da_ros.recordings.object_messages import decode_objects
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import (
    decode_detections,
    encode_decisions,
    encode_lane_changes,
)
from explicit_da_ros.road.lane_map import LaneMap, Match
from explicit_da_ros.road.opendrive import parse_opendrive

STEPS, WARM_UP = 60, 10


class WaypointLanes:
    """Lane matching by one `get_waypoint` for each vehicle, with each lane's neighbours looked up once."""

    def __init__(self, opendrive: str) -> None:
        self._map = carla.Map("town", opendrive)
        self._lanes: dict[tuple[int, int, int], tuple[int, bool, bool]] = {}

    def match(self, position: Floats, *_: object) -> Match:
        rows = []
        for x, y, z in position.tolist():
            waypoint = self._map.get_waypoint(carla.Location(x, -y, z))
            key = waypoint.road_id, waypoint.section_id, waypoint.lane_id
            if key not in self._lanes:
                left, right = (
                    bool(other and other.lane_type == carla.LaneType.Driving and other.lane_id * key[2] > 0)
                    for other in (waypoint.get_left_lane(), waypoint.get_right_lane())
                )
                self._lanes[key] = len(self._lanes), left, right
            pose = waypoint.transform
            centre, heading = pose.location, -math.radians(pose.rotation.yaw)
            offset = (y + centre.y) * math.cos(heading) - (x - centre.x) * math.sin(heading)
            lane, left, right = self._lanes[key]
            rows.append(
                (lane, waypoint.s, offset, waypoint.lane_width, heading, left, right, waypoint.is_junction)
            )
        return Match(*map(np.array, zip(*rows, strict=True)))


def _objects(message: ObjectArray) -> Objects:
    rows = []
    for one in message.objects:
        place, turn = one.pose.position, one.pose.orientation
        yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
        rows.append((place.x, place.y, place.z, yaw, *one.shape.dimensions))
    table, stamp = np.array(rows), message.header.stamp
    vehicles = np.array([one.classification != Object.CLASSIFICATION_PEDESTRIAN for one in message.objects])
    ids = [str(one.id) for one in message.objects]
    return Objects(stamp.sec + stamp.nanosec / 1e9, ids, table[:, :3], table[:, 3], table[:, 4:], vehicles)


def _detection(message: ObjectArray, one: Object, scores: list[tuple[str, float]]) -> Detection3D:
    detection = Detection3D(header=message.header, id=str(one.id))
    box = detection.bbox
    box.center, (box.size.x, box.size.y, box.size.z) = one.pose, one.shape.dimensions
    for name, score in scores:
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id, result.hypothesis.score, result.pose.pose = name, score, one.pose
        detection.results.append(result)
    return detection


def measure(vehicles: int) -> dict[str, float]:
    opendrive = workloads.town()
    lane_map = LaneMap(parse_opendrive(opendrive))
    fast = LaneChangePredictor(lane_map)
    # The baseline keeps our vectorised features and state, and runs the torch modules on one batch.
    waypoint_lanes: Any = WaypointLanes(opendrive)
    usual = LaneChangePredictor(waypoint_lanes, device="cpu:0")

    def ours(raw: bytes) -> tuple[bytes, bytes]:
        header, objects = read_header(raw), decode_objects(raw, OBJECT_ARRAY)
        verdicts = fast.update(objects)
        decided = encode_decisions(header, objects, verdicts.probabilities, verdicts.decisions)
        return encode_lane_changes(header, objects, verdicts.probabilities), decided

    def baseline(raw: bytes) -> tuple[bytes, bytes]:
        message = deserialize_message(raw, ObjectArray)
        verdicts = usual.update(_objects(message))
        everyone, decided = Detection3DArray(header=message.header), Detection3DArray(header=message.header)
        for one, row, decision in zip(
            message.objects, verdicts.probabilities.tolist(), verdicts.decisions, strict=True
        ):
            scores = list(zip(CLASSES, row, strict=True)) if decision >= 0 else []
            everyone.detections.append(_detection(message, one, scores))
            if decision in (LEFT, RIGHT):
                decided.detections.append(_detection(message, one, [scores[decision]]))
        return serialize_message(everyone), serialize_message(decided)

    settings, graph = fast.settings, Bundle.open(None, "lane_change").onnx_graph("step")
    widths = len(settings.features), 2 * (settings.converter_size + settings.base_size)
    blank = [np.zeros((vehicles, width), np.float32) for width in widths]
    messages = workloads.object_messages(lane_map, vehicles, STEPS)
    sides = {"ours": ours, "baseline": baseline, "network": lambda _: graph(*blank)}
    times, answers = side_by_side(sides, messages, WARM_UP)

    # `get_waypoint` knows no heading or history, so it picks other lanes where they overlap, in junctions.
    positions = (decode_objects(raw, OBJECT_ARRAY).position for raw in messages)
    clear = ~np.logical_or.accumulate([waypoint_lanes.match(position).junction for position in positions])
    one, other = (
        np.array([decode_detections(raw)[1] for raw, _ in answers[side]]) for side in ("ours", "baseline")
    )
    agreeing = (np.abs(one - other).max(axis=2)[WARM_UP:][clear[WARM_UP:]] < 0.02).mean()
    assert agreeing > 0.95, f"only {agreeing:.1%} of the verdicts outside junctions agree within 0.02"
    return times | {"agreeing_share": float(agreeing)}
