"""Cheap stand-ins for driving video: a textured box that grows until it hits, or that keeps its size."""

import cv2
import numpy as np

from explicit_da_ros.recordings.clips import Clip, write_clips
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.video import VideoWriter

IMPACT = 3.0


def picture_at(time, seed=0, crash=True, size=(128, 96)):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(60, 200, (9, 12, 3), np.uint8), size)
    half = min(0.12 / max(IMPACT - time, 0.1), 0.49) if crash else 0.04 + 0.003 * np.sin(time)
    width, height = (max(round(2 * half * side), 1) for side in size)
    top, left = (size[1] - height) // 2, (size[0] - width) // 2
    image[top : top + height, left : left + width] = cv2.resize(
        rng.integers(0, 255, (4, 4, 3), np.uint8), (width, height)
    )
    return image


def frames_at(times, **looks):
    return [Frame(float(time), picture_at(time - times[0], **looks)) for time in times]


def write_footage(folder, episodes, domain="default", first=0):
    """For each episode a crash, which runs on past its impact, and a safe twin."""
    folder.mkdir(exist_ok=True)
    clips = []
    for seed in range(first, first + episodes):
        for crash, count in ((True, 32), (False, 20)):
            path = folder / f"{seed}_{'crash' if crash else 'safe'}.mp4"
            with VideoWriter(path, 10) as video:
                for step in range(count):
                    video.write(picture_at(step / 10, seed, crash))
            clips.append(Clip(path, IMPACT if crash else None, str(seed), domain))
    write_clips(folder, clips)
    return folder
