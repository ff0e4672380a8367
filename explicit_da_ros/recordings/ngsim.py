"""NGSIM's trajectory tables, and the lanes that their `Lane_ID` implies."""

import numpy as np
import pandas as pd

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.tables import Table
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import Lane

COLUMNS = ("vehicle_id", "frame_id", "global_time", "local_x", "local_y", "lane_id")
_LEADING = (
    *("vehicle_id", "frame_id", "total_frames", "global_time", "local_x", "local_y", "global_x", "global_y"),
    *("v_length", "v_width", "v_class", "v_vel", "v_acc", "lane_id"),
)
_STREET = ("o_zone", "d_zone", "int_id", "section_id", "direction", "movement")
_TRAILING = ("preceding", "following", "space_headway", "time_headway")
# The original text files of the motorways and of the streets, and the combined download.
HEADLESS = (
    _LEADING + _TRAILING,
    _LEADING + _STREET + _TRAILING,
    (*_LEADING, *_STREET, *_TRAILING, "location"),
)

FOOT = 0.3048  # m
LANE_WIDTH = 12 * FOOT  # where no vehicle shows a boundary by crossing it
SITE_SPACING = 1000.0  # m along y between the sites of one file, which all start at their own origin
MOTORWAY_OVERHANG = 50.0  # m of road beyond the first and last sighting
NORTH, SOUTH = 2, 4  # `Direction` along a street; the other values are cross traffic
# Each `Lane_ID`'s place from the left. On the motorways 7 and 8 are ramps, which are no lanes to change
# to. On the streets 11 and 12 are left-turn bays.
PLACES = {12: -1, 11: 0, 1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6}


def read_ngsim(table: Table) -> tuple[Tracks, list[Lane]]:
    """Tracks with x along the road and y to the left, in metres, and their lanes."""
    rows = pd.DataFrame(table.numbers(COLUMNS, optional=["v_length", "v_width", "direction", "section_id"]))
    rows["site"] = pd.factorize(pd.Series(table.names("location", required=False)).str.lower(), sort=True)[0]
    # Periods overlap in time and reuse ids, but each counts its frames from its own start.
    rows["period"] = ((rows.global_time - 100 * rows.frame_id) / 1000).round()
    _check_clock(rows, table)
    rows["x"] = rows.local_y * FOOT
    rows["y"] = rows.site * SITE_SPACING - rows.local_x * FOOT
    unknown = np.full(len(rows), np.nan)
    tracks = Tracks(
        time=rows.global_time.to_numpy() / 1000,
        ids=_vehicle_names(rows),
        position=np.column_stack([rows.x, rows.y, unknown]),
        yaw=unknown,
        size=np.nan_to_num(np.column_stack([rows.v_length, rows.v_width, unknown]) * FOOT),
    )
    return tracks, _fit_lanes(rows)


def _check_clock(rows: pd.DataFrame, table: Table) -> None:
    """Most frames of a vehicle must come 100 ms after the one before."""
    order = ["site", "vehicle_id", "global_time", "frame_id"]
    steps = rows[order].sort_values(order).diff()
    usual = (steps.global_time / steps.frame_id)[(steps.vehicle_id == 0) & (steps.frame_id > 0)].median()
    if abs(usual - 100) > 10:
        raise InputError(
            f"{table.path}: Global_Time advances by {usual:g} a frame, not by 100 ms; "
            "if a spreadsheet has rounded it, use the original file"
        )


def _vehicle_names(rows: pd.DataFrame) -> np.ndarray:
    """`Vehicle_ID`, with `#2`, `#3` and so on for its other owners at other sites or in other periods."""
    groups = rows.groupby(["vehicle_id", "site", "period"])
    vehicles = groups.size().reset_index()
    owners = vehicles.groupby("vehicle_id").cumcount()
    names = [
        f"{number:.0f}#{owner + 1}" if owner else f"{number:.0f}"
        for number, owner in zip(vehicles.vehicle_id, owners, strict=True)
    ]
    return np.array(names, dtype=object)[groups.ngroup().to_numpy()]


def _fit_lanes(rows: pd.DataFrame) -> list[Lane]:
    """Straight lanes for each motorway, and for each direction of each block of a street."""
    rows = rows.assign(place=rows.lane_id.map(PLACES), street=rows.direction > 0).dropna(subset="place")
    rows = rows[~rows.street | (rows.direction.isin([NORTH, SOUTH]) & (rows.section_id > 0))]
    rows = rows.fillna({"direction": 0, "section_id": 0}).sort_values(["period", "vehicle_id", "frame_id"])
    lanes: list[Lane] = []
    for _, road in rows.groupby(["site", "direction", "section_id"]):
        street, forward = road.street.iloc[0], -1 if road.direction.iloc[0] == SOUTH else 1
        places = np.arange(road.place.min(), road.place.max() + 1) if street else np.arange(1, 7)
        origin = road.site.iloc[0] * SITE_SPACING
        edges = _edges(road.assign(across=forward * (origin - road.y)), places, street)
        overhang = 1.0 if street else MOTORWAY_OVERHANG
        x = np.array([road.x.min() - overhang, road.x.max() + overhang])[::forward]
        for k, width in enumerate(np.diff(edges)):
            y = origin - forward * (edges[k] + width / 2)
            left = len(lanes) - 1 if k else -1
            right = len(lanes) + 1 if k + 1 < len(places) else -1
            centre = np.column_stack([x, [y, y], [0.0, 0.0]])
            lanes.append(
                Lane(centre, np.full(2, width), successors=(), left=left, right=right, junction=False)
            )
    return lanes


def _edges(road: pd.DataFrame, places: np.ndarray, street: bool) -> Floats:
    """The lanes' boundaries, in metres to the right: where `Lane_ID` changes, or else a usual width apart."""
    usual = np.append(places[0] - 1, places) * LANE_WIDTH
    before = road.shift()
    crossing = (road.vehicle_id == before.vehicle_id) & (road.frame_id == before.frame_id + 1)
    crossing &= (road.place - before.place).abs() == 1
    boundary = np.minimum(road.place, before.place)[crossing] * LANE_WIDTH
    seen = ((road.across + before.across)[crossing] / 2).groupby(boundary).median()
    if len(seen):
        edges = usual + np.interp(usual, seen.index, seen - seen.index)
        if np.diff(edges).min() > LANE_WIDTH / 2:
            return edges
    # A motorway's Local_X starts at its left edge; a street's starts somewhere in its median.
    return usual + ((road.across - (road.place - 0.5) * LANE_WIDTH).median() if street else 0.0)
