"""The models to compare."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from explicit_da_ros.bundle.store import DESCRIPTION_FILE, Bundle, Task

SHIPPED = "shipped"


@dataclass(frozen=True)
class Model:
    name: str
    task: Task
    path: Path | None  # None for the shipped one
    device: str
    threads: int

    def bundle(self) -> Bundle:
        return Bundle.open(self.path, self.task)


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each path's last part, or the whole path where another shares that."""
    names = [path.resolve().name for path in paths]
    return [name if names.count(name) == 1 else str(path) for name, path in zip(names, paths, strict=True)]


def _task_of(path: Path) -> Task:
    task: Task = "lane_change"
    with suppress(OSError, ValueError, KeyError, TypeError):  # opening it will name the fault
        if json.loads((path / DESCRIPTION_FILE).read_bytes())["task"] == "collision":
            task = "collision"
    return Bundle.open(path, task).description.task


def choose_models(given: Sequence[Path], device: str, threads: int) -> list[Model]:
    """The given bundles by task. The shipped model runs if `shipped` is given, or its task has no other."""
    paths = list(dict.fromkeys(path for path in given if str(path) != SHIPPED))
    names = [
        str(path.resolve()) if name == SHIPPED else name
        for name, path in zip(distinct_names(paths), paths, strict=True)
    ]
    models = [
        Model(name, _task_of(path), path, device, threads) for name, path in zip(names, paths, strict=True)
    ]
    tasks: tuple[Task, ...] = ("lane_change", "collision")
    shipped = [
        task for task in tasks if Path(SHIPPED) in given or all(model.task != task for model in models)
    ]
    return [*(Model(SHIPPED, task, None, device, threads) for task in shipped), *models]
