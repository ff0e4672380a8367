"""What a node says about its inputs on /diagnostics."""

import statistics
import time
from collections import deque
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

SILENCE = 2.0  # s of wall time after which a stream counts as stopped
MEMORY = 3.0  # s of wall time for which a fault or a drop stays in the status


@dataclass
class Input:
    """The record of one subscription."""

    name: str
    topic: str  # after remapping
    type_name: str
    qos: QoSProfile
    required: bool
    stream: bool  # false for what is sent once, such as a map
    received: int = 0
    dropped: int = 0
    rejected: int = 0
    last_arrival: float | None = None  # s on the steady clock
    durations: deque[float] = field(default_factory=lambda: deque(maxlen=100))  # s

    def age(self) -> float | None:
        return None if self.last_arrival is None else time.monotonic() - self.last_arrival

    def values(self) -> dict[str, str]:
        age, durations = self.age(), list(self.durations)
        return {
            "topic": self.topic,
            "received": str(self.received),
            "dropped": str(self.dropped),
            "rejected": str(self.rejected),
            "age_s": "" if age is None else f"{age:.3f}",
            "processing_ms": f"{1000 * statistics.fmean(durations):.3f}" if durations else "",
            "processing_max_ms": f"{1000 * max(durations):.3f}" if durations else "",
        }


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.inputs: list[Input] = []
        self.values: dict[str, str] = {}  # whatever else the node wants shown
        self._recent: dict[bytes, tuple[float, str]] = {}  # by level: when, and what
        self._logged: list[str] = []

    def warn(self, text: str) -> None:
        self._recent[DiagnosticStatus.WARN] = time.monotonic(), text
        self._node.get_logger().warning(text, throttle_duration_sec=5.0)

    def fault(self, text: str) -> None:
        self._recent[DiagnosticStatus.ERROR] = time.monotonic(), text
        self._node.get_logger().error(text, throttle_duration_sec=1.0)

    def status(self) -> DiagnosticStatus:
        findings = [finding for record in self.inputs if (finding := self._check(record))]
        for _, text in findings:
            if text not in self._logged:
                self._node.get_logger().warning(text)
        self._logged = [text for _, text in findings]
        recent = self._recent.copy().items()  # a worker thread may add to it
        findings += [(level, text) for level, (when, text) in recent if time.monotonic() - when < MEMORY]
        values = {f"{one.name}.{key}": value for one in self.inputs for key, value in one.values().items()}
        return DiagnosticStatus(
            name=self._node.get_name(),
            hardware_id="explicit_da_ros",
            level=max((level for level, _ in findings), default=DiagnosticStatus.OK),
            message="; ".join(text for _, text in findings) or "ok",
            values=[KeyValue(key=key, value=value) for key, value in (values | self.values).items()],
        )

    def _check(self, record: Input) -> tuple[bytes, str] | None:
        age = record.age()
        if age is not None and (age < SILENCE or not record.stream):
            return None
        for publisher in self._node.get_publishers_info_by_topic(record.topic):
            if publisher.topic_type != record.type_name:
                return (
                    DiagnosticStatus.ERROR,
                    f"{record.topic} is {publisher.topic_type}, not {record.type_name}",
                )
            verdict, reason = qos_check_compatible(publisher.qos_profile, record.qos)
            if verdict == QoSCompatibility.ERROR:
                return (
                    DiagnosticStatus.ERROR,
                    f"QoS mismatch on {record.topic}: {reason.removeprefix('ERROR: ')}",
                )
        return (DiagnosticStatus.WARN, f"waiting for {record.topic}") if record.required else None
