"""The messages left in a damaged sqlite3 bag (sqlite.org/fileformat.html).

SQLite finds rows through pages that it writes after them, so from a file that lost its end it may
return nothing at all. This reads the pages that hold the rows themselves.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from explicit_da_ros.recordings.limits import MAX_RECORD_BYTES

TABLE_LEAF = b"\x0d"
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 are 0 and 1
UNREADABLE = (IndexError, KeyError, ValueError, struct.error)


def salvage_messages(path: Path, after: int) -> Iterator[tuple[int, int, bytes]]:
    """Topic id, time and bytes of each whole message whose row id is above `after`, in order."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
        pages = _Pages(file, 65536 if size == 1 else size)
        cells = []
        for number in range(2, path.stat().st_size // pages.size + 1):
            if (page := pages[number]).startswith(TABLE_LEAF):
                with suppress(*UNREADABLE):
                    starts = struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)
                    cells += [(_varint(page, _varint(page, start)[1])[0], number, start) for start in starts]
        for row, number, start in sorted(cells):
            if row > after:
                with suppress(*UNREADABLE):
                    message = _message(pages.payload(number, start))
                    after = row  # a page that SQLite has since split may hold the row again
                    yield message


class _Pages:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file, self.size = file, size

    def __getitem__(self, number: int) -> bytes:
        self.file.seek((number - 1) * self.size)
        return self.file.read(self.size)

    def payload(self, number: int, start: int) -> bytes:
        """A row's bytes: the part in its cell, then its chain of overflow pages."""
        page = self[number]
        length, at = _varint(page, start)
        at = _varint(page, at)[1]
        if length > MAX_RECORD_BYTES:
            raise ValueError
        most, least = self.size - 35, (self.size - 12) * 32 // 255 - 23
        local = length if length <= most else least + (length - least) % (self.size - 4)
        local = local if local <= most else least
        data, link = bytearray(page[at : at + local]), page[at + local : at + local + 4]
        while len(data) < length:
            following = int.from_bytes(link, "big")
            if following < 2 or len(page := self[following]) < self.size:
                raise ValueError
            link = page[:4]
            data += page[4:]
        return bytes(data[:length])


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for offset in range(8):
        value = value << 7 | data[at + offset] & 0x7F
        if data[at + offset] < 0x80:
            return value, at + offset + 1
    return value << 8 | data[at + 8], at + 9


def _message(row: bytes) -> tuple[int, int, bytes]:
    """Only the table of messages has the columns (row id, integer, integer, blob)."""
    body, at = _varint(row, 0)
    types = []
    while at < body:
        serial, at = _varint(row, at)
        types.append(serial)
    key, *integers, blob = types
    if key or len(integers) != 2 or blob < 12 or blob % 2:
        raise ValueError
    values = []
    for serial in integers:
        size = INTEGER_BYTES[serial]
        values.append(int.from_bytes(row[at : at + size], "big", signed=True) if size else serial - 8)
        at += size
    return values[0], values[1], row[at:]
