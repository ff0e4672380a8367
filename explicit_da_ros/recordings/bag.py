"""Any bag as topics and ROS 2 messages, with no ROS and no message definitions."""

import heapq
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings import bag_mcap, bag_ros1, bag_sqlite
from explicit_da_ros.recordings.bag_files import bag_files
from explicit_da_ros.recordings.bag_records import ZSTD_MAGIC, Damaged, Message, Scan, Topic, decompress, zstd
from explicit_da_ros.recordings.cdr import NS

SCANNERS: dict[bytes, Callable[[Path, Scan], Iterator[Message]]] = {
    bag_mcap.MAGIC: bag_mcap.scan_mcap,
    bag_ros1.MAGIC: bag_ros1.scan_ros1,
    bag_sqlite.MAGIC: bag_sqlite.scan_sqlite,
}
LARGE = 200_000_000  # bytes, from which a bag takes a noticeable time to open
MOST_LOSSES = 20  # that are described


class Bag:
    """A bag folder, or one MCAP, sqlite3 or ROS 1 file. Use it in a `with` block.

    `counts` has every topic, even a silent one. `losses` says what could not be read, and may grow
    while messages are read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[Topic] = Counter()
        self.losses: list[str] = []
        self.start_ns = self.end_ns = 0
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        files, faults, expected = bag_files(path)
        for fault in faults:
            self._lose(fault)
        self._files = [self._unpacked(file) for file in files]
        self._grouped_by_topic = self._survey()
        total = self.counts.total()
        if not total:
            self.close()
            raise InputError(
                f"{path} holds no readable messages{''.join(f'; {loss}' for loss in self.losses)}"
            )
        if self.losses or (expected or 0) > total:
            known = f" of {expected}" if (expected or 0) > total else ""
            self._lose(
                f"{total}{known} messages are readable, over {(self.end_ns - self.start_ns) / NS:.1f} s"
            )

    @property
    def topics(self) -> list[Topic]:
        return list(self.counts)

    def messages(self, topics: Iterable[Topic]) -> Iterator[Message]:
        """The messages on these topics as CDR, in the order of recording, even where time restarts."""
        wanted = list(dict.fromkeys(topics))
        if self._grouped_by_topic:
            return heapq.merge(
                *(self._read([topic]) for topic in wanted), key=lambda message: message.time_ns
            )
        return self._read(wanted)

    def first(self, topic: Topic) -> bytes:
        """The topic's first message; empty if none is readable."""
        return next((message.raw for message in self._read([topic])), b"")

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _lose(self, loss: str) -> None:
        if loss not in self.losses and len(self.losses) < MOST_LOSSES:
            self.losses.append(loss)

    def _unpacked(self, file: Path) -> Path:
        if file.suffix != ".zstd":
            return file
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="explicit-da-bag-")
        copy = Path(self._scratch.name, file.stem)
        # What unpacks before any damage is kept, and the scan reports the rest as cut off.
        with zstd.open(file) as packed, copy.open("wb") as plain, suppress(EOFError, zstd.ZstdError):
            shutil.copyfileobj(packed, plain, 1 << 12)
        return copy

    def _scan(self, wanted: Iterable[Topic]) -> Iterator[Message]:
        for file in self._files:
            scan = Scan(frozenset(wanted))
            try:
                with file.open("rb") as opened:
                    start = opened.read(16)
                scanner = next((SCANNERS[magic] for magic in SCANNERS if start.startswith(magic)), None)
                if scanner is None:
                    raise Damaged("is not an MCAP, sqlite3 or ROS 1 bag" if start else "is empty")
                yield from scanner(file, scan)
            except Damaged as fault:
                scan.losses.append(str(fault))
            self.counts.update(dict.fromkeys(scan.topics, 0))
            for loss in scan.losses:
                self._lose(f"{'the file' if file == self.path else file.name} {loss}")

    def _survey(self) -> bool:
        """Count the messages. True if a script wrote them topic after topic, so that they need merging."""
        latest: dict[Topic, int] = {}
        restarts = steps_back = False
        messages: Iterable[Message] = self._scan([])
        if sum(file.stat().st_size for file in self._files) > LARGE:
            messages = progress(messages, "Looking through the bag")
        for topic, time, _ in messages:
            if not latest:
                self.start_ns = self.end_ns = time
            restarts |= time < latest.get(topic, time) - NS
            steps_back |= time < self.end_ns - NS
            self.start_ns, self.end_ns = min(self.start_ns, time), max(self.end_ns, time)
            latest[topic] = time
            self.counts[topic] += 1
        return steps_back and not restarts

    def _read(self, wanted: list[Topic]) -> Iterator[Message]:
        for topic, time, raw in self._scan(wanted) if wanted else ():
            if topic not in wanted:
                continue
            try:
                if topic.ros1_definition is not None:
                    raw = bag_ros1.ros1_to_cdr(topic, raw)
                elif raw.startswith(ZSTD_MAGIC):  # CDR starts with a zero
                    raw = decompress(raw, "zstd")
            except Damaged as fault:
                self._lose(f"the bag {fault}")
                continue
            yield Message(topic, time, raw)
