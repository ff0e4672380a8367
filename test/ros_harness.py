"""A test's own end of the DDS link."""

import threading
import time
from collections import defaultdict

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

DEEP = QoSProfile(depth=10_000)


def wait_until(condition, timeout=60):
    """The condition's first true value. The timeout is for a failure, not a measure of speed."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Probe:
    """Publishes to nodes and collects what they say, on a thread of its own. It can host nodes too."""

    def __init__(self, context):
        self.context, self.node = context, Node("probe", context=context)
        self.heard, self._hosted = defaultdict(list), []
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self._statuses = self.listen(DiagnosticArray, "/diagnostics", raw=False)
        self._running = True
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._running:
            self._executor.spin_once(timeout_sec=0.05)

    def host(self, node_class, **parameters):
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        self._hosted.append(node_class(context=self.context, parameter_overrides=overrides))
        self._executor.add_node(self._hosted[-1])
        return self._hosted[-1]

    def listen(self, kind, topic, raw=True):
        self.node.create_subscription(kind, topic, self.heard[topic].append, DEEP, raw=raw)
        return self.heard[topic]

    def publisher(self, kind, topic, qos=DEEP):
        """A publisher, once somebody subscribes to it."""
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_until(publisher.get_subscription_count)
        time.sleep(0.2)  # the other side learns of the match a moment later
        return publisher

    def status(self, name, text="", **values):
        """The first new diagnostics of a node that hold the text and the values."""
        self._statuses.clear()

        def matching():
            for status in (status for message in list(self._statuses) for status in message.status):
                found = {pair.key.replace(".", "_"): pair.value for pair in status.values}
                wanted = all(found.get(key) == str(value) for key, value in values.items())
                if status.name == name and text in status.message and wanted:
                    return status
            return None

        return wait_until(matching)

    def close(self):
        self._running = False
        self._thread.join()
        for node in [*self._hosted, self.node]:
            node.destroy_node()
        self._executor.shutdown()
