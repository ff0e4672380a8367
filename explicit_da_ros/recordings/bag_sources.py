"""A bag's objects and camera frames, as the predictors read them."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import bag_topics
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_records import Message, Topic
from explicit_da_ros.recordings.cdr import NS, read_header, reading
from explicit_da_ros.recordings.image_messages import decode_image
from explicit_da_ros.recordings.map_frame import MapFrameQueue
from explicit_da_ros.recordings.message_types import WORLD_INFO
from explicit_da_ros.recordings.object_messages import decode_objects
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive

MOST_REASONS = 10


@dataclass
class Skipped:
    """How much input was left out, by reason."""

    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, reason: object) -> None:
        known = str(reason) in self.reasons or len(self.reasons) < MOST_REASONS
        self.reasons[str(reason) if known else "other reasons"] += 1

    def lines(self) -> list[str]:
        return [
            f"skipped {count} time{'s' * (count > 1)}: {reason}" for reason, count in self.reasons.items()
        ]

    def nothing_left(self, bag: Bag, topic: Topic) -> InputError:
        return InputError(
            f"{bag.path}: nothing on {topic.name} is usable: {next(iter(self.reasons or bag.losses))}"
        )

    def warn(self, bag: Bag) -> None:
        for line in (*bag.losses, *self.lines()):
            logging.getLogger(__name__).warning("warning: %s: %s", bag.path, line)


class Sighting(NamedTuple):
    message: Message
    objects: Objects  # in the map's frame
    lane_map: LaneMap  # the same object until another map arrives


def sightings(
    bag: Bag, topic: Topic, lane_map: LaneMap | None, skipped: Skipped, map_frame: str = "map"
) -> Iterator[Sighting]:
    """Each usable message on an objects topic. A given `lane_map` replaces the bag's own."""
    topics = [*(bag_topics.tf_topics(bag) if _needs_tf(bag, topic, map_frame) else []), topic]
    map_topic, map_raw = None, b""
    if lane_map is None:
        if (map_topic := bag_topics.map_topic(bag)) is None:
            raise InputError(f"{bag.path} holds no OpenDRIVE map; give one with --map")
        # The first map counts from the start, because it is often recorded a moment late.
        topics, map_raw = [map_topic, *topics], bag.first(map_topic)
        lane_map = _read_map(bag, map_topic, map_raw)
    queue, found = MapFrameQueue[tuple[Message, LaneMap]](map_frame, skipped.add), False
    for message in chain(bag.messages(topics), [None]):
        now = message.time_ns / NS if message else math.inf
        if message and message.topic == map_topic:
            if message.raw != map_raw:
                map_raw, lane_map = message.raw, _read_map(bag, message.topic, message.raw)
        elif message:
            try:
                if message.topic == topic:
                    queue.add(decode_objects(message.raw, topic.type_name), (message, lane_map), now)
                else:
                    queue.transforms.add(message.raw, static=message.topic.name.endswith("tf_static"))
            except InputError as error:
                skipped.add(error)
        for objects, (source, its_map) in queue.ready(now):
            found = True
            yield Sighting(source, objects, its_map)
    if not found:
        raise skipped.nothing_left(bag, topic)


def _read_map(bag: Bag, topic: Topic, raw: bytes) -> LaneMap:
    try:
        with reading(raw, topic.type_name) as reader:
            if topic.type_name == WORLD_INFO:
                reader.string()  # the map's name
            text = reader.string()
        return LaneMap(parse_opendrive(text))
    except InputError as error:
        raise InputError(f"{bag.path}, {topic.name}: {error}; give a map with --map") from error


def _needs_tf(bag: Bag, topic: Topic, map_frame: str) -> bool:
    """/tf is often the busiest topic, so it is read only for objects that start in another frame."""
    try:
        return read_header(bag.first(topic)).frame_id.lstrip("/") != map_frame.lstrip("/")
    except InputError:
        return True


def camera_frames(bag: Bag, topic: Topic, skipped: Skipped) -> Iterator[tuple[Message, Frame]]:
    found = False
    for message in bag.messages([topic]):
        try:
            frame = decode_image(message.raw, topic.type_name)
        except InputError as error:
            skipped.add(error)
            continue
        found = True
        yield message, frame
    if not found:
        raise skipped.nothing_left(bag, topic)


def bag_frames(path: Path, topic_name: str | None) -> Iterator[Frame]:
    """The frames of a bag's camera, with a warning for whatever was lost."""
    with Bag(path) as bag:
        if (topic := bag_topics.image_topic(bag, topic_name)) is None:
            raise InputError(f"{path} holds no images; {bag_topics.describe(bag)}")
        skipped = Skipped()
        yield from (frame for _, frame in camera_frames(bag, topic, skipped))
        skipped.warn(bag)
