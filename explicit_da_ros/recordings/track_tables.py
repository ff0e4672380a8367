"""The plain track table, and the checks that every table of tracks gets."""

from pathlib import Path

import numpy as np
import pandas as pd

from explicit_da_ros.arrays import Bools
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import ngsim
from explicit_da_ros.recordings.limits import MAX_OBJECTS
from explicit_da_ros.recordings.tables import Table, read_table
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import Lane

COLUMNS = ("time", "id", "x", "y")
LONGEST_USUAL_STEP = 5.0  # s; slower tracks were timed in milliseconds or the like
SLOWEST_TRAFFIC = 5.0  # m/s; whole-numbered times that make nine in ten moves slower are frame numbers
FEWEST_STEPS = 50  # on which that is judged


def read_track_table(path: Path) -> tuple[Tracks, list[Lane] | None]:
    """The tracks in a plain or NGSIM table, and NGSIM's lanes."""
    table = read_table(path, [COLUMNS, ngsim.COLUMNS], text={"id", "location"}, headless=ngsim.HEADLESS)
    plain = all(column in table for column in COLUMNS)
    tracks, lanes = (_plain_tracks(table), None) if plain else ngsim.read_ngsim(table)
    tracks = tracks[_first_sightings(tracks, table)]
    _check_timing(tracks, path)
    return tracks, lanes


def _plain_tracks(table: Table) -> Tracks:
    columns = table.numbers(["time", "x", "y"], optional=["z", "yaw"])
    ids, yaw = table.names("id"), columns["yaw"]
    # A heading that was never wrapped passes 2 pi too, but gets there smoothly from a small value.
    turns = pd.Series(np.abs(yaw)).groupby(ids).min()
    if (turns > 2 * np.pi + 0.01).any():
        row = int(np.nanargmax(np.abs(yaw)))
        raise table.fault(row, f"yaw is {yaw[row]:g}, which looks like degrees; it must be in radians")
    return Tracks(columns["time"], ids, np.column_stack([columns[axis] for axis in "xyz"]), yaw)


def _first_sightings(tracks: Tracks, table: Table) -> Bools:
    """The rows that repeat no earlier one. One id in two places at once is an error."""
    rows = pd.DataFrame({"time": tracks.time, "id": pd.factorize(tracks.ids)[0]})
    again = rows.duplicated().to_numpy()
    if again.any():
        rows[["x", "y"]] = tracks.position[:, :2]
        if (moved := again & ~rows.duplicated().to_numpy()).any():
            row = int(moved.argmax())
            raise table.fault(
                row,
                f"id {tracks.ids[row]!r} is in two places at time {tracks.time[row]}; "
                "give each vehicle its own id, and each recording its own file",
            )
    return ~again


def _check_timing(tracks: Tracks, path: Path) -> None:
    crowd = np.unique(tracks.time, return_counts=True)[1].max()
    if crowd > MAX_OBJECTS:
        raise InputError(f"{path} has {crowd} objects at one instant; the limit is {MAX_OBJECTS}")
    vehicle = pd.factorize(tracks.ids)[0]
    order = np.lexsort((tracks.time, vehicle))
    same = np.diff(vehicle[order]) == 0
    steps = np.diff(tracks.time[order])[same]
    if len(steps) and np.median(steps) > LONGEST_USUAL_STEP:
        raise InputError(
            f"{path}: a vehicle's rows are {np.median(steps):g} apart in time; it must be in seconds"
        )
    if len(steps) >= FEWEST_STEPS and not (tracks.time % 1).any():
        speeds = np.hypot(*np.diff(tracks.position[order, :2], axis=0)[same].T) / steps
        if np.quantile(speeds, 0.9) < SLOWEST_TRAFFIC:
            raise InputError(f"{path}: time looks like frame numbers; divide it by the rate to get seconds")
