"""From a camera frame to a probability."""

import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from benchmarks import workloads
from benchmarks.timing import side_by_side
from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.collision.bundles import load_network, save_network
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.collision.settings import PRESETS
from explicit_da_ros.recordings.image_messages import decode_image
from explicit_da_ros.recordings.message_types import IMAGE
from explicit_da_ros.recordings.stamped import Frame

STEPS, WARM_UP = 60, 20


class Eager:
    """Eager torch behind our own preprocessing, keeping each frame's CNN features or else its pixels."""

    def __init__(self, bundle: Bundle, cached: bool) -> None:
        self._network, self._cached = load_network(bundle), cached
        self._inputs = InputStream(self._network.settings.input)
        self._window: deque[torch.Tensor] = deque(maxlen=self._network.settings.input.steps)

    @torch.inference_mode()
    def __call__(self, frame: Frame) -> float:
        for pixels in self._inputs.push(frame)[1]:
            batch = torch.from_numpy(pixels)[None]
            self._window.append(self._network.encoder(batch) if self._cached else batch)
        if len(self._window) != self._window.maxlen:
            return np.nan
        window = torch.stack(list(self._window), dim=1)
        return float((self._network.head if self._cached else self._network)(window))


def measure(model: Path | None, width: int, height: int) -> dict[str, float]:
    bundle, predictor = Bundle.open(model, "collision"), CollisionPredictor(model)

    def ours(frame: Frame) -> float:
        verdict = predictor.update(frame)
        return verdict.probability if verdict else np.nan

    shape, encode, judge = predictor.settings.input, bundle.onnx_graph("encoder"), bundle.onnx_graph("head")
    blank = np.zeros((1, shape.height, shape.width, shape.channels), np.uint8)
    window = np.stack([encode(blank)[0]] * shape.steps, axis=1)
    sides: dict[str, Callable[[Frame], object]] = {
        "ours": ours,
        "baseline": Eager(bundle, cached=True),
        "whole_window": Eager(bundle, cached=False),
        "network": lambda _: (encode(blank), judge(window)),
    }
    frames = [decode_image(raw, IMAGE) for raw in workloads.image_messages(width, height, STEPS)]
    times, answers = side_by_side(sides, frames, WARM_UP)
    for side in ("baseline", "whole_window"):
        np.testing.assert_allclose(
            answers["ours"][WARM_UP:], answers[side][WARM_UP:], atol=1e-4, equal_nan=False
        )
    return times


def measure_paper_network() -> dict[str, float]:
    """With random weights, which cost what trained ones do."""
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        save_network(Path(folder, "paper"), CollisionNetwork(PRESETS["paper"]), {})
        return measure(Path(folder, "paper"), 800, 600)
