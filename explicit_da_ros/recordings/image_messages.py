"""Image and CompressedImage, straight from and to their bytes."""

import io
from typing import cast, get_args

import cv2
import numpy as np

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.cdr import Header, Raw, Writer, reading
from explicit_da_ros.recordings.limits import MAX_PIXELS
from explicit_da_ros.recordings.message_types import COMPRESSED_IMAGE, IMAGE
from explicit_da_ros.recordings.stamped import Encoding, Frame

IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
CHANNELS = {"bgr8": 3, "rgb8": 3, "bgra8": 4, "rgba8": 4, "mono8": 1}
TO_BGR = {
    "rgb8": cv2.COLOR_RGB2BGR,
    "bgra8": cv2.COLOR_BGRA2BGR,
    "rgba8": cv2.COLOR_RGBA2BGR,
    "mono8": cv2.COLOR_GRAY2BGR,
}


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(
            f"an image of {width} x {height} is empty or over the limit of {MAX_PIXELS:,} pixels"
        )


def decode_image(raw: Raw, type_name: str) -> Frame:
    """The frame in a message. An Image's pixels are a view of `raw`, with no copy."""
    with reading(raw, type_name) as reader:
        time = reader.header().time
        if type_name == COMPRESSED_IMAGE:
            if "compressedDepth" in (form := reader.string()):
                raise InputError(f"a depth image ({form[:40]!r}) is not a camera picture")
            # image_transport converts colour to OpenCV's order before compressing it.
            return Frame(time, decompress_image(reader.blob()))
        height, width = reader.values("I", 2)
        encoding, _, step, data = reader.string(), reader.value("B"), reader.value("I"), reader.blob()
    if encoding not in CHANNELS:
        raise InputError(f"unknown image encoding {encoding[:40]!r}; use {', '.join(get_args(Encoding))}")
    check_size(width, height)
    channels = CHANNELS[encoding]
    if step < width * channels or len(data) < step * height:
        raise InputError(
            f"truncated image: {len(data)} bytes in rows of {step} cannot hold {width} x {height} {encoding}"
        )
    rows = np.frombuffer(data, np.uint8, step * height).reshape(height, step)[:, : width * channels]
    return Frame(
        time, rows if channels == 1 else rows.reshape(height, width, channels), cast(Encoding, encoding)
    )


def decompress_image(data: Raw) -> Pixels:
    """BGR pixels from the bytes of a JPEG, PNG or other image file."""
    from PIL import Image  # only to learn the size first: a few kilobytes can unpack to gigabytes

    try:
        with Image.open(io.BytesIO(data)) as picture:
            check_size(*picture.size)
            kind = picture.format
    except Image.DecompressionBombError as error:
        raise InputError(f"a compressed image is over the limit of {MAX_PIXELS:,} pixels") from error
    except InputError:
        raise
    except Exception as error:  # Pillow's parsers raise many kinds
        raise InputError(f"{len(data)} bytes are not a JPEG, PNG or other known kind of image") from error
    # OpenCV 4 fills the missing part of a JPEG with grey. The last scan must be followed by the end marker.
    whole = kind != "JPEG" or (content := bytes(data)).rfind(b"\xff\xd9") > content.rfind(b"\xff\xda")
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if whole else None
    if pixels is None:
        raise InputError(f"truncated or damaged {kind} image of {len(data)} bytes")
    return cast(Pixels, pixels)


def to_bgr(frame: Frame) -> Pixels:
    """The frame's pixels in OpenCV's order. They may be the frame's own, so copy them before drawing."""
    if frame.encoding == "bgr8":
        return frame.pixels
    return cast(Pixels, cv2.cvtColor(frame.pixels, TO_BGR[frame.encoding]))


def encode_image(frame: Frame, frame_id: str, stamp_ns: int | None = None) -> bytes:
    """An Image in the frame's own encoding. `stamp_ns` keeps a stamp exact, which `frame.time` may not."""
    header = Header.at(frame.time, frame_id) if stamp_ns is None else Header(stamp_ns, frame_id)
    height, width = frame.pixels.shape[:2]
    step = width * CHANNELS[frame.encoding]
    start = Writer().header(header).values("I", height, width).string(frame.encoding)
    start.values("B", 0).values("I", step, step * height)
    return b"".join([start.raw, np.ascontiguousarray(frame.pixels).data])
