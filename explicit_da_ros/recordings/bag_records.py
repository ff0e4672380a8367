"""What the readers of the three kinds of bag file share.

They read in the order of writing and stop at damage. The usual libraries sort by time, which shuffles
a recording whose clock restarts, and refuse a file that a crashed recorder left without its index.
"""

import bz2
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, BinaryIO, NamedTuple

import lz4.frame

from explicit_da_ros.recordings.cdr import Raw
from explicit_da_ros.recordings.limits import MAX_RECORD_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}


@dataclass(frozen=True)
class Topic:
    name: str
    type_name: str  # as in ROS 2: pkg/msg/Name
    latched: bool = field(default=False, compare=False)
    ros1_definition: str | None = field(default=None, compare=False, repr=False)


class Message(NamedTuple):
    topic: Topic
    time_ns: int  # when it was recorded
    raw: bytes


@dataclass
class Scan:
    """One pass over a file. A message on a topic that is not `wanted` is yielded without its bytes."""

    wanted: Collection[Topic]
    topics: list[Topic] = field(default_factory=list)
    losses: list[str] = field(default_factory=list)

    def declare(self, topic: Topic) -> Topic:
        self.topics.append(topic)
        return topic


class Damaged(Exception):
    """The file cannot be read from here on. The text completes "the file ..."."""


def offers_latching(qos_profiles: str) -> bool:
    """Whether every publisher was transient local, in either spelling of rosbag2's YAML."""
    durabilities = re.findall(r"durability: *(\w+)", qos_profiles)
    return bool(durabilities) and set(durabilities) <= {"1", "transient_local"}


def take(file: BinaryIO, size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise Damaged(f"has a record of {size} bytes, where the limit is {MAX_RECORD_BYTES >> 30} GiB")
    data = file.read(size)
    if len(data) < size:
        raise Damaged("is cut short")
    return data


def decompress(data: Raw, method: str) -> bytes:
    """As much as can be unpacked of `data`, which may be cut short."""
    if method not in DECOMPRESSORS:
        raise Damaged(f"uses the unknown compression {method[:20]!r}")
    try:
        unpacker, parts, size = DECOMPRESSORS[method](), [], 0
        while not unpacker.eof and (part := unpacker.decompress(data, max_length=1 << 22)):
            data, size = b"", size + len(part)
            if size > MAX_RECORD_BYTES:
                raise Damaged(f"has a record over the limit of {MAX_RECORD_BYTES >> 30} GiB")
            parts.append(part)
    except (zstd.ZstdError, RuntimeError, OSError) as error:
        raise Damaged(f"has damaged {method} data") from error
    return b"".join(parts)
