"""Publishing a bag where `ros2 bag` is not installed."""

import math
import time
from collections.abc import Collection
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock

from explicit_da_ros.errors import InputError
from explicit_da_ros.nodes.base import message_class
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_records import Topic
from explicit_da_ros.recordings.bag_topics import describe, map_topic
from explicit_da_ros.recordings.cdr import NS
from explicit_da_ros.recordings.image_messages import IMAGE_TYPES
from explicit_da_ros.recordings.object_messages import OBJECT_TYPES

CLOCK = "/clock"
CLOCK_PERIOD = 0.01  # s of the bag's time between /clock messages, at least
COMMAND_TYPE = "carla_msgs/msg/CarlaEgoVehicleControl"
QUEUE_BYTES = 256 << 20  # kept for each topic, for subscribers that are behind
LATCH_TIME = 0.3  # s given to a map to arrive, since DDS keeps no order between topics
LONGEST_PAUSE = 10.0  # s; longer silences in a bag are cut to this


class Player(Node):
    def __init__(self, bag: Bag, names: Collection[str] = (), **options: Any) -> None:
        """Without `names`, every topic is played but the predictors' own and vehicle commands."""
        super().__init__("explicit_da_player", **options)
        self._bag = bag
        if missing := {_absolute(name) for name in names} - {_absolute(topic.name) for topic in bag.topics}:
            raise InputError(f"{bag.path} has no topic {', '.join(sorted(missing))}; {describe(bag)}")
        self._latched = {topic for topic in bag.topics if topic.latched or topic.name.endswith("tf_static")}
        self._latched |= {topic for topic in [map_topic(bag)] if topic}
        self._outlets = {}
        for topic in bag.topics:
            chosen = _absolute(topic.name) in map(_absolute, [*names, CLOCK]) if names else _is_input(topic)
            if not chosen or not bag.counts[topic]:
                continue
            try:
                kind = message_class(topic.type_name)
            except InputError as error:
                self.get_logger().warning(f"not playing {topic.name}: {error}")
                continue
            self._outlets[topic] = self.create_publisher(kind, _absolute(topic.name), self._qos(topic))
        if not self._outlets:
            raise InputError(f"{bag.path} has nothing that can be played; {describe(bag)}")
        # A simulator's bag has its own clock, which the stamps follow. Others get their time of recording.
        has_clock = any(_absolute(topic.name) == CLOCK for topic in self._outlets)
        self._clock_outlet = None if has_clock else self.create_publisher(Clock, CLOCK, 10)

    def _qos(self, topic: Topic) -> QoSProfile:
        depth = min(max(QUEUE_BYTES // (len(self._bag.first(topic)) + 1), 2), 1000)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if topic in self._latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth, durability=durability)

    def wait_for_subscribers(self, timeout: float, nodes: Collection[str] = ()) -> None:
        """Wait until these nodes subscribe to objects or images, or with none, until anybody subscribes."""
        deadline = time.monotonic() + timeout
        while not (all(map(self._is_listening, nodes)) if nodes else self._has_subscriber()):
            if time.monotonic() >= deadline:
                self.get_logger().warning(
                    f"playing without waiting longer for {', '.join(nodes) or 'anyone'}"
                )
                return
            time.sleep(0.05)
        time.sleep(1.0)  # the other side learns of the match a moment later

    def _has_subscriber(self) -> bool:
        """Nodes subscribe to the map, the clock and /tf before they are ready for their streams."""
        streams = [
            outlet
            for topic, outlet in self._outlets.items()
            if topic not in self._latched and _absolute(topic.name) not in (CLOCK, "/tf")
        ]
        return any(outlet.get_subscription_count() for outlet in streams or self._outlets.values())

    def _is_listening(self, node: str) -> bool:
        if (node, "/") not in self.get_node_names_and_namespaces():
            return False
        subscriptions = self.get_subscriber_names_and_types_by_node(node, "/")
        return any(kind in (*OBJECT_TYPES, *IMAGE_TYPES) for _, kinds in subscriptions for kind in kinds)

    def play(self, rate: float, start: float = 0.0) -> None:
        """Play once, at `rate` times the recorded speed, and wait until reliable subscribers have it all.

        Of the first `start` seconds only latched messages are sent, so that the map is not lost.
        """
        due, previous, last_clock = time.monotonic(), None, -math.inf
        total = sum(self._bag.counts[topic] for topic in self._outlets)
        for topic, time_ns, raw in progress(self._bag.messages(self._outlets), "Playing", total):
            now = time_ns / NS
            if now < (first := self._bag.start_ns / NS + start) and start:
                if topic not in self._latched:
                    continue
                now = first
            if previous is not None:
                # After a stall, go on at the set speed rather than in a burst.
                due = max(due + min(max(now - previous, 0), LONGEST_PAUSE) / rate, time.monotonic() - 0.1)
                time.sleep(max(due - time.monotonic(), 0))
            if self._clock_outlet and abs(now - last_clock) >= CLOCK_PERIOD:
                clock = Clock()
                clock.clock.sec, clock.clock.nanosec = divmod(time_ns, NS)
                self._clock_outlet.publish(clock)
                last_clock = now
            self._outlets[topic].publish(bytes(raw))
            if topic in self._latched and not topic.name.endswith("tf_static"):
                due += LATCH_TIME
            previous = now
        for outlet in self._outlets.values():
            outlet.wait_for_all_acked(Duration(seconds=10))


def _absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def _is_input(topic: Topic) -> bool:
    """Recorded verdicts would mix with the live ones, and a recorded command could move a vehicle."""
    ours = any(part in topic.name for part in ("_node/output/", "_node/debug/"))
    return not ours and topic.type_name != COMMAND_TYPE and topic.name not in ("/rosout", "/diagnostics")
