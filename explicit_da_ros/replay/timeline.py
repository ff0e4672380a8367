"""One time axis for a recording whose clock restarts or jumps, and sums along it in constant memory."""

import numpy as np

from explicit_da_ros.arrays import Floats

LONGEST_PAUSE = 10.0  # s; a longer silence is closed up
BINS = 160


class Clock:
    """Counts seconds into the recording. A `run` is a stretch in which the stamps move on steadily."""

    def __init__(self) -> None:
        self.runs = 0
        self._last = self._offset = 0.0

    def jumps_to(self, stamp: float) -> bool:
        return not self.runs or not 0 <= stamp - self._last <= LONGEST_PAUSE

    def advance(self, stamp: float) -> float:
        if self.jumps_to(stamp):
            self._offset = (self.elapsed(self._last) + 1 if self.runs else 0) - stamp
            self.runs += 1
        self._last = stamp
        return self.elapsed(stamp)

    def elapsed(self, stamp: float) -> float:
        """Of a stamp in the present run."""
        return stamp + self._offset


class Timeline:
    """Named sums in bins that grow twice as wide whenever the recording outlasts them."""

    def __init__(self, *names: str) -> None:
        self.width, self._used = 0.5, 0  # s, bins
        self._sums = {name: np.zeros(BINS) for name in names}

    def add(self, name: str, elapsed: float, amount: float = 1) -> None:
        while elapsed >= BINS * self.width:
            self.width, self._used = 2 * self.width, (self._used + 1) // 2
            for sums in self._sums.values():
                sums[:] = np.pad(sums[::2] + sums[1::2], (0, BINS // 2))
        index = max(int(elapsed / self.width), 0)
        self._sums[name][index] += amount
        self._used = max(self._used, index + 1)

    def edges(self) -> Floats:
        return np.arange(self._used + 1) * self.width

    def __getitem__(self, name: str) -> Floats:
        return self._sums[name][: self._used]
