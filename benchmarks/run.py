"""Every speed figure beside its baseline. Name rows to run only those: python -m benchmarks.run ROW..."""

import importlib
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.workloads import TOWN

# By row: the module and function that measure it, and their arguments.
COMPARISONS: dict[str, tuple[Any, ...]] = {
    "lane_change_10": ("lane_change", "measure", 10),
    "lane_change_100": ("lane_change", "measure", 100),
    "lane_change_1000": ("lane_change", "measure", 1000),
    "collision_frame": ("collision", "measure_paper_network"),
    "collision_shipped": ("collision", "measure", None, 800, 600),
    "collision_shipped_1080p": ("collision", "measure", None, 1920, 1080),
    "replay_objects": ("replay_objects", "measure"),
    "train_collision": ("train_collision", "measure", "cpu"),
    "train_collision_gpu": ("train_collision", "measure", "cuda"),
    "map_loading": ("map_loading", "measure"),
}
OTHERS: dict[str, tuple[Any, ...]] = {
    "lane_change_node_100": ("live_nodes", "measure_lane_change", 100),
    "lane_change_node_1000": ("live_nodes", "measure_lane_change", 1000),
    "collision_node_800x600": ("live_nodes", "measure_collision", 800, 600),
    "collision_node_default_dds": ("live_nodes", "measure_collision", 800, 600, False),
    "collision_node_1080p": ("live_nodes", "measure_collision", 1920, 1080),
    "commands": ("commands", "measure"),
}


def _measure(module: str, function: str, *arguments: object) -> dict[str, Any]:
    if "cuda" in arguments and not importlib.import_module("torch").cuda.is_available():
        return {}
    return getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments)


def _show(name: str, row: dict[str, Any]) -> None:
    if "baseline_ms" in row:
        row = {"times_faster": row["baseline_ms"] / row["ours_ms"], **row}
    print(f"{name:28}", "  ".join(f"{key} {value:.4g}" for key, value in row.items()), flush=True)


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - {*COMPARISONS, *OTHERS}:
        sys.exit(f"error: no row {', '.join(unknown)}; there are {', '.join([*COMPARISONS, *OTHERS])}")
    if not TOWN.exists():
        print("Using a generated highway. Set TOWN04 to the path of Town04.xodr for the documented figures.")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    Path("build").mkdir(exist_ok=True)
    for rows, file in ((COMPARISONS, "benchmark.json"), (OTHERS, "benchmark_interfaces.json")):
        results = {}
        for name in (name for name in rows if name in chosen or not chosen):
            # A fresh process for each row, so that none inherits another's allocator or imports.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row = process.submit(_measure, *rows[name]).result()
            for shown, values in (row if name == "commands" else {name: row}).items():
                if values:
                    results[shown] = values
                    _show(shown, values)
        if results:
            Path("build", file).write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
