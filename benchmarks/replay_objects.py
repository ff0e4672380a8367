"""A whole replay of 100 vehicles, without the report, against rosbags merely deserialising the bag.

Run by itself, it also shows that memory does not grow with the bag: python -m benchmarks.replay_objects
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

from explicit_da_ros.recordings.bag_records import Topic
from explicit_da_ros.recordings.bag_writer import BagWriter
from explicit_da_ros.recordings.cdr import Header, Writer
from explicit_da_ros.recordings.convert import MAP
from explicit_da_ros.recordings.image_messages import encode_image
from explicit_da_ros.recordings.message_types import COLLISION_EVENT, IMAGE, OBJECT_ARRAY, typestore
from explicit_da_ros.recordings.object_messages import encode_object_array
from explicit_da_ros.recordings.stamped import Frame, Objects
from explicit_da_ros.replay.models import choose_models
from explicit_da_ros.replay.run import Job, replay
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway

VEHICLES = 100
RATE = 20  # Hz, the bridge's
LENGTH, WIDTH = 3000.0, 3.5  # m
ROAD = highway([(LENGTH / 3, 0.0), (LENGTH / 3, 0.001), (LENGTH / 3, -0.001)], lanes=4, width=WIDTH)


def traffic(seconds: float) -> Iterator[Objects]:
    """Vehicles that wander, change lanes about twice a minute, and are replaced at the end of the road."""
    lane_map, random = LaneMap(parse_opendrive(ROAD)), np.random.default_rng(0)
    start, speed, period = random.uniform([0, 20, 40], [LENGTH, 32, 90], (VEHICLES, 3)).T
    lane, size = random.integers(3, size=VEHICLES), np.tile([4.5, 1.8, 1.5], (VEHICLES, 1))
    for now in np.arange(round(seconds * RATE)) / RATE:
        lap, s = np.divmod(start + speed * now, LENGTH)
        change = (1 + np.tanh(8 * np.sin(2 * np.pi * (now + start) / period))) / 2
        right = WIDTH * (lane + change) + 0.2 * np.sin(now / 2 + start)
        position, heading = lane_map.pose(np.zeros(VEHICLES, int), s)
        position[:, :2] += right[:, None] * np.column_stack([np.sin(heading), -np.cos(heading)])
        ids = (np.arange(VEHICLES) + VEHICLES * lap).astype(int).astype(str).tolist()
        yield Objects(float(now), ids, position, heading, size, np.ones(VEHICLES, bool))


def write_bag(path: Path, seconds: float, camera: bool = False) -> Path:
    picture = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    with BagWriter(path) as bag:
        if camera:
            bag.declare(Topic("/carla/collision", COLLISION_EVENT))
        bag.write(MAP, 0, bytes(Writer().string(ROAD)))
        for objects in traffic(seconds):
            stamp = Header.at(objects.time, "map").stamp_ns
            bag.write(Topic("/carla/objects", OBJECT_ARRAY), stamp, encode_object_array(objects))
            if camera:
                bag.write(
                    Topic("/carla/image", IMAGE), stamp, encode_image(Frame(objects.time, picture), "camera")
                )
    return path


def deserialise(bag: Path) -> list[str]:
    """The baseline. Returns the ids in the last message."""
    with Reader(bag) as reader:
        for connection, _, raw in reader.messages():
            message = typestore().deserialize_cdr(raw, connection.msgtype)
    return [str(each.id) for each in message.objects]  # type: ignore[attr-defined]


def measure(seconds: float = 600) -> dict[str, float]:
    """CPU time of each, on one thread."""
    with tempfile.TemporaryDirectory() as scratch:
        bag, out = write_bag(Path(scratch, "bag"), seconds), Path(scratch, "out")
        typestore()
        start = time.process_time()
        replay(Job([bag], choose_models([], "cpu", threads=1)), out)
        middle = time.process_time()
        last_ids = deserialise(bag)
        end = time.process_time()
        with (out / "lane_changes.csv").open() as file:
            ids = [row[1] for row in csv.reader(file)][1:]
    if len(ids) != seconds * RATE * VEHICLES or ids[-VEHICLES:] != last_ids:
        raise RuntimeError("replay and rosbags saw different objects")
    return {"ours_ms": 1000 * (middle - start), "baseline_ms": 1000 * (end - middle)}


def peak_memory(seconds: float) -> float:
    """MB that `explicit-da replay` needs at most, with a camera too and with its report."""
    with tempfile.TemporaryDirectory() as scratch:
        bag = write_bag(Path(scratch, "bag"), seconds, camera=True)
        command = [
            sys.executable,
            "-c",
            "from explicit_da_ros.cli.main import main; main()",
            "replay",
            str(bag),
        ]
        child = subprocess.Popen([*command, "--out", f"{scratch}/out"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError("the replay failed")
    return usage.ru_maxrss / 1024


if __name__ == "__main__":
    for minutes in (2, 20):
        print(f"{minutes} minutes: {peak_memory(60 * minutes):.0f} MB at most")
    print("10 minutes: replay {ours_ms:.0f} ms, rosbags {baseline_ms:.0f} ms".format(**measure()))
