"""What happened in a replay: all of it in a file, and the worst of it in memory."""

from bisect import insort
from collections.abc import Iterator
from typing import Generic, TextIO, TypeVar

from explicit_da_ros.recordings.csv_output import csv_line

COLUMNS = ("recording", "model", "event", "time", "seconds", "id", "side")
SHOWN = 4  # of each kind of fault, for each model

T = TypeVar("T")


class EventLog:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def add(
        self,
        recording: str,
        model: str,
        event: str,
        time: float,
        seconds: float,
        name: str = "",
        side: str = "",
    ) -> None:
        self._file.write(csv_line([recording, model, event, round(time, 6), round(seconds, 3), name, side]))


class Worst(Generic[T]):
    """The few worst items offered, worst first. Of equals, the earlier stay."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, T]] = []

    def offer(self, badness: float, item: T) -> None:
        insort(self._kept, (-badness, item), key=lambda entry: entry[0])
        del self._kept[SHOWN:]

    def __iter__(self) -> Iterator[T]:
        return (item for _, item in self._kept)
