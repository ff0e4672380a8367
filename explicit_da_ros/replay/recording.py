"""One bag, track table or video, as the streams that replay reads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import bag_topics
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_files import is_bag
from explicit_da_ros.recordings.bag_records import Message, Topic
from explicit_da_ros.recordings.bag_sources import Skipped, sightings
from explicit_da_ros.recordings.cdr import read_header
from explicit_da_ros.recordings.image_messages import decode_image
from explicit_da_ros.recordings.message_types import CLASSIFICATION, COLLISION_EVENT
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.recordings.track_sources import is_table, load_tracks
from explicit_da_ros.recordings.verdict_messages import decode_classification
from explicit_da_ros.recordings.video import read_frames
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map

BRAKE_TOPIC = "/brake_node/output/state"
BRAKING = {"collision", "cut_in"}  # the brake's states in which it acts on a prediction
BRAKE_STATES = {"clear", "stale", *BRAKING}


@dataclass(frozen=True)
class Reading:
    """How to read recordings. None leaves the choice to what they hold."""

    map_file: Path | None = None
    map_frame: str = "map"
    objects_topic: str | None = None
    image_topic: str | None = None
    collision_topic: str | None = None
    rate: float | None = None
    only: Literal["lane-change", "collision"] | None = None


class Scene(NamedTuple):
    objects: Objects
    lane_map: LaneMap
    message: Message | None = None  # None outside a bag


class Shot(NamedTuple):
    frame: Frame
    message: Message | None = None


class Mark(NamedTuple):
    """Something that happened to the ego vehicle."""

    kind: Literal["contact", "braking"]
    time: float


class Recording:
    """A count is None for a stream that the recording lacks, and 0 for one of unknown length."""

    def __init__(self, path: Path) -> None:
        self.path, self.skipped = path, Skipped()
        self.scene_count: int | None = None
        self.shot_count: int | None = None
        self.knows_contacts = False
        self.topics: dict[str, str] = {}  # by what they were read for
        self.notes: list[str] = []

    def scenes(self) -> Iterator[Scene]:
        return iter(())

    def shots(self, on_mark: Callable[[Mark], None]) -> Iterator[Shot]:
        """The camera's frames. `on_mark` hears of what happens between them."""
        return iter(())

    def problems(self) -> list[str]:
        return [*self.skipped.lines(), *self.notes]


class _Table(Recording):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path)
        self._tracks, self._lane_map = load_tracks(path, reading.map_file)
        self.scene_count = len(self._tracks.frame_rows())

    def scenes(self) -> Iterator[Scene]:
        return (Scene(objects, self._lane_map) for objects in self._tracks.frames())


class _Video(Recording):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path)
        self._rate, self.shot_count = reading.rate, 0

    def shots(self, on_mark: Callable[[Mark], None]) -> Iterator[Shot]:
        return map(Shot, read_frames(self.path, self._rate))


class _Bag(Recording):
    def __init__(self, bag: Bag, reading: Reading) -> None:
        super().__init__(bag.path)
        self._bag, self._reading = bag, reading
        self._objects = (
            bag_topics.objects_topic(bag, reading.objects_topic) if reading.only != "collision" else None
        )
        self._camera = (
            bag_topics.image_topic(bag, reading.image_topic) if reading.only != "lane-change" else None
        )
        self._contacts = self._brake = None
        if self._objects:
            self.scene_count = bag.counts[self._objects]
        if self._camera:
            self.shot_count = bag.counts[self._camera]
            sensors = bag_topics.of_types(bag, [COLLISION_EVENT], silent_too=True)
            if reading.collision_topic is None:
                sensors = _nearest(sensors, self._camera)
            self._contacts = bag_topics.choose(bag, sensors, reading.collision_topic, "--collision-topic")
            self._brake = next(iter(_nearest(_brake_topics(bag), self._camera)), None)
            if self._brake and self._brake.name != BRAKE_TOPIC:
                self.notes.append(f"took {self._brake.name} for the brake of the camera's vehicle")
            self.knows_contacts = self._contacts is not None
        if not self._objects and not self._camera:
            raise InputError(f"{bag.path} holds no objects or images to replay; {bag_topics.describe(bag)}")
        used = {
            "objects": self._objects,
            "camera": self._camera,
            "contacts": self._contacts,
            "brake": self._brake,
        }
        self.topics = {use: topic.name for use, topic in used.items() if topic}

    def scenes(self) -> Iterator[Scene]:
        assert self._objects
        lane_map = load_map(self._reading.map_file) if self._reading.map_file else None
        for seen in sightings(self._bag, self._objects, lane_map, self.skipped, self._reading.map_frame):
            yield Scene(seen.objects, seen.lane_map, seen.message)

    def shots(self, on_mark: Callable[[Mark], None]) -> Iterator[Shot]:
        assert self._camera
        latest = None
        for message in self._bag.messages(filter(None, [self._camera, self._contacts, self._brake])):
            try:
                if message.topic == self._camera:
                    frame = decode_image(message.raw, message.topic.type_name)
                    latest = frame.time
                    yield Shot(frame, message)
                elif message.topic == self._contacts:
                    on_mark(Mark("contact", read_header(message.raw).time))
                else:
                    header, results = decode_classification(message.raw)
                    if any(state in BRAKING for state, _ in results):
                        on_mark(Mark("braking", header.time))
            except InputError as error:
                self.skipped.add(error)
                if message.topic == self._contacts and latest is not None:  # a contact all the same
                    on_mark(Mark("contact", latest))
        if latest is None:
            raise self.skipped.nothing_left(self._bag, self._camera)

    def problems(self) -> list[str]:
        return [*self._bag.losses, *super().problems()]


def _brake_topics(bag: Bag) -> list[Topic]:
    """The warning shares its type and one class with the brake's state, so the name decides too."""
    topics = []
    for topic in bag_topics.of_types(bag, [CLASSIFICATION]):
        with suppress(InputError):
            states = {state for state, _ in decode_classification(bag.first(topic))[1]}
            if (
                states
                and states <= BRAKE_STATES
                and (states != {"collision"} or topic.name.endswith("state"))
            ):
                topics.append(topic)
    return topics


def _role(topic: Topic) -> str | None:
    """The vehicle that one of the bridge's topics belongs to."""
    parts = topic.name.strip("/").split("/")
    return parts[1] if parts[0] == "carla" and len(parts) > 2 else None


def _nearest(topics: list[Topic], camera: Topic) -> list[Topic]:
    """The topics that share the longest namespace with the camera: those of its own vehicle."""
    topics = [topic for topic in topics if _role(topic) in (None, _role(camera)) or not _role(camera)]
    namespaces = set(PurePosixPath(camera.name).parents)
    shared = [len(namespaces.intersection(PurePosixPath(topic.name).parents)) for topic in topics]
    return [topic for topic, length in zip(topics, shared, strict=True) if length == max(shared)]


@contextmanager
def open_recording(path: Path, reading: Reading) -> Iterator[Recording]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        with Bag(path) as bag:
            yield _Bag(bag, reading)
    elif reading.only == ("collision" if is_table(path) else "lane-change"):
        raise InputError(f"{path} has nothing for --only {reading.only}")
    else:
        yield _Table(path, reading) if is_table(path) else _Video(path, reading)
