"""Lanes cut into short, even segments, and a grid that finds the segments near a point."""

from collections.abc import Sequence

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane import Lane, check_total_length

SEGMENT_LENGTH = 1.0  # m at most; a chord then strays 1 mm from a curve of radius 125 m
MIN_WIDTH = 1.5  # m; a lane that is opening or closing holds no vehicle where it is narrower
MAX_WIDTH = 50.0  # m
MAX_COORDINATE = 1e8  # m; far beyond UTM
CELL = 4.0  # m
STRETCH = 32  # segments; a cell lists each stretch once, so a lane that loops over itself appears twice


class Segments:
    """Flat arrays with one entry per segment. Plane points are complex numbers, x + iy."""

    def __init__(self, lanes: Sequence[Lane]) -> None:
        if not lanes:
            raise InputError("the map has no driving lanes")
        for lane in lanes:
            if not (np.abs(lane.centre) < MAX_COORDINATE).all():
                raise InputError("the map has a lane whose position is not finite, or absurdly far away")
            if not (lane.width <= MAX_WIDTH).all():
                raise InputError(f"the map has a lane wider than {MAX_WIDTH:.0f} m")
        stations = [np.r_[0, np.cumsum(np.hypot(*np.diff(lane.centre[:, :2], axis=0).T))] for lane in lanes]
        self.lane_length = np.array([station[-1] for station in stations])
        if not self.lane_length.all():
            raise InputError("the map has a lane of no length")
        check_total_length(self.lane_length.sum())
        counts = np.ceil(self.lane_length / SEGMENT_LENGTH - 1e-6).astype(int).clip(min=1)
        self.lane_step = self.lane_length / counts
        self.lane_last = np.cumsum(counts) - 1
        self.lane_first = self.lane_last + 1 - counts
        self.lane = np.repeat(np.arange(len(lanes)), counts)

        vertices = [_vertices(lanes, stations, index, count) for index, count in enumerate(counts)]
        start = np.concatenate([lane[:, :-1] for lane in vertices], axis=1)
        change = np.concatenate([np.diff(lane) for lane in vertices], axis=1)
        self.point = start[0] + 1j * start[1]
        self.chord = change[0] + 1j * change[1]
        self.direction = np.exp(1j * np.angle(self.chord))
        self.z, self.width, self.heading = start[2:5]
        self.z_change, self.width_change, self.heading_change = change[2:5]
        self.has_left, self.has_right = start[5:7] >= MIN_WIDTH


def _vertices(lanes: Sequence[Lane], stations: Sequence[Floats], index: int, count: int) -> Floats:
    """(7, count + 1): x, y, z, width, heading, and the widths of the left and right neighbours."""
    lane, share = lanes[index], np.linspace(0, 1, count + 1)

    def along(other: int, values: Floats) -> Floats:
        return np.interp(share * stations[other][-1], stations[other], values)

    x, y, z, width = (along(index, values) for values in (*lane.centre.T, lane.width))
    order = 2 if count > 1 else 1
    heading = np.unwrap(np.angle(np.gradient(x + 1j * y, edge_order=order)))  # type: ignore[call-overload]
    beside = [along(i, lanes[i].width) if i >= 0 else np.zeros_like(x) for i in (lane.left, lane.right)]
    return np.stack([x, y, z, width, heading, *beside])


class SegmentGrid:
    """For each square cell, one nearby segment of every lane that comes within `reach` of it."""

    def __init__(self, segments: Segments, reach: float) -> None:
        # Probes stand at most 1 m apart, so 1 m of margin covers the cell corners between them.
        margin = reach + 1.0
        index = np.arange(len(segments.point))
        beyond = np.arange(1.0, np.ceil(margin) + 2)
        ends = [(segments.lane_first, -distance) for distance in beyond]
        ends += [(segments.lane_last, distance) for distance in beyond]
        shift = np.concatenate([np.zeros(len(index)), *(np.full(len(end), step) for end, step in ends)])
        index = np.concatenate([index, *(end for end, _ in ends)])
        batches = range(0, len(index), 20_000)  # bounds the memory of a large map
        parts = [_probe(segments, index[i : i + 20_000], shift[i : i + 20_000], margin) for i in batches]
        cells, found = (np.concatenate(column) for column in zip(*parts, strict=True))
        self._cells, self._segments = _nearest_of_each_stretch(segments, cells, found)

    def near(self, points: np.ndarray) -> tuple[Ints, Ints]:
        """Pairs of (index into `points`, segment), ordered by the first."""
        cells = _cell(points)
        first = self._cells.searchsorted(cells, "left")
        counts = self._cells.searchsorted(cells, "right") - first
        owner = np.repeat(np.arange(len(points)), counts)
        return owner, self._segments[np.arange(len(owner)) + (first + counts - np.cumsum(counts))[owner]]


def _cell(points: np.ndarray) -> Ints:
    return (np.floor(points.real / CELL).astype(np.int64) << 32) + np.floor(points.imag / CELL).astype(
        np.int64
    )


def _probe(segments: Segments, index: Ints, shift: Floats, margin: float) -> tuple[Ints, Ints]:
    """The cells under a row of probes across each segment, moved `shift` metres along it."""
    half = segments.width[index] / 2 + margin
    across = half[:, None] * np.linspace(-1, 1, int(2 * half.max()) + 2)
    probes = segments.point[index, None] + (shift[:, None] + 1j * across) * segments.direction[index, None]
    cells = _cell(probes)
    new = np.diff(cells, axis=1, prepend=cells[:, :1] - 1) != 0
    return _nearest_of_each_stretch(segments, cells[new], index[np.nonzero(new)[0]])


def _nearest_of_each_stretch(segments: Segments, cells: Ints, index: Ints) -> tuple[Ints, Ints]:
    column = (cells + 2**31) >> 32
    middle = (column + 0.5 + 1j * (cells - (column << 32) + 0.5)) * CELL
    stretch = index - (index - segments.lane_first[segments.lane[index]]) % STRETCH
    order = np.lexsort((np.abs(segments.point[index] - middle), stretch, cells))
    cells, stretch = cells[order], stretch[order]
    first = np.r_[True, (cells[1:] != cells[:-1]) | (stretch[1:] != stretch[:-1])]
    return cells[first], index[order[first]]
