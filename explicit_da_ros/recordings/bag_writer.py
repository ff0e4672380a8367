"""Writing a bag from ready-made message bytes."""

import shutil
from pathlib import Path
from types import TracebackType

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.bag_records import Topic
from explicit_da_ros.recordings.message_types import typestore

METADATA_VERSION = 8  # Humble cannot read the QoS of later ones


class BagWriter:
    """A bag folder, or one bare file if `path` ends in .mcap or .db3. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        if path.suffix == ".bag":
            raise InputError(f"{path.name}: ROS 1 bags are only read; name a folder, or a .mcap or .db3 file")
        self._path, self._bare = path, path.suffix in (".mcap", ".db3")
        self._folder = path.with_name(f"{path.name}.folder") if self._bare else path
        storage = StoragePlugin.SQLITE3 if path.suffix == ".db3" else StoragePlugin.MCAP
        self._writer = Writer(self._folder, version=METADATA_VERSION, storage_plugin=storage)  # type: ignore[arg-type]
        if storage == StoragePlugin.MCAP:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[Topic, Connection] = {}

    def declare(self, topic: Topic) -> Connection:
        """Needed only for a topic that may stay silent."""
        if topic not in self._connections:
            durability = QosDurability.TRANSIENT_LOCAL if topic.latched else QosDurability.VOLATILE
            unset, liveliness = QosTime(0, 0), QosLiveliness.AUTOMATIC
            qos = Qos(
                QosHistory.KEEP_LAST,
                10,
                QosReliability.RELIABLE,
                durability,
                unset,
                unset,
                liveliness,
                unset,
                False,
            )
            self._connections[topic] = self._writer.add_connection(
                topic.name, topic.type_name, typestore=typestore(), offered_qos_profiles=[qos]
            )
        return self._connections[topic]

    def write(self, topic: Topic, time_ns: int, raw: bytes) -> None:
        self._writer.write(self.declare(topic), time_ns, raw)

    def __enter__(self) -> "BagWriter":
        self._writer.open()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._writer.__exit__(kind, error, trace)
        if self._bare and kind is None:
            next(self._folder.glob(f"*{self._path.suffix}")).rename(self._path)
            shutil.rmtree(self._folder)
