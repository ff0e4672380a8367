"""Frames in, collision verdicts out. The node, replay, `predict` and `evaluate` all run this."""

from collections import deque
from pathlib import Path

import cv2
import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.collision.decision import Debouncer, Verdict
from explicit_da_ros.collision.inputs import InputStream
from explicit_da_ros.collision.settings import CollisionSettings
from explicit_da_ros.recordings.stamped import Frame

__all__ = ["CollisionPredictor", "Verdict"]


class CollisionPredictor:
    """Each frame passes the CNN at most once; only the LSTM runs over the whole window."""

    def __init__(self, model: Path | str | None = None, device: str = "cpu", threads: int = 1) -> None:
        bundle = Bundle.open(model, "collision")
        self.settings = bundle.settings(CollisionSettings)
        cv2.setNumThreads(threads)
        if device == "cpu":
            self._encode, self._judge = (bundle.onnx_graph(name, threads) for name in ("encoder", "head"))
        else:
            from explicit_da_ros.collision.bundles import torch_graphs

            self._encode, self._judge = torch_graphs(bundle, device)
        self.reset()

    def reset(self) -> None:
        self._inputs = InputStream(self.settings.input)
        self._forget()

    def _forget(self) -> None:
        self._features: deque[Floats] = deque(maxlen=self.settings.input.steps)
        self._debouncer = Debouncer(self.settings.decision)
        self._verdict: Verdict | None = None

    def update(self, frame: Frame) -> Verdict | None:
        """The verdict at this frame's stamp, or None until a window is full. It is held between steps."""
        restarted, inputs = self._inputs.push(frame)
        if restarted:
            self._forget()
        if inputs:
            self._features.extend([self._encode(inputs[0][None])[0]] * len(inputs))
            if len(self._features) == self._features.maxlen:
                probability = float(self._judge(np.stack(self._features, axis=1))[0][0])
                self._verdict = self._debouncer.update(probability, len(inputs))
                return self._verdict
        return self._verdict and self._verdict.held()
