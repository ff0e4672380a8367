"""Finding the files that a bag consists of."""

import re
from pathlib import Path

import yaml

from explicit_da_ros.errors import InputError

SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
METADATA = "metadata.yaml"


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return bool(_storage_files(path))
    return path.name.lower().endswith(SUFFIXES) or path.name == METADATA


def natural_order(path: Path) -> list[str | tuple[int, float]]:
    """A sort key that puts part_9 before part_10, and 1.25 before 1.5."""
    parts = re.split(r"(\d+)(\.\d+)?", path.stem.lower())
    return [
        (int(parts[k]), float(parts[k + 1] or 0)) if k % 3 else parts[k]
        for k in range(len(parts))
        if k % 3 < 2
    ]


def _storage_files(folder: Path) -> list[Path]:
    files = {file for file in folder.iterdir() if file.is_file() and file.name[0] != "." and is_bag(file)}
    # `ros2 bag play` leaves an unpacked copy beside each compressed file.
    unpacked = {file.with_suffix("") for file in files if file.suffix == ".zstd"}
    return sorted(files - unpacked - {folder / METADATA}, key=natural_order)


def bag_files(path: Path) -> tuple[list[Path], list[str], int | None]:
    """The bag's files in order, what is amiss with them, and the messages it should have.

    A recorder that was killed writes no metadata, and then every file counts.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    folder = path.parent if path.name == METADATA else path
    if not folder.is_dir():
        return [path], [], None
    files = _storage_files(folder)
    if not files:
        raise InputError(f"{folder} is not a bag: it holds no .mcap, .db3 or .bag file")
    try:
        about = yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"]
        listed, count = (
            [Path(name).name for name in about["relative_file_paths"]],
            int(about["message_count"]),
        )
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return files, [], None
    present = {file.name.removesuffix(".zstd"): file for file in files}
    found = [present.get(name.removesuffix(".zstd")) for name in listed]
    if not any(found):  # renamed since
        return files, [], count
    faults = [f"{name} is missing" for name, file in zip(listed, found, strict=True) if file is None]
    faults += [
        f"{file.name} was not read: {METADATA} does not list it" for file in files if file not in found
    ]
    return [file for file in found if file], faults, count
