"""The baseline that learns nothing: mean optical flow in the middle of the image."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.collision.decision import Debouncer, Verdict
from explicit_da_ros.collision.inputs import StepClock
from explicit_da_ros.collision.pictures import picture
from explicit_da_ros.collision.settings import CollisionSettings, Decision, Input
from explicit_da_ros.recordings.stamped import Frame

HALF_SCORE = 2.0  # pixels a step at which the score is one half
SMOOTHING = 5  # steps
# Pyramid scale and levels, window, iterations, polynomial size and sigma, flags.
FARNEBACK: Any = (0.5, 3, 9, 2, 5, 1.1, 0)


class FlowBaseline:
    """Streams like `CollisionPredictor`. Its `probability` is a score from 0 to 1, and is not calibrated."""

    settings = CollisionSettings(
        input=Input(width=128, height=80, magnification=1), decision=Decision(release=0.9)
    )

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._clock = StepClock(self.settings.input.rate)
        self._forget()

    def _forget(self) -> None:
        self._last: tuple[float, Pixels] | None = None
        self._speeds: deque[float] = deque(maxlen=SMOOTHING)
        self._debouncer = Debouncer(self.settings.decision)
        self._verdict: Verdict | None = None

    def update(self, frame: Frame) -> Verdict | None:
        shape = self.settings.input
        restarted, steps, index = self._clock.tick(frame)
        if restarted:
            self._forget()
        if not steps:
            return self._verdict and self._verdict.held()
        grey = np.rint(picture(frame, shape)).astype(np.uint8)
        if self._last is not None:
            flow = cv2.calcOpticalFlowFarneback(self._last[1], grey, None, *FARNEBACK)
            middle = flow[shape.height // 4 : -shape.height // 4, shape.width // 4 : -shape.width // 4]
            span = max((frame.time - self._last[0]) * shape.rate, 0.5)
            self._speeds.append(float(np.hypot(middle[..., 0], middle[..., 1]).mean()) / span)
        self._last = frame.time, grey
        # It waits as long as the network does, so that both are judged on the same steps.
        if index + 1 >= shape.window:
            speed = sum(self._speeds) / len(self._speeds)
            self._verdict = self._debouncer.update(speed / (speed + HALF_SCORE), steps)
        return self._verdict
