"""Moving objects into the map's frame through /tf."""

from bisect import bisect_left
from collections import deque
from dataclasses import replace

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.cdr import Raw, reading
from explicit_da_ros.recordings.limits import MAX_FRAMES_OF_REFERENCE
from explicit_da_ros.recordings.message_types import TF
from explicit_da_ros.recordings.stamped import Objects

HISTORY = 2000  # transforms kept for each frame: 10 s at 200 Hz
SAME_TIME = 1e-3  # s; stamps come from floats
LONGEST_GAP = 0.5  # s between two transforms that may be interpolated
RESTART = 1.0  # s that time must fall before it counts as restarted, not as a late message


class TransformPending(InputError):
    """The transform for this stamp has not arrived, but still may."""


class Transforms:
    """The recent tf tree. Transforms are interpolated but never extrapolated, as in tf2."""

    def __init__(self) -> None:
        self._parent: dict[str, str] = {}
        self._static: dict[str, Floats] = {}
        self._moving: dict[str, deque[tuple[float, Floats]]] = {}  # time, and translation with quaternion

    def add(self, raw: Raw, static: bool = False) -> None:
        """Take a TFMessage from /tf, or from /tf_static."""
        with reading(raw, TF) as reader:
            links = [
                (reader.header(), reader.string(), reader.values("d", 7)) for _ in range(reader.value("I"))
            ]
        faulty = []
        for header, child, values in links:
            pose = np.array(values)
            if (np.abs(pose) < 1e12).all() and abs(np.linalg.norm(pose[3:]) - 1) < 0.1:
                self._link(header.frame_id.lstrip("/"), child.lstrip("/"), header.time, pose, static)
            else:
                faulty.append(child)
        if faulty:
            raise InputError(
                f"the transform to {faulty[0]!r} is not finite, or its rotation is no unit quaternion"
            )

    def _link(self, parent: str, child: str, time: float, pose: Floats, static: bool) -> None:
        if self._parent.get(child) != parent:
            if child not in self._parent and len(self._parent) >= MAX_FRAMES_OF_REFERENCE:
                del self._parent[oldest := next(iter(self._moving or self._static))]
                self._forget(oldest)
            self._forget(child)
            self._parent[child] = parent
        if static:
            self._forget(child)
            self._static[child] = pose
            return
        self._static.pop(child, None)
        history = self._moving.setdefault(child, deque(maxlen=HISTORY))
        if history and time < history[-1][0] - RESTART:
            history.clear()
        if not history or time > history[-1][0]:
            history.append((time, pose))

    def _forget(self, child: str) -> None:
        self._static.pop(child, None)
        self._moving.pop(child, None)

    def to_frame(self, objects: Objects, target: str = "map") -> Objects:
        """The objects in the `target` frame. Objects that name no frame are taken to be in it."""
        source, target = objects.frame_id.lstrip("/"), target.lstrip("/")
        if source in (target, ""):
            return objects
        up, down = self._ancestry(source), self._ancestry(target)
        if up[-1] != down[-1]:
            raise TransformPending(
                f"the objects are in the frame {source!r}, which /tf does not connect to {target!r}"
            )
        common = next(frame for frame in up if frame in down)
        to_common, from_target = (
            self._chain(side[: side.index(common)], objects.time) for side in (up, down)
        )
        matrix = np.linalg.inv(from_target) @ to_common
        rotation, flat = matrix[:3, :3], np.isnan(objects.position[:, 2])
        with np.errstate(all="ignore"):  # a NaN position stays one, and is reported by the predictor
            position = np.where(flat[:, None] & [False, False, True], 0, objects.position) @ rotation.T
            ahead = np.column_stack([np.cos(objects.yaw), np.sin(objects.yaw)]) @ rotation[:2, :2].T
        position += matrix[:3, 3]
        position[flat, 2] = np.nan
        return replace(objects, position=position, yaw=np.arctan2(ahead[:, 1], ahead[:, 0]), frame_id=target)

    def _ancestry(self, frame: str) -> list[str]:
        frames = {frame: None}
        while frame in self._parent:
            frame = self._parent[frame]
            if frame in frames:
                raise InputError(f"the tf tree has a loop through {frame!r}")
            frames[frame] = None
        return list(frames)

    def _chain(self, frames: list[str], time: float) -> Floats:
        """(4, 4) from the first of `frames` to the parent of the last."""
        matrix = np.eye(4)
        for frame in frames:
            matrix = (
                _matrix(self._static[frame] if frame in self._static else self._pose(frame, time)) @ matrix
            )
        return matrix

    def _pose(self, frame: str, time: float) -> Floats:
        history = self._moving[frame]
        after = bisect_left(history, time - SAME_TIME, key=lambda entry: entry[0])
        if after < len(history) and history[after][0] <= time + SAME_TIME:
            return history[after][1]
        span = f"/tf has {frame!r} from {history[0][0]:.3f} to {history[-1][0]:.3f} s"
        # Transforms far ahead of the objects are from before a restart, and new ones will follow.
        if after == len(history) or time < history[-1][0] - RESTART and after == 0:  # noqa: RUF021
            raise TransformPending(f"{span}, but the objects are from {time:.3f} s")
        (start, first), (stop, second) = history[after - 1], history[after]
        if after == 0 or stop - start > LONGEST_GAP:
            raise InputError(f"{span}, but nothing near the objects' {time:.3f} s")
        if first[3:] @ second[3:] < 0:  # q and -q are the same rotation
            second = second * [1, 1, 1, -1, -1, -1, -1]
        return first + (second - first) * (time - start) / (stop - start)


def _matrix(pose: Floats) -> Floats:
    x, y, z, w = pose[3:] / np.linalg.norm(pose[3:])
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), pose[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), pose[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pose[2]],
            [0, 0, 0, 1],
        ]
    )
