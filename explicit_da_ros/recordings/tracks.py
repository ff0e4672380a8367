"""Many vehicles' positions over time, as columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explicit_da_ros.arrays import Bools, Floats, Ints
from explicit_da_ros.recordings.stamped import Objects


@dataclass(frozen=True)
class Tracks:
    """One row for each sighting of an object, in the order of the file that they came from."""

    time: Floats  # (n,) s
    ids: NDArray[Any]  # (n,) str
    position: Floats  # (n, 3) m in the map's frame; z is NaN where unknown
    yaw: Floats  # (n,) rad; NaN where unknown
    size: Floats | None = None  # (n, 3) m
    is_vehicle: Bools | None = None  # (n,)
    # (n,) rising number of the message that held each row. Without it, time gives the order.
    message: Ints | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Tracks":
        return replace(
            self, **{name: column[rows] for name, column in vars(self).items() if column is not None}
        )

    @classmethod
    def from_frames(cls, frames: Iterable[Objects]) -> "Tracks":
        """Stack frames. Their order is kept, even where time restarts."""
        nothing = Objects(0.0, [], np.empty((0, 3)), np.empty(0), np.empty((0, 3)), np.empty(0, bool))
        stack = [nothing, *frames]
        counts = [len(frame.ids) for frame in stack]
        return cls(
            time=np.repeat([frame.time for frame in stack], counts),
            ids=np.array([name for frame in stack for name in frame.ids], dtype=object),
            position=np.concatenate([frame.position for frame in stack]),
            yaw=np.concatenate([frame.yaw for frame in stack]),
            size=np.concatenate([frame.size for frame in stack]),
            is_vehicle=np.concatenate([frame.is_vehicle for frame in stack]),
            message=np.repeat(np.arange(len(stack)), counts),
        )

    def frame_rows(self) -> list[Ints]:
        """The row numbers of each of `frames()`."""
        if not len(self):
            return []
        key = self.time if self.message is None else self.message
        order = np.argsort(key, kind="stable")
        edges = [0, *(np.flatnonzero(np.diff(key[order])) + 1).tolist(), len(order)]
        return [order[start:stop] for start, stop in pairwise(edges)]

    def frames(self) -> Iterator[Objects]:
        """The objects of each instant, as a node would receive them."""
        for rows in self.frame_rows():
            yield Objects(
                time=float(self.time[rows[0]]),
                ids=self.ids[rows].tolist(),
                position=self.position[rows],
                yaw=self.yaw[rows],
                size=np.zeros((len(rows), 3)) if self.size is None else self.size[rows],
                is_vehicle=np.ones(len(rows), bool) if self.is_vehicle is None else self.is_vehicle[rows],
            )
