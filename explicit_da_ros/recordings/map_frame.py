"""Objects on their way into the map's frame. Their transform often arrives just after they do."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.transforms import TransformPending, Transforms

LONGEST_WAIT = 1.0  # s
MOST_WAITING = 1000  # messages, should the clock stand still

T = TypeVar("T")


class MapFrameQueue(Generic[T]):
    """Keeps the order. Each entry carries a tag of the caller's; `now` is in seconds on any one clock."""

    def __init__(self, map_frame: str, on_skip: Callable[[InputError], None]) -> None:
        self.transforms = Transforms()
        self._map_frame, self._on_skip = map_frame, on_skip
        self._waiting: deque[tuple[Objects, T, float]] = deque()

    def add(self, objects: Objects, tag: T, now: float) -> None:
        self._waiting.append((objects, tag, now))

    def ready(self, now: float) -> Iterator[tuple[Objects, T]]:
        """Whatever can be transformed by now. Pass infinity at the end of a recording."""
        while self._waiting:
            objects, tag, since = self._waiting[0]
            try:
                moved = self.transforms.to_frame(objects, self._map_frame)
            except InputError as error:
                patient = abs(now - since) < LONGEST_WAIT and len(self._waiting) < MOST_WAITING
                if isinstance(error, TransformPending) and patient:
                    return
                self._waiting.popleft()
                self._on_skip(error)
            else:
                self._waiting.popleft()
                yield moved, tag
