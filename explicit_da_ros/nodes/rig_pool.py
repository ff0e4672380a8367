"""Several rigs side by side, each in a DDS domain of its own."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from explicit_da_ros.nodes.rig import Rig, running_rig
from explicit_da_ros.progress import progress
from explicit_da_ros.simulation.outcomes import Drive
from explicit_da_ros.simulation.suite import Mode


class RigPool:
    """Keeps its nodes alive for as long as the mode stays the same."""

    def __init__(self, jobs: int, logs: Path, parameters: Mapping[str, Mapping[str, Any]]) -> None:
        self._jobs, self._logs, self._parameters = jobs, logs, parameters
        self._mode: Mode | None = None
        self._idle: SimpleQueue[Rig] = SimpleQueue()
        self._running = ExitStack()

    def run(self, mode: Mode, names: Sequence[str]) -> list[Drive]:
        if not names:
            return []
        threads = ThreadPoolExecutor(self._jobs)
        try:
            if mode != self._mode:
                self._running.close()
                rigs = [
                    self._running.enter_context(
                        running_rig(mode, self._logs / f"{mode}_{job}", self._parameters)
                    )
                    for job in range(self._jobs)
                ]
                self._mode, self._idle = mode, SimpleQueue()
                for rig, _ in zip(rigs, threads.map(Rig.warm_up, rigs), strict=True):
                    self._idle.put(rig)
            return list(progress(threads.map(self._drive, names), f"Predictions: {mode}", len(names)))
        finally:
            threads.shutdown(cancel_futures=True)

    def _drive(self, name: str) -> Drive:
        rig = self._idle.get()
        try:
            return rig.drive(name)
        finally:
            self._idle.put(rig)

    def __enter__(self) -> "RigPool":
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()
