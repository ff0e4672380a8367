"""MCAP files (mcap.dev/spec), record by record."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from explicit_da_ros.recordings.bag_records import (
    Damaged,
    Message,
    Scan,
    Topic,
    decompress,
    offers_latching,
    take,
)
from explicit_da_ros.recordings.limits import MAX_RECORD_BYTES

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK = 2, 3, 4, 5, 6
OPENING = struct.Struct("<BQ")  # kind, length
MESSAGE_FIELDS = struct.Struct("<H4xQ8x")  # channel, log time
CHUNK_FIELDS = struct.Struct("<16xQI")  # size and checksum when unpacked


def scan_mcap(path: Path, scan: Scan) -> Iterator[Message]:
    with path.open("rb") as file:
        file.seek(len(MAGIC))
        reader = _Records(scan)
        yield from reader.read(file, path.stat().st_size)
    if not reader.finished:
        raise Damaged("is cut short")


def _text(file: BinaryIO) -> str:
    return take(file, int.from_bytes(take(file, 4), "little")).decode(errors="replace")


class _Records:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.schemas: dict[int, tuple[str, str]] = {}  # type name, definition
        self.channels: dict[int, Topic] = {}
        self.finished = False

    def read(self, file: BinaryIO, end: int, in_chunk: bool = False) -> Iterator[Message]:
        while file.tell() < end and not self.finished:
            kind, length = OPENING.unpack(take(file, OPENING.size))
            after = file.tell() + length
            if kind == CHUNK and not in_chunk:
                yield from self._chunk(file, whole=after <= end, end=min(after, end))
            if after > end or not kind:  # a power cut leaves zeros
                raise Damaged("is cut short")
            if kind == MESSAGE:
                channel, time = MESSAGE_FIELDS.unpack(take(file, MESSAGE_FIELDS.size))
                if (topic := self.channels.get(channel)) is None:
                    self.scan.losses.append("has messages whose topic is lost")
                else:
                    wanted = topic in self.scan.wanted
                    yield Message(topic, time, take(file, length - MESSAGE_FIELDS.size) if wanted else b"")
            elif kind in (SCHEMA, CHANNEL):
                self._declare(kind, io.BytesIO(take(file, length)))
            self.finished = kind == FOOTER and not in_chunk
            file.seek(after)

    def _chunk(self, file: BinaryIO, whole: bool, end: int) -> Iterator[Message]:
        """A damaged chunk costs only its own messages, and a cut one only those after the cut."""
        start = file.tell()
        size, checksum = CHUNK_FIELDS.unpack(take(file, CHUNK_FIELDS.size))
        method, stored = _text(file), int.from_bytes(take(file, 8), "little")
        stored = min(stored, end - file.tell())
        try:
            if not method and (not checksum or not self.scan.wanted or stored > MAX_RECORD_BYTES):
                yield from self.read(file, file.tell() + stored, in_chunk=True)
                return
            records = decompress(take(file, stored), method) if method else take(file, stored)
            if whole and (len(records) != size or checksum not in (0, zlib.crc32(records))):
                raise Damaged("fails its checksum")
            yield from self.read(io.BytesIO(records), len(records), in_chunk=True)
        except Damaged as fault:
            if not whole:
                raise
            self.scan.losses.append(f"has an unreadable chunk at byte {start}: it {fault}")

    def _declare(self, kind: int, record: BinaryIO) -> None:
        number = int.from_bytes(take(record, 2), "little")
        if kind == SCHEMA:
            name, _, definition = _text(record), _text(record), _text(record)
            self.schemas[number] = name, definition
            return
        type_name, definition = self.schemas.get(int.from_bytes(take(record, 2), "little"), ("", ""))
        name, encoding, latched = _text(record), _text(record), offers_latching(_text(record))
        if encoding == "ros1":
            topic = Topic(name, type_name.replace("/", "/msg/", 1), latched, definition)
        else:
            topic = Topic(name, type_name if encoding == "cdr" else f"{type_name} ({encoding})", latched)
        self.channels[number] = self.scan.declare(topic)
