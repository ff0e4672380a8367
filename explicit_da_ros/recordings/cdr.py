"""The pieces of ROS 2's wire format that the message codecs share.

Building rclpy's message objects costs many times more than a prediction, so messages are read and written
as bytes. A message is a 4-byte prefix and then its fields, each aligned to its size from the prefix's end.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from explicit_da_ros.errors import InputError

Raw = bytes | bytearray | memoryview
PREFIX = b"\x00\x01\x00\x00"  # plain CDR, little-endian
NS = 1_000_000_000


class Header(NamedTuple):
    stamp_ns: int
    frame_id: str

    @property
    def time(self) -> float:
        return self.stamp_ns / NS

    @classmethod
    def at(cls, time: float, frame_id: str) -> "Header":
        if not abs(time) < 2**31:
            raise InputError(f"a ROS stamp cannot hold the time {time} s")
        whole = int(time)  # apart from the fraction, whose digits a Unix time would swamp
        return cls(whole * NS + round((time - whole) * NS), frame_id)


class Reader:
    """Reads a message's fields in order. Use it through `reading`."""

    def __init__(self, raw: Raw) -> None:
        if raw[0] or raw[1] > 1:
            raise ValueError("it is not plain CDR")
        self.order = "<" if raw[1] else ">"
        self.body = memoryview(raw)[len(PREFIX) :]
        self.at = 0

    def values(self, code: str, count: int) -> tuple[Any, ...]:
        """`count` numbers of the type that `struct` calls `code`."""
        size = struct.calcsize(code)
        start = self.at + -self.at % size
        self.at = start + size * count
        return struct.unpack_from(f"{self.order}{count}{code}", self.body, start)

    def value(self, code: str) -> Any:
        return self.values(code, 1)[0]

    def blob(self) -> memoryview:
        """A sequence of bytes, without a copy."""
        length = self.value("I")
        self.at += length
        if self.at > len(self.body):
            raise IndexError
        return self.body[self.at - length : self.at]

    def string(self) -> str:
        return str(self.blob()[:-1], "utf-8")

    def header(self) -> Header:
        seconds, nanoseconds = self.value("i"), self.value("I")
        return Header(seconds * NS + nanoseconds, self.string())


@contextmanager
def reading(raw: Raw, type_name: str) -> Iterator[Reader]:
    """A reader of `raw`, with every sign of damage turned into an InputError."""
    try:
        yield Reader(raw)
    except InputError:
        raise
    except (IndexError, struct.error) as error:
        raise InputError(f"damaged {type_name}: its {len(raw)} bytes end before its last field") from error
    except ValueError as error:
        raise InputError(f"damaged {type_name}: {error}") from error


class Writer:
    """Builds a message field by field."""

    def __init__(self) -> None:
        self.raw = bytearray(PREFIX)

    def align(self, size: int) -> "Writer":
        self.raw += bytes((len(PREFIX) - len(self.raw)) % size)
        return self

    def values(self, code: str, *values: float) -> "Writer":
        self.align(struct.calcsize(code)).raw += struct.pack(f"<{len(values)}{code}", *values)
        return self

    def string(self, text: str) -> "Writer":
        encoded = text.encode() + b"\0"
        self.values("I", len(encoded)).raw += encoded
        return self

    def header(self, header: Header) -> "Writer":
        seconds, nanoseconds = divmod(header.stamp_ns, NS)
        if seconds >= 2**31:
            raise InputError(f"a ROS stamp cannot hold the time {header.time} s")
        return self.values("i", seconds).values("I", nanoseconds).string(header.frame_id)

    def __bytes__(self) -> bytes:
        return bytes(self.raw)


def read_header(raw: Raw) -> Header:
    """The header of any message that starts with one."""
    with reading(raw, "message header") as reader:
        return reader.header()
