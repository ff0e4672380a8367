"""The nodes as processes of their own: start-up, memory, idle load, and latency over DDS."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from derived_object_msgs.msg import ObjectArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image
from vision_msgs.msg import Classification, Detection3DArray

from benchmarks import workloads
from explicit_da_ros.nodes.base import STREAM
from explicit_da_ros.nodes.processes import NodeProcesses, private_domain
from explicit_da_ros.nodes.wiring import config_file, remappings
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive

LINKS = {  # by node: its input and type, and its last output and type
    "lane_change_node": ("~/input/objects", ObjectArray, "output/lane_changes", Detection3DArray),
    "collision_node": ("~/input/image", Image, "output/collision", Classification),
}
WARM_UP = 20  # messages
IDLE_TIME = 4.0  # s
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"


class LiveNode:
    """A running predictor node, on Town04 if it needs a map."""

    def __init__(self, name: str, client: Node, nodes: NodeProcesses, folder: Path) -> None:
        inlet, inlet_type, outlet, outlet_type = LINKS[name]
        self._nodes, self._answers = nodes, list[bytes]()
        self._publisher = client.create_publisher(inlet_type, remappings(name)[inlet], STREAM)
        client.create_subscription(outlet_type, f"/{name}/{outlet}", self._answers.append, STREAM, raw=True)
        self._executor = SingleThreadedExecutor(context=client.context)
        self._executor.add_node(client)
        (folder / "map.xodr").write_text(workloads.town())
        start = time.perf_counter()
        nodes.start(name, {"map_file": folder / "map.xodr"} if name == "lane_change_node" else {})
        while not self._publisher.get_subscription_count():
            nodes.check()
            time.sleep(0.01)
        self.start_up = time.perf_counter() - start  # s
        self.process = psutil.Process(nodes.running[name].pid)
        time.sleep(1.0)  # the node learns of the match a moment later

    def ask(self, message: bytes) -> float:
        """Publish, and return the seconds until the answer."""
        self._answers.clear()
        start = time.perf_counter()
        self._publisher.publish(message)
        while not self._answers:
            self._executor.spin_once(timeout_sec=1.0)
            self._nodes.check()
            if time.perf_counter() - start > 30:
                raise TimeoutError("the node did not answer")
        return time.perf_counter() - start

    def memory(self) -> float:
        """Resident MB."""
        return self.process.memory_info().rss / 1e6


@contextmanager
def live_node(name: str) -> Iterator[LiveNode]:
    with tempfile.TemporaryDirectory() as folder, private_domain() as context:
        client = Node("benchmark", context=context)
        os.environ.pop(PROFILE, None)  # only the publisher needs it
        with NodeProcesses(context, Path(folder)) as nodes:
            yield LiveNode(name, client, nodes, Path(folder))
        client.destroy_node()


def _measure(name: str, messages: Sequence[bytes]) -> dict[str, float]:
    with live_node(name) as node:
        latencies = []
        for message in messages:
            latencies.append(1000 * node.ask(message))
            time.sleep(0.01)
        busy = sum(node.process.cpu_times()[:2])
        time.sleep(IDLE_TIME)
        return {
            "median_ms": float(np.median(latencies[WARM_UP:])),
            "p99_ms": float(np.quantile(latencies[WARM_UP:], 0.99)),
            "start_up_ms": 1000 * node.start_up,
            "memory_mb": node.memory(),
            "idle_core_percent": 100 * (sum(node.process.cpu_times()[:2]) - busy) / IDLE_TIME,
        }


def measure_lane_change(vehicles: int) -> dict[str, float]:
    lane_map = LaneMap(parse_opendrive(workloads.town()))
    return _measure("lane_change_node", workloads.object_messages(lane_map, vehicles, 320))


def measure_collision(width: int, height: int, large_memory: bool = True) -> dict[str, float]:
    if large_memory:
        os.environ[PROFILE] = str(config_file("fastdds_one_machine.xml"))
    return _measure("collision_node", workloads.image_messages(width, height, 220))
