"""The lane-change predictor: stamped objects in, verdicts out. On a CPU it never imports torch."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.bundle.store import Bundle, Graph
from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.decision import on_existing_lanes, resume
from explicit_da_ros.lane_change.drives import Drive, DriveLog, rounds
from explicit_da_ros.lane_change.features import FeatureFilter
from explicit_da_ros.lane_change.labels import UNKNOWN
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.motion import MotionTracker, Steps, usable
from explicit_da_ros.lane_change.slots import Slots
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane_map import LaneMap

MAX_VEHICLES = 20_000  # seen within one second


@dataclass(frozen=True)
class Verdicts:
    """One row for each object. With no verdict, its decision is UNKNOWN and its numbers are NaN."""

    probabilities: Floats  # (n, 3) left, follow, right
    decisions: Ints  # (n,) LEFT, FOLLOW, RIGHT or UNKNOWN, as in `labels`
    features: Floats  # (n, features)
    converted: Floats  # (n, features): the base model read the first `moved`; the rest are unchanged
    matrices: Floats  # (n, moved + 1, moved + 1), acting on the first `moved` features and a 1
    faults: list[str]  # what was wrong with objects that were skipped

    def __getitem__(self, rows: Ints) -> "Verdicts":
        return replace(self, **{name: array[rows] for name, array in vars(self).items() if name != "faults"})


class LaneChangePredictor:
    """`on_drive` is given each finished drive with its verdicts, the last ones on `reset`."""

    def __init__(
        self,
        lane_map: LaneMap,
        model: Path | None = None,
        device: str = "cpu",
        threads: int = 1,
        on_drive: Callable[[Drive], None] | None = None,
    ) -> None:
        bundle = Bundle.open(model, "lane_change")
        self.lane_map, self.settings = lane_map, bundle.settings(ModelSettings)
        self.feature_names = [feature.name for feature in self.settings.features]
        self._graph = bundle.onnx_graph("step", threads) if device == "cpu" else _torch_step(bundle, device)
        self._filter = FeatureFilter(self.settings.features)
        self._log = DriveLog(on_drive) if on_drive else None
        self.reset()

    def reset(self) -> None:
        """Forget every vehicle."""
        self._start(MAX_VEHICLES)

    def _start(self, capacity: int) -> None:
        if self._log:
            self._log.finish()
        settings, self._time = self.settings, -math.inf
        self._tracker = MotionTracker(self.lane_map, capacity)
        self._slots = Slots(self._tracker.grid)
        # Rows that no vehicle has used yet take no memory.
        self._features = np.zeros((capacity, len(settings.features)), np.float32)
        self._state = np.zeros((capacity, 2 * (settings.converter_size + settings.base_size)), np.float32)
        self._waited = np.zeros((capacity, 1))
        # Each slot's latest verdict, packed as `_verdicts` reads it. The extra last row is "no verdict".
        width = 4 + 2 * len(settings.features) + (settings.moved + 1) ** 2
        self._held = np.zeros((capacity + 1, width), np.float32)
        self._held[-1], self._held[-1, 3] = np.nan, UNKNOWN

    def update(self, objects: Objects) -> Verdicts:
        """Take one instant. A vehicle holds its verdict between its 10 Hz steps."""
        if not math.isfinite(objects.time):
            raise InputError(f"the objects' stamp is {objects.time}")
        if objects.time < self._time:
            self.reset()
        ids, position, yaw, faults = objects.ids, objects.position, objects.yaw, []
        good = usable(position)
        if not good.all():
            faults += [f"object {name!r} has no finite position on Earth" for name in compress(ids, ~good)]
        if len(set(ids)) < len(ids):
            counts = Counter(ids)
            faults += [f"{count} objects have the id {name!r}" for name, count in counts.items() if count > 1]
            good &= np.array([counts[name] == 1 for name in ids])
        good &= objects.is_vehicle
        if not good.all():
            ids, position, yaw = list(compress(ids, good)), position[good], yaw[good]
        slots = self._slots.of(ids, objects.time)
        self._time = objects.time
        self._push(slots, np.full(len(slots), objects.time), position, yaw, self._slots.names)
        held = np.full(len(good), -1)
        held[good] = slots
        return self._verdicts(self._held[held], faults)

    def predict(self, tracks: Tracks) -> Verdicts:
        """A whole table's verdicts, as `update` would give them frame by frame. It resets the predictor."""
        names, batches, faults = rounds(tracks)
        self._start(len(names))
        result = np.tile(self._held[-1], (len(tracks), 1))
        for slots, rows in batches:
            self._push(slots, tracks.time[rows], tracks.position[rows], tracks.yaw[rows], names)
            result[rows] = self._held[slots]
        self.reset()
        return self._verdicts(result, faults)

    def _push(self, slots: Ints, time: Floats, position: Floats, yaw: Floats, names: Sequence[str]) -> None:
        for steps in self._tracker.push(slots, time, position, yaw):
            self._held[steps.lost] = self._held[-1]
            if len(steps.slots):
                verdicts = self._step(steps)
                if self._log:
                    self._log.add(steps, names, verdicts[:, :4])

    def _step(self, steps: Steps) -> Floats:
        slots, settings = steps.slots, self.settings
        fresh = slots[steps.age == 0]
        self._state[fresh], self._held[fresh] = 0, self._held[-1]
        features = self._features[slots] = self._filter.step(self._features[slots], steps.motion, steps.age)
        probabilities, converted, matrices, self._state[slots] = self._graph(features, self._state[slots])
        probabilities = on_existing_lanes(probabilities, steps.motion)
        before = self._held[slots, 3:4], self._waited[slots]
        decisions, self._waited[slots] = resume(probabilities[:, None], *before, settings, settings.trigger)
        parts = [probabilities, decisions, features, converted, matrices.reshape(len(slots), -1)]
        verdicts = np.concatenate(parts, axis=1, dtype=np.float32)
        verdicts[steps.age < settings.warm_up] = self._held[-1]
        self._held[slots] = verdicts
        return verdicts

    def _verdicts(self, rows: Floats, faults: list[str]) -> Verdicts:
        count, side = len(self.feature_names), self.settings.moved + 1
        features, converted = rows[:, 4 : 4 + count], rows[:, 4 + count : 4 + 2 * count]
        matrices = rows[:, 4 + 2 * count :].reshape(-1, side, side)
        return Verdicts(rows[:, :3], rows[:, 3].astype(int), features, converted, matrices, faults)


def _torch_step(bundle: Bundle, device: str) -> Graph:
    from explicit_da_ros.bundle.modules import torch_graph
    from explicit_da_ros.lane_change.network import Step, load_network

    return torch_graph(Step(load_network(bundle)), device)
