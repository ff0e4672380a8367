"""A stream of frames at any rate as network inputs at the model's rate. Live use and training share this."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.collision.pictures import check_frame, picture
from explicit_da_ros.collision.settings import MAX_GAP, Input
from explicit_da_ros.recordings.stamped import Frame

EARLY = 0.15  # of a step; a frame this much before a step's time stands for it
ZERO = 128  # the byte that means zero in the motion input
BLANK = 1.0  # a picture whose bytes spread less than this shows nothing: a covered or failed camera
FLOW_X = 3  # the motion input's channels: picture, short difference, long difference, flow x, flow y


class Tick(NamedTuple):
    restarted: bool  # everything before this frame is void
    steps: int  # how many of the model's steps this frame stands for: 0 between steps, over 1 at low rates
    number: int  # of the last of them, from 0


class StepClock:
    """Steps count from the first stamp, so neither the clock's origin nor wall time matters."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._start, self._last, self._index = 0.0, -np.inf, -1
        self._shape: tuple[int, ...] = ()

    def tick(self, frame: Frame) -> Tick:
        check_frame(frame)
        # A new image size means another camera.
        restarted = not 0 <= frame.time - self._last <= MAX_GAP or frame.pixels.shape[:2] != self._shape
        if restarted:
            self._start, self._index, self._shape = frame.time, -1, frame.pixels.shape[:2]
        index = int(round(frame.time - self._start, 5) * self._rate + EARLY)
        steps, self._index, self._last = index - self._index, index, frame.time
        return Tick(restarted, steps, index)


class _Seen(NamedTuple):
    time: float
    grey: Pixels
    detail: Floats  # the picture less its local mean
    contrast: Floats


class InputStream:
    def __init__(self, settings: Input) -> None:
        self._settings, self._clock = settings, StepClock(settings.rate)
        self._seen: deque[_Seen] = deque(maxlen=settings.lag + 1)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(5)
        self._flow.setGradientDescentIterations(8)

    def push(self, frame: Frame) -> tuple[bool, list[Pixels]]:
        """Whether the stream has restarted, and the frame's input (height, width, channels) once a step."""
        restarted, steps, index = self._clock.tick(frame)
        if restarted:
            self._seen.clear()
        if not steps:
            return False, []
        small = picture(frame, self._settings)
        if cv2.meanStdDev(small[::4, ::4])[1].max() < BLANK:
            self._clock = StepClock(self._settings.rate)
            return True, []
        if self._settings.kind == "rgb":
            return restarted, [small.astype(np.uint8, copy=False)] * steps
        grey = small.astype(np.float32, copy=False)
        detail = grey - cv2.blur(grey, (21, 21))
        # Half local, for uneven light. The other half and the floor keep faint texture and noise faint.
        strength = np.abs(detail)
        contrast = 0.5 * (cv2.blur(strength, (21, 21)) + strength.mean()) + 1.5
        self._seen.append(_Seen(frame.time, np.rint(grey).astype(np.uint8), detail, contrast))
        steps = min(steps, index + 1 - self._settings.lag)
        return restarted, [self._motion()] * steps if steps > 0 else []

    def _motion(self) -> Pixels:
        *earlier, now = self._seen
        step, lag = 1 / self._settings.rate, self._settings.lag
        # Frames seldom lie whole steps apart, so each change is scaled to the span that it stands for.
        spans = np.array([round(now.time - seen.time, 4) for seen in earlier]).clip(step / 2)
        older = int(np.abs(spans - lag * step).argmin())
        short, long = float(step / spans[-1]), float(lag * step / spans[older])
        # The flow runs backwards, so that it lines up with the newest picture.
        flow = self._flow.calc(now.grey, earlier[-1].grey, None)  # type: ignore[call-overload]
        planes = np.stack(
            [
                0.45 * now.detail,
                short * (now.detail - earlier[-1].detail),
                0.6 * long * (now.detail - earlier[older].detail),
            ]
        )
        pictures = np.tanh(planes / now.contrast)
        speeds = np.moveaxis(flow, 2, 0) * np.float32(-short)
        speeds = speeds / (np.abs(speeds) + 1.5)
        return cv2.merge(list((np.concatenate([pictures, speeds]) * 127 + (ZERO + 0.5)).astype(np.uint8)))
