"""The camera frames around the worst cases, fetched in a second pass so that none need be kept."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from explicit_da_ros.recordings.image_messages import to_bgr
from explicit_da_ros.replay.collisions import Case
from explicit_da_ros.replay.recording import Shot
from explicit_da_ros.replay.timeline import Clock

BEFORE_CONTACT = (-1.5, -1.0, -0.5, -0.1)  # s
AROUND_WARNING = (-1.0, -0.5, 0.0, 0.5)
NEAR = 0.15  # s
WIDTH = 320  # pixels, at most


def add_pictures(cases: Sequence[Case], shots: Iterable[Shot]) -> None:
    wanted = sorted(
        (case.run, case.moment + offset, offset, index)
        for index, case in enumerate(cases)
        for offset in (BEFORE_CONTACT if case.outcome == "contact" else AROUND_WARNING)
    )
    clock = Clock()
    for frame in (shot.frame for shot in shots) if wanted else ():
        clock.advance(frame.time)
        while wanted and wanted[0][:2] <= (clock.runs, frame.time + 1e-3):
            run, time, offset, index = wanted.pop(0)
            if run == clock.runs and frame.time - time <= NEAR:
                height, width = frame.pixels.shape[:2]
                scale = min(WIDTH / max(width, height), 1)
                size = max(round(width * scale), 1), max(round(height * scale), 1)
                small = cv2.resize(to_bgr(frame), size, interpolation=cv2.INTER_AREA)
                cases[index].pictures[offset] = np.asarray(small, np.uint8)
        if not wanted:
            return
