"""rosbag2's sqlite3 files, of every schema version."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from explicit_da_ros.recordings.bag_records import Damaged, Message, Scan, Topic, offers_latching
from explicit_da_ros.recordings.sqlite_salvage import salvage_messages

MAGIC = b"SQLite format 3\0"


def scan_sqlite(path: Path, scan: Scan) -> Iterator[Message]:
    # `immutable` leaves no files beside the bag, but would miss a crashed recorder's write-ahead log.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
        topics = _topics(database, scan)
        wanted = ",".join(str(number) for number, topic in topics.items() if topic in scan.wanted)
        query = (
            f"SELECT id, topic_id, timestamp, CASE WHEN topic_id IN ({wanted}) THEN data END FROM messages"
        )
        last = 0
        try:
            if _cut_short(path):  # SQLite would fill a partial page with zeros
                raise sqlite3.DatabaseError
            for last, number, time, raw in database.execute(f"{query} ORDER BY id"):  # noqa: B007
                if number in topics and isinstance(time, int):
                    yield Message(topics[number], time, raw if isinstance(raw, bytes) else b"")
        except sqlite3.DatabaseError as error:
            for number, time, raw in salvage_messages(path, after=last):
                if number in topics:
                    yield Message(topics[number], time, raw)
            raise Damaged("is cut short" if _cut_short(path) else f"is damaged ({error})") from error


def _cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(32)
    page_size, pages = int.from_bytes(header[16:18], "big"), int.from_bytes(header[28:32], "big")
    return path.stat().st_size < pages * (65536 if page_size == 1 else page_size)


def _topics(database: sqlite3.Connection, scan: Scan) -> dict[int, Topic]:
    try:
        # Without this, SQLite refuses a file that is shorter than its header says. Nothing is written.
        database.execute("PRAGMA writable_schema = ON")
        cursor = database.execute("SELECT * FROM topics")
        rows = [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]
        return {
            int(row["id"]): scan.declare(
                Topic(
                    str(row["name"]), str(row["type"]), offers_latching(str(row.get("offered_qos_profiles")))
                )
            )
            for row in rows
        }
    except (sqlite3.DatabaseError, KeyError, ValueError, TypeError) as error:
        raise Damaged(f"has no readable table of topics ({error})") from error
