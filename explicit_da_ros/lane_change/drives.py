"""Finished stretches of driving: what labels, rules and training work on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.lane_change.grid import RATE
from explicit_da_ros.lane_change.labels import HEAD, HORIZON, STAY
from explicit_da_ros.lane_change.motion import COLUMNS, MotionTracker, Steps, usable
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane_map import LaneMap

LONGEST = 120 * RATE  # steps; a longer drive is handed over in pieces, so that memory stays bounded
# Labels leave out a drive's first second and its last five. With this overlap, pieces lose nothing by that,
# and each crossing is scored in exactly one.
OVERLAP = HEAD + HORIZON + STAY - 1
SORT_EVERY = 200  # batches of steps


@dataclass(frozen=True)
class Drive:
    """One vehicle at 10 Hz, from when it starts anew until it leaves the map or is lost."""

    id: str
    start: float  # s
    motion: Floats  # (steps, COLUMNS), as in `motion`
    probabilities: Floats  # (steps, 3) from the predictor that saw it; NaN for no verdict
    decisions: Ints  # (steps,)

    @classmethod
    def of(cls, name: str, motion: Floats) -> "Drive":
        """A drive that no predictor has seen."""
        return cls(name, 0.0, motion, np.full((len(motion), 3), np.nan), np.full(len(motion), -1))

    def __len__(self) -> int:
        return len(self.motion)

    @property
    def time(self) -> Floats:
        return self.start + np.arange(len(self)) / RATE


@dataclass
class _Open:
    id: str
    start: float
    parts: list[Floats]


class DriveLog:
    """Sorts the interleaved steps of many vehicles into drives, and passes on each finished one."""

    def __init__(self, on_drive: Callable[[Drive], None]) -> None:
        self._on_drive = on_drive
        self._open: dict[int, _Open] = {}  # by slot
        self._pending: list[tuple[Ints, Floats]] = []
        self._starts: list[tuple[str, float]] = []  # of the pending steps of age 0, in their order

    def add(self, steps: Steps, names: Sequence[str], verdicts: Floats | None = None) -> None:
        """`names` is by slot. `verdicts` holds three probabilities and the decision of each step."""
        rows = np.empty((len(steps.slots), COLUMNS + 5), np.float32)
        rows[:, :COLUMNS], rows[:, -1] = steps.motion, -1
        rows[:, COLUMNS:-1] = (np.nan, np.nan, np.nan, -1) if verdicts is None else verdicts
        for row in np.flatnonzero(steps.age == 0):
            rows[row, -1] = len(self._starts)
            self._starts.append((names[steps.slots[row]], float(steps.time[row])))
        self._pending.append((steps.slots, rows))
        if len(self._pending) >= SORT_EVERY:
            self._sort()

    def finish(self) -> None:
        """Pass on every drive that is still open."""
        self._sort()
        for drive in self._open.values():
            self._emit(drive, np.concatenate(drive.parts))
        self._open.clear()

    def _sort(self) -> None:
        if not self._pending:
            return
        slots, rows = (np.concatenate(column) for column in zip(*self._pending, strict=True))
        order = np.argsort(slots, kind="stable")
        slots, rows = slots[order], rows[order]
        edges = np.flatnonzero((np.diff(slots, prepend=-1) != 0) | (rows[:, -1] >= 0))
        for slot, part in zip(slots[edges].tolist(), np.split(rows, edges)[1:], strict=True):
            if part[0, -1] >= 0:
                if ended := self._open.get(slot):
                    self._emit(ended, np.concatenate(ended.parts))
                self._open[slot] = _Open(*self._starts[int(part[0, -1])], [])
            drive = self._open[slot]
            drive.parts.append(part.copy())  # a view would keep every vehicle's rows alive
            if sum(map(len, drive.parts)) > LONGEST:
                whole = np.concatenate(drive.parts)
                self._emit(drive, whole[:LONGEST])
                drive.start += (LONGEST - OVERLAP) / RATE
                drive.parts = [whole[LONGEST - OVERLAP :]]
        self._pending, self._starts = [], []

    def _emit(self, drive: _Open, rows: Floats) -> None:
        verdicts = rows[:, COLUMNS:]
        self._on_drive(
            Drive(drive.id, drive.start, rows[:, :COLUMNS], verdicts[:, :3], verdicts[:, 3].astype(int))
        )


def rounds(tracks: Tracks) -> tuple[list[str], Iterator[tuple[Ints, Ints]], list[str]]:
    """A table's ids by slot, and its rows in rounds: each vehicle's first sample, each one's second, ...

    Vehicles are independent, so a table needs only as many rounds as its longest track has samples.
    A round is (slots, rows). Rows that a stream would skip are in none, and the faults among them come last.
    """
    frame = tracks.time if tracks.message is None else tracks.message
    rows = np.argsort(frame, kind="stable")
    # Once time has restarted, the same id is another vehicle.
    restarts = np.cumsum(np.diff(tracks.time[rows], prepend=-np.inf) < 0)
    slot_of: dict[tuple[int, str], int] = {}
    keys = zip(restarts.tolist(), tracks.ids[rows].tolist(), strict=True)
    slots = np.empty(len(rows), int)
    slots[rows] = [slot_of.setdefault(key, len(slot_of)) for key in keys]

    rows = rows[np.argsort(slots[rows], kind="stable")]
    repeated = (np.diff(slots[rows]) == 0) & (np.diff(frame[rows]) == 0)
    doubled = np.zeros(len(rows), bool)
    doubled[1:] |= repeated
    doubled[:-1] |= repeated
    placed = usable(tracks.position[rows])
    faults = [
        f"skipped {bad.sum()} rows {cause}, such as id {tracks.ids[first]!r} at {tracks.time[first]} s"
        for cause, bad in (("with no finite position", ~placed), ("that share an id and a time", doubled))
        for first in rows[bad][:1]
    ]
    good = placed & ~doubled
    if tracks.is_vehicle is not None:
        good &= tracks.is_vehicle[rows]
    rows = rows[good]
    turn = np.arange(len(rows)) - np.searchsorted(slots[rows], slots[rows])
    batches = np.split(rows[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn)))[:-1]
    return [name for _, name in slot_of], ((slots[batch], batch) for batch in batches), faults


def find_drives(tracks: Tracks, lane_map: LaneMap) -> list[Drive]:
    """The drives in a table, with no model."""
    drives: list[Drive] = []
    names, batches, _ = rounds(tracks)
    tracker, log = MotionTracker(lane_map, len(names)), DriveLog(drives.append)
    for slots, rows in batches:
        for steps in tracker.push(slots, tracks.time[rows], tracks.position[rows], tracks.yaw[rows]):
            log.add(steps, names)
    log.finish()
    return drives
