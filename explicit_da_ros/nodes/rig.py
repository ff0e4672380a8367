"""The simulator and the four nodes as processes, driven through scenarios and watched over their topics."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from carla_msgs.msg import CarlaCollisionEvent
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from vision_msgs.msg import Classification

from explicit_da_ros.control.lock_step import SAME_STAMP
from explicit_da_ros.control.vehicle import Ego
from explicit_da_ros.nodes.processes import NodeProcesses, private_domain
from explicit_da_ros.nodes.vehicle_messages import decode_odometry
from explicit_da_ros.nodes.wiring import DEFAULT_ROLE
from explicit_da_ros.recordings.cdr import NS
from explicit_da_ros.recordings.verdict_messages import decode_classification
from explicit_da_ros.simulation.bicycle import MASS
from explicit_da_ros.simulation.outcomes import Drive
from explicit_da_ros.simulation.scenarios import scenario
from explicit_da_ros.simulation.suite import Mode

EGO = f"/carla/{DEFAULT_ROLE}"
STATE = "/brake_node/output/state"
PREDICTORS: dict[Mode, tuple[str, ...]] = {
    "none": (),
    "both": ("collision_node", "lane_change_node"),
    "collision": ("collision_node",),
    "lane_change": ("lane_change_node",),
}
PATIENCE = 120.0  # s of wall time without progress, after which a run is given up
WARM_UP_SEED = 90_000
KEEP_ALL = QoSProfile(depth=1000)  # nothing waits for an observer, so it may fall a whole scenario behind


class Rig:
    """Use it through `running_rig`, from one thread at a time."""

    def __init__(self, node: Node, processes: NodeProcesses) -> None:
        self.node, self.processes = node, processes
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._setters: dict[str, Client] = {}
        self._egos: dict[int, Ego] = {}  # by stamp, as are the states
        self._states: dict[int, str] = {}
        self._impact_speed: float | None = None
        self._end = math.inf  # s
        self.watch(Odometry, f"{EGO}/odometry", self._on_odometry)
        self.watch(Classification, STATE, self._on_state)
        node.create_subscription(CarlaCollisionEvent, f"{EGO}/collision", self._on_collision, KEEP_ALL)

    def watch(self, kind: type, topic: str, callback: Callable[[bytes], None]) -> None:
        self.node.create_subscription(kind, topic, callback, KEEP_ALL, raw=True)

    def wait(self, done: Callable[[], object], what: str) -> None:
        """Handle messages until `done`. Every tick renews the patience."""
        ticks, deadline = -1, 0.0
        while not done():
            if ticks != len(self._states):
                ticks, deadline = len(self._states), time.monotonic() + PATIENCE
            else:
                self.processes.check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {what}")
            self._executor.spin_once(timeout_sec=0.2)

    def set(self, node: str, **values: Any) -> None:
        """As `ros2 param set`."""
        if node not in self._setters:
            self._setters[node] = self._connect(node)
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        answer = self._setters[node].call_async(SetParameters.Request(parameters=parameters))
        self.wait(answer.done, f"{node} to take {values}")
        if refusals := [result.reason for result in answer.result().results if not result.successful]:
            raise ChildProcessError(f"{node} refused {values}: {refusals[0]}")

    def begin(self, name: str) -> None:
        chosen = scenario(name)
        self.set("driver_node", speed=chosen.speed)
        self._egos, self._states, self._impact_speed, self._end = {}, {}, None, chosen.duration
        self.set("simulator_node", scenario=name)

    def finish(self) -> Drive:
        self.wait(self._ended, "the scenario to end")
        stamps = sorted(self._egos.keys() & self._states.keys())
        return Drive([self._egos[s] for s in stamps], [self._states[s] for s in stamps], self._impact_speed)

    def drive(self, name: str) -> Drive:
        self.begin(name)
        return self.finish()

    def warm_up(self) -> None:
        """Drive until every node is seen to work, since messages are lost while nodes find each other."""
        deadline = time.monotonic() + PATIENCE
        for seed in count(WARM_UP_SEED):
            drive = self.drive(f"empty_road:{seed}")
            # By then a brake that lacks any input says `stale`, and a driver with no map has slowed.
            late = [
                (ego, state) for ego, state in zip(drive.egos, drive.states, strict=True) if ego.time > 3.2
            ]
            if any(state == "clear" and ego.speed > drive.egos[0].speed - 1 for ego, state in late):
                break
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"the loop does not start; the brake says:\n{self.processes.log('brake_node')}"
                )
        # From here on a busy machine only slows the run, and never changes its result.
        self.set("brake_node", timeout=PATIENCE)
        self.set("simulator_node", command_timeout=PATIENCE)

    def _connect(self, node: str) -> Client:
        """Ask for nothing until an answer comes, because DDS can lose the first replies to a new client."""
        client = self.node.create_client(SetParameters, f"/{node}/set_parameters")

        def answers() -> bool:
            answer = client.call_async(SetParameters.Request())
            self._executor.spin_until_future_complete(answer, timeout_sec=2.0)
            return answer.done()

        self.wait(lambda: client.service_is_ready() and answers(), node)
        return client

    def _ended(self) -> bool:
        latest = [max(seen, default=0) for seen in (self._egos, self._states)]
        return min(latest) / NS > self._end - SAME_STAMP

    def _on_odometry(self, raw: bytes) -> None:
        header, ego = decode_odometry(raw)
        self._egos[header.stamp_ns] = ego

    def _on_state(self, raw: bytes) -> None:
        header, ((state, _),) = decode_classification(raw)
        self._states[header.stamp_ns] = state

    def _on_collision(self, event: CarlaCollisionEvent) -> None:
        self._end = event.header.stamp.sec + event.header.stamp.nanosec / NS
        self._impact_speed = round(math.hypot(event.normal_impulse.x, event.normal_impulse.y) / MASS, 2)


@contextmanager
def running_rig(mode: Mode, logs: Path, parameters: Mapping[str, Mapping[str, Any]]) -> Iterator[Rig]:
    """A rig whose brake has the predictions of `mode`. `parameters` are by node. Warm it up before use."""
    # In lock-step the nodes take turns, so threads of their own would only compete with other rigs.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    predictors = PREDICTORS[mode]
    own: dict[str, dict[str, Any]] = {
        "simulator_node": {"paused": True, "scenario": "empty_road:0", "real_time_factor": 0.0},
        "driver_node": {},
        "brake_node": {
            "use_sim_time": True,  # the others go by their inputs' stamps alone
            "use_collision": "collision_node" in predictors,
            "use_lane_changes": "lane_change_node" in predictors,
        },
        **{name: {} for name in predictors},
    }
    with private_domain() as context, NodeProcesses(context, logs) as processes:
        for name, values in own.items():
            processes.start(name, {**values, **parameters.get(name, {})})
        node = Node("closed_loop", context=context, start_parameter_services=False, enable_rosout=False)
        try:
            rig = Rig(node, processes)
            rig.wait(lambda: own.keys() <= set(node.get_node_names()), "the nodes to start")
            yield rig
        finally:
            node.destroy_node()
