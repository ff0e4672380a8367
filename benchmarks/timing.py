"""Timing several ways of doing one job, in turns, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

TURN = 10  # inputs in a row, so that each side runs with warm caches, as it would in its own process


def side_by_side(
    sides: Mapping[str, Callable[[Any], Any]], inputs: Sequence[Any], warm_up: int
) -> tuple[dict[str, float], dict[str, list[Any]]]:
    """Each side's median CPU milliseconds for one input after the warm-up, and all its answers."""
    spent: dict[str, list[float]] = {name: [] for name in sides}
    answers: dict[str, list[Any]] = {name: [] for name in sides}
    for first in range(0, len(inputs), TURN):
        for name, work in sides.items():
            for one in inputs[first : first + TURN]:
                start = time.process_time()
                answers[name].append(work(one))
                spent[name].append(time.process_time() - start)
    return {f"{name}_ms": 1000 * statistics.median(spent[name][warm_up:]) for name in sides}, answers
