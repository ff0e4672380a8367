"""Opening a bundle and running its graphs on a CPU. Nothing here imports torch."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import onnxruntime
from numpy.typing import NDArray

from explicit_da_ros.errors import InputError
from explicit_da_ros.settings import Settings, SettingsT, checked

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
WEIGHTS_HASH_KEY = "weights_sha256"
SHIPPED = Path(__file__).parents[1] / "pretrained"

Task = Literal["lane_change", "collision"]
Graph = Callable[..., Sequence[NDArray[Any]]]  # arrays in, arrays out, in the order of `forward`


class Description(Settings):
    """The content of `model.json`."""

    format_version: int
    task: Task
    settings: dict[str, Any]  # architecture, preprocessing and decision thresholds
    training: dict[str, Any]  # how the weights were made; inference never reads it
    sha256: dict[str, str]  # by file name


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Bundle:
    path: Path
    description: Description

    @classmethod
    def open(cls, path: Path | str | None, task: Task) -> "Bundle":
        """Open a bundle's folder, or the shipped bundle when no path is given."""
        folder = Path(path) if path else SHIPPED / task
        file = folder / DESCRIPTION_FILE
        try:
            values = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"{folder} is not a model bundle: cannot read {file.name}: {error}") from error
        version = values.get("format_version") if isinstance(values, dict) else None
        if version != FORMAT_VERSION:
            raise InputError(f"{file} has format version {version}; this release reads {FORMAT_VERSION}")
        bundle = cls(folder, checked(Description, values, str(file)))
        if bundle.description.task != task:
            raise InputError(f"{folder} holds a {bundle.description.task} model, not a {task} model")
        bundle.read(WEIGHTS_FILE)
        return bundle

    def settings(self, kind: type[SettingsT]) -> SettingsT:
        return checked(kind, self.description.settings, str(self.path / DESCRIPTION_FILE))

    def read(self, name: str) -> bytes:
        """One of the bundle's files, checked against its recorded hash."""
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(f"bundle {self.path} is damaged: {name}: {error.strerror}") from error
        if sha256(content) != self.description.sha256.get(name):
            raise InputError(f"bundle {self.path} is damaged: {name} does not match its recorded hash")
        return content

    def onnx_graph(self, name: str, threads: int = 1) -> Graph:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning workers would burn a core between messages.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(self.read(f"{name}.onnx"), options, ["CPUExecutionProvider"])
        exported_from = session.get_modelmeta().custom_metadata_map.get(WEIGHTS_HASH_KEY)
        if exported_from != self.description.sha256[WEIGHTS_FILE]:
            raise InputError(f"bundle {self.path} is damaged: {name}.onnx was exported from other weights")
        names = [tensor.name for tensor in session.get_inputs()]
        return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))
