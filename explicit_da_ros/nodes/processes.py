"""Nodes as separate processes on this machine alone, where there is no `ros2 launch`."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rclpy.context import Context

from explicit_da_ros.nodes.wiring import DEFAULT_ROLE, config_file, remappings

PRIVATE_DOMAINS = range(215, 233)  # valid on Linux, and far from the low ids that people choose


@contextmanager
def private_domain() -> Iterator[Context]:
    """A started rclpy context on loopback, in a DDS domain that no other run on this machine is using."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for domain in PRIVATE_DOMAINS:
        with Path(tempfile.gettempdir(), f"explicit_da_ros.{os.getuid()}.{domain}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            context = Context()
            context.init(args=[], domain_id=domain)
            try:
                yield context
            finally:
                context.try_shutdown()
            return
    raise OSError("every private DDS domain on this machine is in use")


class NodeProcesses:
    """Starts nodes in a context's domain, with the parameters and topic names of config/."""

    def __init__(self, context: Context, logs: Path, role: str = DEFAULT_ROLE) -> None:
        self._environment = {**os.environ, "ROS_DOMAIN_ID": str(context.get_domain_id())}
        self._logs, self._role = logs, role
        self._cleanup = ExitStack()
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, node: str, parameters: Mapping[str, Any] | None = None) -> None:
        command = [
            sys.executable,
            "-c",
            f"from explicit_da_ros.nodes.{node} import main; main()",
            "--ros-args",
        ]
        command += ["--disable-external-lib-logs", "--params-file", str(config_file("parameters.yaml"))]
        for name, value in (parameters or {}).items():
            command += ["-p", f"{node}:{name}:={json.dumps(value, default=str)}"]
        for neutral, name in remappings(node, self._role).items():
            command += ["-r", f"{neutral}:={name}"]
        environment = self._environment
        if node == "simulator_node":
            # Default shared memory loses parts of most images, and resending one can take 3 s.
            profile = str(config_file("fastdds_one_machine.xml"))
            environment = {**environment, "FASTRTPS_DEFAULT_PROFILES_FILE": profile}
        self._logs.mkdir(parents=True, exist_ok=True)
        with (self._logs / f"{node}.log").open("w") as log:
            process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        self.running[node] = process
        self._cleanup.callback(_end, process)

    def log(self, node: str) -> str:
        return (self._logs / f"{node}.log").read_text()

    def check(self) -> None:
        """Raise if a node has ended by itself."""
        for node, process in self.running.items():
            if process.poll() is not None:
                raise ChildProcessError(f"{node} ended with status {process.returncode}:\n{self.log(node)}")

    def stop(self, node: str) -> int:
        """End a node as Ctrl-C would, and return its exit status."""
        return _end(self.running.pop(node))

    def __enter__(self) -> "NodeProcesses":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()


def _end(process: subprocess.Popen[bytes]) -> int:
    process.send_signal(signal.SIGINT)
    try:
        return process.wait(timeout=15)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()
