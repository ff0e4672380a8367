"""Tracked objects in, lane-change predictions out."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.predictor import LaneChangePredictor
from explicit_da_ros.nodes.base import LATCHED, message_class, run
from explicit_da_ros.nodes.converter_message import converter_message
from explicit_da_ros.nodes.predictor_base import MAX_WAIT_MEANING, PredictorNode, PredictorSettings
from explicit_da_ros.recordings.cdr import Header, read_header
from explicit_da_ros.recordings.map_frame import MapFrameQueue
from explicit_da_ros.recordings.marker_messages import encode_markers
from explicit_da_ros.recordings.message_types import OBJECT_ARRAY, TRACKED_OBJECTS
from explicit_da_ros.recordings.object_messages import decode_objects
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import encode_decisions, encode_lane_changes
from explicit_da_ros.road.lane import straight_road
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive import parse_opendrive

OBJECT_TYPES = {"object_array": OBJECT_ARRAY, "tracked_objects": TRACKED_OBJECTS}
LONGEST_UNJUDGED = 3.0  # s
MOST_FAULTS = 3  # named in one report


class LaneChangeNodeSettings(PredictorSettings):
    objects_type: Literal["object_array", "tracked_objects"] = Field(
        "object_array", description="The bridge's ObjectArray, or Autoware's TrackedObjects."
    )
    map_file: str = Field("", description="OpenDRIVE or Lanelet2 file; if given, the map topic is not read.")
    map_frame: str = Field("map", description="The tf frame that the map is in.")
    # Long enough to keep what arrives while a town's map loads.
    max_wait: float = Field(2.0, ge=0, le=3600, description=MAX_WAIT_MEANING)


class LaneChangeNode(PredictorNode[LaneChangeNodeSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("lane_change_node", LaneChangeNodeSettings, **options)
        settings = self.settings
        # Until a map comes the predictor stands on a placeholder, so that a bad bundle stops the node now.
        lane_map = load_map(settings.map_file) if settings.map_file else LaneMap(straight_road([3.5], 1.0))
        model = Path(settings.model) if settings.model else None
        self._predictor = LaneChangePredictor(lane_map, model, settings.device, settings.threads)
        self._has_map, self._map_text = bool(settings.map_file), ""
        self._last_judged = math.inf  # s; the last stamp with a verdict, or with no vehicle
        self._queue_for_tf = MapFrameQueue[int](settings.map_frame, self._skip)

        publisher = partial(self.create_publisher, qos_profile=self.output_qos)
        self._lane_changes = publisher(Detection3DArray, "~/output/lane_changes")
        self._decisions = publisher(Detection3DArray, "~/output/decisions")
        self._markers = publisher(MarkerArray, "~/debug/markers")
        self._converter = publisher(DiagnosticArray, "~/debug/converter")

        if not settings.map_file:
            self.subscribe(String, "~/input/map", self._on_map, LATCHED)
        for topic, durability in (("/tf", DurabilityPolicy.VOLATILE), ("/tf_static", LATCHED.durability)):
            callback = partial(self._on_tf, static=topic == "/tf_static")
            qos = QoSProfile(depth=100, durability=durability)
            self.subscribe(TFMessage, topic, callback, qos, raw=True, required=False)
        self._type_name = OBJECT_TYPES[settings.objects_type]
        self._input = self.subscribe(
            message_class(self._type_name), "~/input/objects", self._on_objects, self.input_qos, raw=True
        )

    def _on_map(self, message: String) -> None:
        if self._has_map and message.data == self._map_text:
            return
        # The world has changed, so the old map is wrong even if the new one proves unreadable.
        self._has_map, self._map_text = False, message.data
        self._predictor.lane_map = LaneMap(parse_opendrive(message.data))
        self._predictor.reset()
        self._has_map = True
        self.get_logger().info(f"loaded a map of {len(self._predictor.lane_map.lanes)} lanes")

    def _on_tf(self, raw: bytes, static: bool) -> None:
        self._queue_for_tf.transforms.add(raw, static)
        self._answer_ready()

    def _on_objects(self, raw: bytes) -> None:
        objects = decode_objects(raw, self._type_name)
        self._queue_for_tf.add(objects, read_header(raw).stamp_ns, time.monotonic())
        self._answer_ready()

    def _skip(self, error: InputError) -> None:
        self.reject(self._input, str(error))

    def _answer_ready(self) -> None:
        for objects, stamp_ns in self._queue_for_tf.ready(time.monotonic()):
            self._answer(Header(stamp_ns, self.settings.map_frame), objects)

    def _answer(self, header: Header, objects: Objects) -> None:
        if not self._has_map:
            # No decisions message: an empty one would read as "nobody is changing lanes".
            self._lane_changes.publish(
                encode_lane_changes(header, objects, np.full((len(objects.ids), 3), np.nan))
            )
            if self._map_text:
                self.health.fault("no verdicts, because the last map could not be read")
            return
        verdicts = self._predictor.update(objects)
        self._decisions.publish(encode_decisions(header, objects, verdicts.probabilities, verdicts.decisions))
        self._lane_changes.publish(encode_lane_changes(header, objects, verdicts.probabilities))
        if verdicts.faults:
            self.health.fault("; ".join(verdicts.faults[:MOST_FAULTS]))
        self._count_verdicts(objects, int((verdicts.decisions >= 0).sum()))
        if self._markers.get_subscription_count():
            self._markers.publish(encode_markers(header, objects, verdicts.probabilities, verdicts.decisions))
        if self._converter.get_subscription_count():
            names = self._predictor.feature_names
            self._converter.publish(converter_message(header, objects, verdicts, names))

    def _count_verdicts(self, objects: Objects, judged: int) -> None:
        self.health.values.update(objects=str(len(objects.ids)), objects_with_verdict=str(judged))
        if judged or not objects.is_vehicle.any() or objects.time < self._last_judged:
            self._last_judged = objects.time
        elif objects.time - self._last_judged > LONGEST_UNJUDGED:
            self.health.warn("no vehicle is on a lane that runs its way; is this the right map?")


def main() -> None:
    run(LaneChangeNode)
