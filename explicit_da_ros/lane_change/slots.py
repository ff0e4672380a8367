"""Which row of the state arrays belongs to which vehicle."""

from collections.abc import Sequence

import numpy as np

from explicit_da_ros.arrays import Ints
from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.grid import MAX_GAP, Grid


class Slots:
    """Hands out a grid's slots by id, and takes back those of vehicles that have left."""

    def __init__(self, grid: Grid) -> None:
        self.names: list[str] = []  # by slot
        self._last_time = grid.last_time
        self._slot_of: dict[str, int] = {}
        self._free: list[int] = []
        self._ids: list[str] = []
        self._slots: Ints = np.empty(0, int)

    def of(self, ids: Sequence[str], time: float) -> Ints:
        """The slots of distinct ids. The caller then pushes a sample into each."""
        ids = list(ids)
        if ids == self._ids:  # as in most messages
            return self._slots
        last_time = self._last_time[: len(self.names)]
        for slot in np.flatnonzero((time - last_time > MAX_GAP) & (last_time > -np.inf)).tolist():
            del self._slot_of[self.names[slot]]
            last_time[slot] = -np.inf
            self._free.append(slot)
            self._ids, self._slots = [], self._slots[:0]
        new = [name for name in ids if name not in self._slot_of]
        if len(self._slot_of) + len(new) > len(self._last_time):
            raise InputError(f"over {len(self._last_time)} vehicles within one second, which is the limit")
        for name in new:
            if not self._free:
                self._free.append(len(self.names))
                self.names.append(name)
            slot = self._slot_of[name] = self._free.pop()
            self.names[slot] = name
        self._ids, self._slots = ids, np.array([self._slot_of[name] for name in ids], int)
        return self._slots
