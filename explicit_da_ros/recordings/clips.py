"""A data set of clips: videos, and a `clips.csv` that says when each one's crash happens."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged
from explicit_da_ros.recordings.csv_output import write_csv

INDEX = "clips.csv"


@dataclass(frozen=True)
class Clip:
    path: Path  # a video file, a folder of frames or a bag
    impact_time: float | None  # s from the first frame; None for a safe clip
    group: str  # the drive or source video; a split never parts a group
    domain: str
    rate: float | None = None  # Hz; needed only for a folder of frames that has no times
    topic: str | None = None  # needed only for a bag with several cameras


def read_clips(path: Path) -> list[Clip]:
    """The clips that a CSV file lists, or a folder's `clips.csv`."""
    from explicit_da_ros.recordings.tables import read_table  # slow to import, and writers do without

    index = path / INDEX if path.is_dir() else path
    if not index.is_file():
        raise InputError(f"{index} does not exist; it lists the clips under the columns file and impact_time")
    if index.suffix.lower() in (".mp4", ".mov", ".mkv", ".avi", ".webm"):
        raise InputError(f"{index} is a video; give a {INDEX} with the columns file and impact_time")
    table = read_table(
        index, [("file", "impact_time")], text={"file", "impact_time", "group", "domain", "topic"}
    )
    numbers = table.numbers([], optional=["impact_time", "rate"])
    groups, domains, topics = (table.names(column, required=False) for column in ("group", "domain", "topic"))
    written = table.text("impact_time", required=False)
    clips: dict[Path, Clip] = {}
    for row, name in enumerate(table.text("file")):
        file = index.parent / name.replace("\\", "/")
        impact, rate = (
            None if math.isnan(column[row]) else float(column[row]) for column in numbers.values()
        )
        if not file.exists():
            raise table.fault(row, f"{file} does not exist")
        # "n/a" may mean that nobody knows, which is not the same as safe.
        if written[row] and (impact is None or impact < 0):
            raise table.fault(row, f"impact_time is {written[row]}; leave it empty for a safe clip")
        clip = Clip(file, impact, groups[row] or name, domains[row] or "default", rate, topics[row] or None)
        if clips.setdefault(file, clip) != clip:
            raise table.fault(row, f"{name} is listed twice, with different values")
    return list(clips.values())


def write_clips(folder: Path, clips: Iterable[Clip]) -> None:
    """Write or replace the folder's `clips.csv` in one step, so that an interruption leaves the old one."""
    rows = (
        (
            Path(os.path.relpath(clip.path, folder)).as_posix(),
            clip.domain,
            clip.impact_time,
            clip.group,
            clip.rate,
            clip.topic,
        )
        for clip in clips
    )
    with staged(folder / INDEX, overwrite=True) as draft:
        write_csv(draft, ("file", "domain", "impact_time", "group", "rate", "topic"), rows)
