"""An hour of simulated time through each live node. Fails if memory grows: python -m benchmarks.soak"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks import workloads
from benchmarks.live_nodes import live_node
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.image_messages import decode_image, encode_image
from explicit_da_ros.recordings.message_types import IMAGE, OBJECT_ARRAY
from explicit_da_ros.recordings.object_messages import decode_objects, encode_object_array
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive

STEPS = 36_000  # at 10 Hz
LIFE = 200  # steps; a vehicle then leaves, and one with a new id comes
SETTLED = STEPS // 6  # allocators and bounded caches have filled by then
ALLOWED_GROWTH = 10.0  # MB


def objects() -> Iterator[bytes]:
    messages = workloads.object_messages(LaneMap(parse_opendrive(workloads.town())), 100, LIFE)
    frames = [decode_objects(raw, OBJECT_ARRAY) for raw in messages]
    for step in range(STEPS):
        ids = [str(step // LIFE * 100 + number) for number in range(100)]
        yield encode_object_array(replace(frames[step % LIFE], time=step / 10, ids=ids))


def images() -> Iterator[bytes]:
    frames = [decode_image(raw, IMAGE) for raw in workloads.image_messages(320, 240, 100)]
    for step in range(STEPS):
        yield encode_image(replace(frames[step % len(frames)], time=step / 10), "camera")


def growth(name: str, messages: Iterable[bytes]) -> float:
    with live_node(name) as node:
        memory = []
        for step, message in enumerate(progress(messages, name, STEPS)):
            node.ask(message)
            if step >= SETTLED and step % 500 == 0:
                memory.append(node.memory())
    print(f"{name}: {memory[0]:.1f} MB after 10 minutes, {memory[-1]:.1f} MB after 60")
    return float(np.max(memory) - memory[0])


if __name__ == "__main__":
    if max(growth("lane_change_node", objects()), growth("collision_node", images())) > ALLOWED_GROWTH:
        sys.exit(f"error: a node grew by more than {ALLOWED_GROWTH:.0f} MB")
