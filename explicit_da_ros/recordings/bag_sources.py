"""A bag's objects and camera frames, as the predictors read them."""

import logging
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import bag_topics
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_records import Message, Topic
from explicit_da_ros.recordings.cdr import NS, read_header, reading
from explicit_da_ros.recordings.image_messages import decode_image
from explicit_da_ros.recordings.message_types import WORLD_INFO
from explicit_da_ros.recordings.object_messages import decode_objects
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.recordings.transforms import TransformPending, Transforms
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive

TF_WAIT_NS = NS  # of the bag's time that objects wait for their transform
MOST_WAITING = 1000  # messages, should the bag's time stand still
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


class _Maps:
    """The bag's latest map. The first counts from the start, because it is often recorded a moment late."""

    def __init__(self, bag: Bag, topic: Topic) -> None:
        self._where, self._raw = f"{bag.path}, the map on {topic.name}", b""
        self.take(topic, bag.first(topic))

    def take(self, topic: Topic, raw: bytes) -> None:
        if raw == self._raw:
            return
        try:
            with reading(raw, topic.type_name) as reader:
                if topic.type_name == WORLD_INFO:
                    reader.string()
                self.latest = LaneMap(parse_opendrive(reader.string()))
        except InputError as error:
            raise InputError(f"{self._where}: {error}; give a map with --map") from error
        self._raw = raw


def sightings(
    bag: Bag, topic: Topic, lane_map: LaneMap | None, skipped: Skipped, map_frame: str = "map"
) -> Iterator[Sighting]:
    """Each usable message on an objects topic. A given `lane_map` replaces the bag's own."""
    map_topic = None if lane_map else bag_topics.map_topic(bag)
    if lane_map is None and map_topic is None:
        raise InputError(f"{bag.path} holds no OpenDRIVE map; give one with --map")
    maps = _Maps(bag, map_topic) if map_topic else None
    transforms, waiting, found = Transforms(), deque[Sighting](), False

    def ready(now_ns: int | None) -> Iterator[Sighting]:
        while waiting:
            head = waiting[0]
            try:
                yield head._replace(objects=transforms.to_frame(head.objects, map_frame))
            except InputError as error:
                young = now_ns is not None and abs(now_ns - head.message.time_ns) < TF_WAIT_NS
                if isinstance(error, TransformPending) and young and len(waiting) < MOST_WAITING:
                    return
                skipped.add(error)
            waiting.popleft()

    others = [
        *([map_topic] if map_topic else []),
        *(bag_topics.tf_topics(bag) if _needs_tf(bag, topic, map_frame) else []),
    ]
    for message in bag.messages([*others, topic]):
        if maps and message.topic == map_topic:
            maps.take(message.topic, message.raw)
            continue
        try:
            if message.topic == topic:
                current = maps.latest if maps else lane_map
                assert current is not None
                waiting.append(Sighting(message, decode_objects(message.raw, topic.type_name), current))
            else:
                transforms.add(message.raw, static=message.topic.name.endswith("tf_static"))
        except InputError as error:
            skipped.add(error)
        for sighting in ready(message.time_ns):
            found = True
            yield sighting
    for sighting in ready(None):
        found = True
        yield sighting
    if not found:
        raise skipped.nothing_left(bag, topic)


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
