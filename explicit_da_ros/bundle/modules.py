"""Torch modules into and out of bundles."""

import io
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from explicit_da_ros.bundle import store
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged
from explicit_da_ros.settings import Settings


@dataclass(frozen=True)
class Export:
    """One ONNX graph: a module on the CPU, and an example of each input in the order of `forward`."""

    module: nn.Module
    inputs: Mapping[str, Tensor]
    outputs: tuple[str, ...]
    free_axes: Mapping[str, int] = field(default_factory=dict)  # by input or output: the axis of any size


def save_bundle(
    path: Path,
    task: store.Task,
    settings: Settings,
    training: Mapping[str, Any],
    network: nn.Module,
    graphs: Mapping[str, Export],
    extra_files: Mapping[str, bytes] | None = None,
    overwrite: bool = False,
) -> None:
    """Write a whole bundle, or nothing."""
    tensors = {
        name: value.detach().cpu().contiguous().clone() for name, value in network.state_dict().items()
    }
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError("training diverged: the weights are not finite, so no bundle was written")
    weights = safetensors.torch.save(tensors)
    files = {store.WEIGHTS_FILE: weights, **(extra_files or {})}
    files |= {f"{name}.onnx": _to_onnx(graph, store.sha256(weights)) for name, graph in graphs.items()}
    description = store.Description(
        format_version=store.FORMAT_VERSION,
        task=task,
        settings=settings.model_dump(mode="json"),
        training=dict(training),
        sha256={name: store.sha256(content) for name, content in files.items()},
    )
    files[store.DESCRIPTION_FILE] = description.model_dump_json(indent=2).encode() + b"\n"
    with staged(path, overwrite) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)


def _to_onnx(graph: Export, weights_hash: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter keeps each LSTM as one fused operator, but warns about every one.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            graph.module.eval(),
            tuple(graph.inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes={name: {axis: "batch"} for name, axis in graph.free_axes.items()},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {store.WEIGHTS_HASH_KEY: weights_hash})
    return bytes(model.SerializeToString())


def load_weights(bundle: store.Bundle, network: nn.Module) -> None:
    """Fill `network` with the bundle's weights and leave it in evaluation mode."""
    try:
        network.load_state_dict(safetensors.torch.load(bundle.read(store.WEIGHTS_FILE)))
    except RuntimeError as error:
        raise InputError(f"bundle {bundle.path}: the weights do not fit its architecture: {error}") from error
    network.eval()


def torch_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"unknown device {name!r}; use cpu, cuda or cuda:N") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r} is not available: torch sees {torch.cuda.device_count()} GPUs")
    return device


def torch_graph(module: nn.Module, device: str) -> store.Graph:
    """Run a module with the same calling convention as its ONNX graph."""
    target = torch_device(device)
    module = module.to(target).eval()

    @torch.inference_mode()
    def run(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
        outputs = module(*(torch.tensor(np.ascontiguousarray(array), device=target) for array in arrays))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))]

    return run
