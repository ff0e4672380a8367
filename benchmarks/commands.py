"""Each command as users run it, start-up included, on a small and a large input."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import replay_objects, workloads
from explicit_da_ros.recordings.image_messages import decode_image, to_bgr
from explicit_da_ros.recordings.message_types import IMAGE
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.recordings.video import VideoWriter
from explicit_da_ros.simulation.track_folder import TrackFolder

SIZES = {"small": 10, "large": 300}  # s of 100 vehicles at 20 Hz, and of 800 x 600 video at 10 Hz


def _run(*arguments: object) -> dict[str, float]:
    command = [
        sys.executable,
        "-c",
        "from explicit_da_ros.cli.main import main; main()",
        *map(str, arguments),
    ]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError(f"explicit-da {arguments[0]} failed")
    return {"cpu_s": usage.ru_utime + usage.ru_stime, "memory_mb": usage.ru_maxrss / 1024}


def write_inputs(folder: Path, seconds: int) -> None:
    tracks = TrackFolder(folder, "road")
    tracks.keep_map(replay_objects.ROAD)
    tracks.add("table", Tracks.from_frames(replay_objects.traffic(seconds)))
    frames = [to_bgr(decode_image(raw, IMAGE)) for raw in workloads.image_messages(800, 600, 50)]
    with VideoWriter(folder / "video.mp4", 10) as video:
        for index in range(10 * seconds):
            video.write(frames[index % len(frames)])


def measure() -> dict[str, dict[str, float]]:
    rows = {"help": _run("--help")}
    for size, seconds in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # In a process of its own, because a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, "-m", "benchmarks.commands", scratch, str(seconds)], check=True)
            table = [folder / "tracks/road/table.csv", "--map", folder / "tracks/road.xodr"]
            for name, arguments in {
                "lane_change_predict": ["lane-change", "predict", *table, "--out", folder / "lanes.csv"],
                "lane_change_evaluate": ["lane-change", "evaluate", *table, "--out", folder / "evaluation"],
                "convert": ["convert", *table, "--out", folder / "bag"],
                "replay": ["replay", folder / "bag", "--out", folder / "replay"],
                "collision_predict": [
                    "collision",
                    "predict",
                    folder / "video.mp4",
                    "--out",
                    folder / "video.csv",
                ],
            }.items():
                rows[f"{name}_{size}"] = _run(*arguments)
    return rows


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]), int(sys.argv[2]))
