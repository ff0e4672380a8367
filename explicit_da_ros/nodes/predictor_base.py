"""What both predictor nodes share: their common parameters, and a worker that never falls far behind."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import Field
from rclpy.qos import QoSProfile, ReliabilityPolicy

from explicit_da_ros.nodes.base import BaseNode
from explicit_da_ros.nodes.health import Input
from explicit_da_ros.settings import Settings

MAX_WAIT_MEANING = "Wall seconds that an input may queue before a newer one replaces it."


class PredictorSettings(Settings):
    model: str = Field("", description="Model bundle folder; empty for the shipped model.")
    device: str = Field("cpu", description="cpu runs ONNX Runtime; cuda or cuda:N runs the torch modules.")
    threads: int = Field(1, ge=1, le=64, description="CPU threads for the network.")
    reliability: Literal["reliable", "best_effort"] = Field(
        "reliable", description="QoS of the input. A best-effort publisher needs best_effort."
    )
    queue_depth: int = Field(
        10, ge=1, le=10_000, description="QoS history of the input and outputs, in messages."
    )
    max_wait: float = Field(
        0.25,
        ge=0,
        le=3600,
        description=MAX_WAIT_MEANING,
    )


PredictorSettingsT = TypeVar("PredictorSettingsT", bound=PredictorSettings)


class PredictorNode(BaseNode[PredictorSettingsT]):
    """Handles messages in order on one worker thread.

    The executor then only empties the middleware's queue, which would otherwise discard in silence.
    """

    def __init__(self, name: str, settings: type[PredictorSettingsT], **options: Any) -> None:
        super().__init__(name, settings, **options)
        reliability = ReliabilityPolicy[self.settings.reliability.upper()]
        self.input_qos = QoSProfile(depth=self.settings.queue_depth, reliability=reliability)
        self.output_qos = QoSProfile(depth=self.settings.queue_depth)
        self._queue: deque[tuple[float, Input, Callable[[], None]]] = deque()  # arrival, source, work
        self._wake = threading.Condition()
        self._stopping = False
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def dispatch(self, record: Input, work: Callable[[], None]) -> None:
        now = time.monotonic()
        with self._wake:
            oldest = next((arrival for arrival, source, _ in self._queue if source is record), now)
            # Only required streams give way: a map or a transform is never replaced by the next one.
            if record.stream and record.required and now - oldest > self.settings.max_wait:
                kept = deque(entry for entry in self._queue if entry[1] is not record)
                record.dropped += len(self._queue) - len(kept)
                self._queue = kept
                self.health.warn(
                    f"dropping messages on {record.topic}: they arrive faster than they are used"
                )
            self._queue.append((now, record, work))
            self._wake.notify()

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._queue or self._stopping)
                if self._stopping:
                    return
                work = self._queue.popleft()[2]
            work()

    def destroy_node(self) -> None:
        with self._wake:
            self._stopping = True
            self._wake.notify()
        self._worker.join()
        super().destroy_node()
