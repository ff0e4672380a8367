"""Finding a bag's topics by their types."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_records import Topic
from explicit_da_ros.recordings.image_messages import IMAGE_TYPES, decode_image
from explicit_da_ros.recordings.message_types import STRING, TF, WORLD_INFO
from explicit_da_ros.recordings.object_messages import OBJECT_TYPES


def of_types(bag: Bag, types: Collection[str], silent_too: bool = False) -> list[Topic]:
    return [
        topic for topic, count in bag.counts.items() if topic.type_name in types and (count or silent_too)
    ]


def describe(bag: Bag) -> str:
    listed = [f"{topic.name} ({topic.type_name}, {count} messages)" for topic, count in bag.counts.items()]
    return f"its topics are {', '.join(listed[:30])}{' and more' if len(listed) > 30 else ''}"


def choose(bag: Bag, candidates: Sequence[Topic], name: str | None, option: str) -> Topic | None:
    """The candidate that has the name, or the only one. `option` is how the user names one."""
    if name is not None:
        candidates = [topic for topic in candidates if topic.name.lstrip("/") == name.lstrip("/")]
        if not candidates:
            raise InputError(f"{bag.path} has nothing for {option} on {name}; {describe(bag)}")
    elif len(candidates) > 1:
        names = ", ".join(topic.name for topic in candidates)
        raise InputError(f"{bag.path} has several topics to choose from: {names}; name one with {option}")
    return candidates[0] if candidates else None


def objects_topic(bag: Bag, name: str | None = None) -> Topic | None:
    return choose(bag, of_types(bag, OBJECT_TYPES), name, "--objects-topic")


def image_topic(bag: Bag, name: str | None = None) -> Topic | None:
    cameras = of_types(bag, IMAGE_TYPES)
    if name is None and len(cameras) > 1:
        # Not the nodes' own drawings, a compressed copy of another topic, or depth.
        copies = {f"{topic.name}/compressed" for topic in cameras}
        likely = [topic for topic in cameras if "/debug/" not in topic.name and topic.name not in copies]
        cameras = [topic for topic in likely if _decodes(bag, topic)] or cameras
    return choose(bag, cameras, name, "--image-topic")


def _decodes(bag: Bag, topic: Topic) -> bool:
    with suppress(InputError):
        decode_image(bag.first(topic), topic.type_name)
        return True
    return False


def map_topic(bag: Bag) -> Topic | None:
    """The topic with OpenDRIVE text. The bridge sends the same on two."""
    candidates = of_types(bag, [STRING]) + of_types(bag, [WORLD_INFO])
    return next((topic for topic in candidates if b"<OpenDRIVE" in bag.first(topic)[:10_000]), None)


def tf_topics(bag: Bag) -> list[Topic]:
    """/tf and /tf_static, or else their namespaced forms."""
    topics = of_types(bag, [TF])
    return [topic for topic in topics if topic.name.lstrip("/") in ("tf", "tf_static")] or topics
