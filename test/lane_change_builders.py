"""Small scenes for the lane-change tests."""

import numpy as np

from explicit_da_ros.lane_change.paths import motion_along
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import straight_road
from explicit_da_ros.road.lane_map import LaneMap

WIDTH = 3.5
MIDDLE = -1.5 * WIDTH  # y of the middle lane's centre


def three_lanes():
    return LaneMap(straight_road([WIDTH] * 3, 3000))


def change(time, middle=8.0, duration=4.0):
    """From 0 to 1, passing one half just before `middle`."""
    return (1 - np.cos(np.pi * np.clip((time - middle + 0.01) / duration + 0.5, 0, 1))) / 2


def track(time, x, y, name="a"):
    unknown = np.full(len(time), np.nan)
    position = np.stack(np.broadcast_arrays(x, y, unknown), axis=1)
    return Tracks(np.asarray(time, float), np.full(len(time), name, object), position, unknown)


def changer(name="a", side=1, rate=10, start=0.0, seconds=14.0, speed=25.0, **manoeuvre):
    time = np.arange(round(seconds * rate)) / rate
    return track(start + time, 10 + speed * time, MIDDLE + side * WIDTH * change(time, **manoeuvre), name)


def joined(*tracks):
    columns = ("time", "ids", "position", "yaw")
    return Tracks(*(np.concatenate([getattr(one, column) for one in tracks]) for column in columns))


def motion_of(path):
    """The motion along a path in lane widths, on a road with lanes to both sides."""
    return motion_along(np.asarray(path, float), WIDTH, np.full(len(path), 20.0), (-3, 3))


def write_table(path, tracks):
    rows = zip(tracks.time, tracks.ids, *tracks.position[:, :2].T, strict=True)
    path.write_text("time,id,x,y\n" + "".join(f"{t:.2f},{name},{x:.3f},{y:.3f}\n" for t, name, x, y in rows))
    return path
