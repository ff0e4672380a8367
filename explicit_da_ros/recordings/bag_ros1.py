"""ROS 1 bags (format 2.0), record by record, and their messages as ROS 2's."""

import io
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from explicit_da_ros.recordings.bag_records import Damaged, Message, Scan, Topic, decompress, take
from explicit_da_ros.recordings.message_types import TF

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, BAG_HEADER, CHUNK, CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
RENAMED = {"tf/msg/tfMessage": TF}


def scan_ros1(path: Path, scan: Scan) -> Iterator[Message]:
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        try:
            yield from _records(file, path.stat().st_size, scan, {})
        except (KeyError, struct.error) as error:
            raise Damaged("has a record without its fields") from error


def _length(file: BinaryIO) -> int:
    return int.from_bytes(take(file, 4), "little")


def _fields(data: bytes) -> dict[bytes, bytes]:
    fields, file = {}, io.BytesIO(data)
    while file.tell() < len(data):
        name, _, value = take(file, _length(file)).partition(b"=")
        fields[name] = value
    return fields


def _records(file: BinaryIO, end: int, scan: Scan, topics: dict[bytes, Topic]) -> Iterator[Message]:
    closed = True
    while file.tell() < end:
        header, length = _fields(take(file, _length(file))), _length(file)
        kind, after = header[b"op"], file.tell() + length
        if kind == CHUNK and not isinstance(file, io.BytesIO):
            method = header[b"compression"].decode(errors="replace")
            if method == "none":
                continue  # its records follow as they are
            # A chunk gets its length only when the recorder closes it.
            after = after if length else end
            records = decompress(take(file, min(after, end) - file.tell()), method)
            yield from _records(io.BytesIO(records), len(records), scan, topics)
        if after > end:
            raise Damaged("is cut short")
        if kind == MESSAGE:
            topic, (seconds, nanoseconds) = topics[header[b"conn"]], struct.unpack("<II", header[b"time"])
            yield Message(
                topic, seconds * 10**9 + nanoseconds, take(file, length) if topic in scan.wanted else b""
            )
        elif kind == CONNECTION:
            about = {
                name: value.decode(errors="replace") for name, value in _fields(take(file, length)).items()
            }
            type_name, latched = about[b"type"].replace("/", "/msg/", 1), about.get(b"latching") == "1"
            name, definition = header[b"topic"].decode(errors="replace"), about[b"message_definition"]
            topics[header[b"conn"]] = scan.declare(
                Topic(name, RENAMED.get(type_name, type_name), latched, definition)
            )
        elif kind == BAG_HEADER:
            closed = 0 < int.from_bytes(header[b"index_pos"], "little") <= end
        file.seek(after)
    if not closed:
        raise Damaged("is cut short")


def ros1_to_cdr(topic: Topic, raw: bytes) -> bytes:
    from rosbags.serde import SerdeError
    from rosbags.typesys import TypesysError

    try:
        return bytes(_typestore(topic.type_name, topic.ros1_definition).ros1_to_cdr(raw, topic.type_name))
    except (SerdeError, TypesysError, KeyError) as error:
        raise Damaged(f"has messages on {topic.name} that do not fit their definition") from error


@cache
def _typestore(type_name: str, definition: str) -> "Typestore":
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store, types = get_typestore(Stores.EMPTY), get_types_from_msg(definition, type_name)
    # ROS 2's header has no `seq`, and rosbags skips that field of ROS 1's.
    types.update(get_types_from_msg("builtin_interfaces/Time stamp\nstring frame_id", "std_msgs/msg/Header"))
    store.register(types)
    return store
