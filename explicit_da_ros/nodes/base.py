"""What every node shares: parameters, guarded subscriptions, diagnostics and a clean exit."""

import importlib
import signal
import time
import traceback
from collections.abc import Callable
from typing import Any, ClassVar, Generic

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.timer import Timer

from explicit_da_ros.errors import InputError, explained
from explicit_da_ros.nodes import parameters
from explicit_da_ros.nodes.health import Health, Input
from explicit_da_ros.settings import SettingsT

STREAM = QoSProfile(depth=10)  # reliable, as all of the bridge's topics are
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def message_class(type_name: str) -> type:
    """The class of "package/msg/Name", for types whose package only some users need."""
    package, name = type_name.partition("/")[0], type_name.rpartition("/")[2]
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{type_name} is not installed: build or install the ROS package {package}"
        ) from error


class BaseNode(Node, Generic[SettingsT]):
    CHANGEABLE: ClassVar[tuple[str, ...]] = ()  # the settings that `ros2 param set` may change

    def __init__(self, name: str, settings: type[SettingsT], **options: Any) -> None:
        super().__init__(name, **options)
        self.settings = parameters.declare(self, settings, self.CHANGEABLE, self.change_settings)
        self.health = Health(self)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", STREAM)
        self.steady_timer(1.0, self._publish_health)

    def change_settings(self, settings: SettingsT) -> None:
        """Called with checked new values. An override may refuse them by raising InputError."""
        self.settings = settings

    def steady_timer(self, period: float, callback: Callable[[], None]) -> Timer:
        """A timer on wall time, which keeps running while the simulation is paused."""
        return self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile = STREAM,
        raw: bool = False,
        required: bool = True,
    ) -> Input:
        """Subscribe with a guard: a message that cannot be used is reported and skipped.

        With `raw` the callback gets the CDR bytes. Diagnostics name a `required` topic that is silent.
        """
        record = Input(
            name=topic.rpartition("/")[2],
            topic=self.resolve_topic_name(topic),
            type_name=f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}",
            qos=qos,
            required=required,
            stream=qos.durability != DurabilityPolicy.TRANSIENT_LOCAL,
        )
        self.health.inputs.append(record)

        def use(data: bytes) -> None:
            start = time.perf_counter()
            try:
                callback(data if raw else _deserialise(data, kind))
            except Exception as error:
                if self.context.ok():
                    self.reject(
                        record, str(error) if isinstance(error, InputError) else traceback.format_exc()
                    )
            record.durations.append(time.perf_counter() - start)

        def receive(data: bytes) -> None:
            record.received += 1
            record.last_arrival = time.monotonic()
            self.dispatch(record, lambda: use(data))

        # Always raw, because the executor would die on a message that it cannot deserialise.
        self.create_subscription(kind, topic, receive, qos, raw=True)
        return record

    def reject(self, record: Input, cause: str) -> None:
        record.rejected += 1
        self.health.fault(f"skipped a message on {record.topic}: {cause}")

    def dispatch(self, record: Input, work: Callable[[], None]) -> None:
        """Do the work for one message. An override may do it later, or drop it."""
        work()

    def _publish_health(self) -> None:
        message = DiagnosticArray(status=[self.health.status()])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def _deserialise(data: bytes, kind: type) -> Any:
    try:
        return deserialize_message(data, kind)
    except (RuntimeError, MemoryError, UnicodeDecodeError) as error:
        raise InputError(f"its bytes are not a {kind.__name__}") from error


def run(create: Callable[[], Node]) -> None:
    """The whole `main` of a node."""
    # rclpy's own handler ends the spin. Python's would also raise, possibly in the middle of the clean-up.
    signal.signal(signal.SIGINT, lambda *_: None)
    rclpy.init()
    node = None
    try:
        with explained():
            node = create()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        executor.spin()
    except Exception:
        if rclpy.ok():  # after a signal, whatever was under way fails on the closed context
            raise
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()
