"""Camera frames from video files, folders of images and bags, and writing video."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.bag_files import is_bag
from explicit_da_ros.recordings.bag_sources import bag_frames
from explicit_da_ros.recordings.frame_folders import folder_frames
from explicit_da_ros.recordings.image_messages import check_size
from explicit_da_ros.recordings.stamped import Frame

LENGTH_SLACK = 1.0  # s by which a whole file may fall short of its stated length


def read_frames(path: Path, rate: float | None = None, topic: str | None = None) -> Iterator[Frame]:
    """Yield frames, with `time` counted from the first.

    `rate` (Hz) times a folder of frames, and `topic` picks among a bag's cameras.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_bag(path):
        frames = bag_frames(path, topic)
    else:
        frames = folder_frames(path, rate) if path.is_dir() else _file_frames(path)
    start = None
    for frame in frames:
        start = frame.time if start is None else start
        # A Unix time in a float is good to a quarter of a microsecond.
        yield replace(frame, time=round(frame.time - start, 6))
    if start is None:
        raise InputError(f"{path} holds no frames")


def _file_frames(path: Path) -> Iterator[Frame]:
    count, end = 0, 0.0
    try:
        # By its absolute path, or FFmpeg would take a name such as `a:b.mp4` for an address.
        with av.open(str(path.resolve()), "r") as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video stream")
            stream = container.streams.video[0]
            check_size(stream.width, stream.height)
            # Matroska states only the length of its longest stream, which may be the sound.
            own = float((stream.duration or 0) * (stream.time_base or 0))
            length = own or (container.duration or 0) / av.time_base
            for packet in container.demux(stream) if own else container.demux():
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                for picture in stream.decode(packet) if packet.stream is stream else ():
                    time = count / (stream.guessed_rate or 25) if picture.pts is None else picture.time
                    yield Frame(float(time), _upright(picture))
                    count += 1
            # A file that was cut between two frames decodes without complaint.
            if 0 < end < length - LENGTH_SLACK:
                raise InputError(f"{path} is cut short: it ends after {end:.1f} of {length:.1f} s")
    except av.FFmpegError as error:
        fault = f"is damaged after frame {count}" if count else "is not a readable video"
        raise InputError(f"{path} {fault}: {error.strerror}") from error


def _upright(picture: av.VideoFrame) -> Pixels:
    """Phones store the picture as the sensor saw it, with the turn that puts it upright."""
    pixels: np.ndarray = picture.to_ndarray(format="bgr24")
    return (
        np.ascontiguousarray(np.rot90(pixels, turns)) if (turns := round(picture.rotation / 90)) else pixels
    )


class VideoWriter:
    """Writes H.264, which browsers play, at the first frame's size. A lower `crf` is better and larger."""

    def __init__(self, path: Path, rate: float, crf: int = 20) -> None:
        try:
            self._container = av.open(str(path.resolve()), "w")
            self._stream: Any = self._container.add_stream(
                "libx264",
                Fraction(rate).limit_denominator(1001),
                options={"crf": str(crf), "preset": "veryfast"},
            )
        except ValueError as error:
            raise InputError(f"cannot write a video named {path.name}; end its name in .mp4") from error
        self._stream.pix_fmt = "yuv420p"
        self._started = False

    def write(self, bgr: Pixels) -> None:
        height, width = bgr.shape[:2]
        if height % 2 or width % 2:  # the colour planes have half the size
            bgr = np.pad(bgr, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if not self._started:
            self._stream.height, self._stream.width = bgr.shape[:2]
            self._started = True
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(bgr), format="bgr24")
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        if self._started:
            self._container.mux(self._stream.encode())
        self._container.close()

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
