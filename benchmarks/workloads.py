"""The inputs that the benchmarks share."""

import os
from pathlib import Path

import cv2
import numpy as np

from explicit_da_ros.recordings.image_messages import encode_image
from explicit_da_ros.recordings.object_messages import encode_object_array
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import read_opendrive
from explicit_da_ros.simulation.proving_ground import winding_highway

TOWN = Path(os.environ.get("TOWN04", Path(__file__).parents[2] / "shared" / "data" / "maps" / "Town04.xodr"))


def town() -> str:
    """Town04's OpenDRIVE, or a generated highway where that file is absent."""
    return read_opendrive(TOWN) if TOWN.exists() else winding_highway()


def object_messages(lane_map: LaneMap, vehicles: int, steps: int) -> list[bytes]:
    """ObjectArrays at 10 Hz, so that each steps the model. The vehicles weave along all the map's lanes."""
    rng = np.random.default_rng(0)
    lane = rng.choice(len(lane_map.lanes), vehicles, p=lane_map.length / lane_map.length.sum())
    s, phase = rng.uniform(0, lane_map.length[lane]), rng.uniform(0, 2 * np.pi, vehicles)
    ids, size = [str(100 + number) for number in range(vehicles)], np.tile([4.5, 1.8, 1.5], (vehicles, 1))
    messages = []
    for step in range(steps):
        position, yaw = lane_map.pose(lane, s)
        position[:, :2] += 0.9 * np.sin(phase + step / 12)[:, None] * np.stack([-np.sin(yaw), np.cos(yaw)], 1)
        messages.append(
            encode_object_array(Objects(step / 10, ids, position, yaw, size, np.ones(vehicles, bool)))
        )
        s += 1.2
        while len(past := np.flatnonzero(s > lane_map.length[lane])):
            s[past] -= lane_map.length[lane[past]]
            lane[past] = [rng.choice(lane_map.lanes[index].successors or [index]) for index in lane[past]]
    return messages


def image_messages(width: int, height: int, steps: int) -> list[bytes]:
    """bgra8 Images at 10 Hz, of a texture that slides past."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 80, 4), np.uint8), (width, height))
    frames = (Frame(step / 10, np.roll(texture, 3 * step, axis=1), "bgra8") for step in range(steps))
    return [encode_image(frame, "camera") for frame in frames]
