"""The video of `collision explain`: the saliency on each frame, above the probability so far."""

from collections import deque
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.collision.decision import Verdict
from explicit_da_ros.collision.settings import CollisionSettings
from explicit_da_ros.recordings.image_messages import to_bgr
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.video import VideoWriter
from explicit_da_ros.reports.overlay import BLACK, GREY, RED, WHITE, draw_collision

WIDTH, CURVE_HEIGHT, MARGIN = 720, 120, 14  # pixels
CURVE_SECONDS = 6.0


class ExplanationVideo(VideoWriter):
    def __init__(self, path: Path, settings: CollisionSettings) -> None:
        super().__init__(path, settings.input.rate)
        self._threshold = settings.decision.threshold
        self._recent: deque[Verdict | None] = deque(maxlen=round(CURVE_SECONDS * settings.input.rate))

    def add(self, frame: Frame, saliency: Floats | None, verdict: Verdict | None) -> None:
        height, width = frame.pixels.shape[:2]
        size = WIDTH, int(np.clip(WIDTH * height / width, 2, 2 * WIDTH))
        image = cv2.resize(
            to_bgr(frame), size, interpolation=cv2.INTER_AREA if width > WIDTH else cv2.INTER_LINEAR
        )
        if saliency is not None and verdict is not None:
            heat = cv2.resize(saliency, size)
            # Grad-CAM always has a peak, even on an empty road, so it fades with the probability.
            opacity = heat * np.float32(0.2 + 0.5 * verdict.probability)
            colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
            image = cv2.blendLinear(colours, image, opacity, 1 - opacity)
        self._recent.append(verdict)
        self.write(
            np.vstack(
                [draw_collision(Frame(frame.time, np.asarray(image)), verdict), self._curve(frame.time)]
            )
        )

    def _curve(self, time: float) -> Pixels:
        panel = np.full((CURVE_HEIGHT, WIDTH, 3), BLACK, np.uint8)

        def point(step: int, probability: float) -> tuple[int, int]:
            across = MARGIN + step * (WIDTH - 2 * MARGIN) / (self._recent.maxlen or 1)
            return round(across), round(CURVE_HEIGHT - MARGIN - probability * (CURVE_HEIGHT - 2 * MARGIN))

        line = point(0, self._threshold)[1]
        cv2.line(panel, (0, line), (WIDTH, line), GREY)
        for text, place in ((f"threshold {self._threshold:.3f}", (4, line + 14)), (f"{time:.1f} s", (4, 80))):
            cv2.putText(panel, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, GREY, 1, cv2.LINE_AA)
        for step, (before, after) in enumerate(pairwise(self._recent)):
            if before is not None and after is not None:
                ends = point(step, before.probability), point(step + 1, after.probability)
                cv2.line(panel, *ends, RED if after.warning else WHITE, 2, cv2.LINE_AA)
        return panel
