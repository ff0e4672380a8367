"""The predictors' outputs, straight from and to the bytes of Detection3DArray and Classification."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from explicit_da_ros.arrays import Floats, Ints
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.cdr import PREFIX, Header, Raw, Writer, reading
from explicit_da_ros.recordings.limits import MAX_OBJECTS
from explicit_da_ros.recordings.message_types import CLASSIFICATION, DETECTIONS
from explicit_da_ros.recordings.poses import poses_of, yaw_of
from explicit_da_ros.recordings.stamped import Objects

CLASSES = ("left", "follow", "right")
LEFT, RIGHT = CLASSES.index("left"), CLASSES.index("right")

# Sizes in 8-byte words.
POSE, COVARIANCE = 7, 36
HYPOTHESIS = 1 + POSE + COVARIANCE  # from its score on
BOX = POSE + 3
NAME = 2  # each of CLASSES as a padded string


def encode_lane_changes(header: Header, objects: Objects, probabilities: Floats) -> bytes:
    """Every object, with its (n, 3) probabilities as hypotheses, or with none where they are NaN."""
    words, boxes = np.zeros((len(objects.ids), 3 * (NAME + HYPOTHESIS) + BOX)), _boxes(objects)
    hypotheses = words[:, :-BOX].reshape(len(words), 3, NAME + HYPOTHESIS)
    hypotheses[:, :, :NAME] = _NAMES
    hypotheses[:, :, NAME] = probabilities
    hypotheses[:, :, NAME + 1 : NAME + 1 + POSE] = boxes[:, None, :POSE]
    words[:, -BOX:] = boxes
    first = [None if unknown else CLASSES[0] for unknown in np.isnan(probabilities[:, 0]).tolist()]
    return _detections(header, objects.ids, words, first, hypotheses=3)


def encode_decisions(header: Header, objects: Objects, probabilities: Floats, decisions: Ints) -> bytes:
    """Only the objects decided to be changing lanes, each with that one hypothesis."""
    rows = np.flatnonzero((decisions == LEFT) | (decisions == RIGHT))
    words = np.zeros((len(rows), NAME + HYPOTHESIS + BOX))
    if len(rows):
        words[:, -BOX:] = _boxes(objects)[rows]
        words[:, NAME] = probabilities[rows, decisions[rows]]
        words[:, NAME + 1 : NAME + 1 + POSE] = words[:, -BOX:-3]
    first = [CLASSES[side] for side in decisions[rows].tolist()]
    return _detections(header, [objects.ids[row] for row in rows.tolist()], words, first, hypotheses=1)


def _boxes(objects: Objects) -> Floats:
    """(n, BOX). Viewers refuse NaN, so an unknown height or yaw is shown as 0."""
    boxes = np.empty((len(objects.ids), BOX))
    boxes[:, :POSE] = poses_of(objects.position, np.where(np.isfinite(objects.yaw), objects.yaw, 0))
    boxes[:, POSE:] = objects.size
    boxes[np.isnan(boxes[:, 2]), 2] = 0
    return boxes


@lru_cache(maxsize=2 * MAX_OBJECTS)
def _padded(text: str) -> bytes:
    return bytes(Writer().string(text).align(4))[len(PREFIX) :]


_NAMES = np.frombuffer(b"".join(_padded(name).ljust(8 * NAME, b"\0") for name in CLASSES), "<f8").reshape(
    3, NAME
)


def _detections(
    header: Header, ids: Sequence[str], words: Floats, first: Sequence[str | None], hypotheses: int
) -> bytes:
    """Join each detection's opening, its row of `words` and its id. `first` names its first hypothesis.

    From the first score on, a detection's layout is fixed. Before it, the padding depends on whether
    the previous id ended on an 8-byte boundary, so each opening comes in two forms.
    """
    stamp = bytes(Writer().header(header).align(4))[len(PREFIX) :]
    openings = {}
    for name in set(first):
        fields = stamp + (bytes(4) if name is None else hypotheses.to_bytes(4, "little") + _padded(name))
        openings[name] = {shift: fields + bytes(-(shift + len(fields)) % 8) for shift in (0, 4)}
    parts: list[Raw] = [PREFIX, stamp, len(ids).to_bytes(4, "little")]
    shift = (len(stamp) + 4) % 8
    packed, stride, end = (
        words.astype("<f8", copy=False).reshape(-1).view(np.uint8).data,
        words.shape[1] * 8,
        0,
    )
    for name, closing in zip(first, map(_padded, ids), strict=True):
        start, end = end + 8 * NAME if name else end + stride - 8 * BOX, end + stride
        parts += (openings[name][shift], packed[start:end], closing)
        shift = len(closing) % 8
    return b"".join(parts)


def decode_detections(raw: Raw) -> tuple[Objects, Floats]:
    """The boxes of a Detection3DArray, and their (n, 3) scores of CLASSES: NaN for those not listed."""
    with reading(raw, DETECTIONS) as reader:
        header, count = reader.header(), reader.value("I")
        if count > MAX_OBJECTS:
            raise InputError(f"{DETECTIONS} claims {count} detections; the limit is {MAX_OBJECTS}")
        ids, boxes, scores = [], np.empty((count, BOX)), np.full((count, len(CLASSES)), np.nan)
        for row in range(count):
            reader.header()
            for _ in range(reader.value("I")):
                name, score = reader.string(), reader.values("d", HYPOTHESIS)[0]
                if name in CLASSES:
                    scores[row, CLASSES.index(name)] = score
            boxes[row] = reader.values("d", BOX)
            ids.append(reader.string())
    yaw, vehicles = yaw_of(boxes[:, 3:POSE]), np.ones(count, bool)
    return Objects(header.time, ids, boxes[:, :3], yaw, boxes[:, POSE:], vehicles, header.frame_id), scores


def decode_decisions(raw: Raw) -> tuple[Objects, Ints]:
    """The decided vehicles, and for each the index in CLASSES of its best hypothesis, or -1."""
    objects, scores = decode_detections(raw)
    unlisted = np.isnan(scores)
    return objects, np.where(unlisted.all(axis=1), -1, np.where(unlisted, -np.inf, scores).argmax(axis=1))


def encode_classification(header: Header, results: Sequence[tuple[str, float]]) -> bytes:
    message = Writer().header(header).values("I", len(results))
    for name, score in results:
        message.string(name).values("d", score)
    return bytes(message)


def decode_classification(raw: Raw) -> tuple[Header, list[tuple[str, float]]]:
    with reading(raw, CLASSIFICATION) as reader:
        return reader.header(), [(reader.string(), reader.value("d")) for _ in range(reader.value("I"))]


def encode_collision(header: Header, probability: float | None) -> bytes:
    """`collision`, then `safe`; nothing when there is no verdict."""
    results = [] if probability is None else [("collision", probability), ("safe", 1 - probability)]
    return encode_classification(header, results)


def encode_warning(header: Header, probability: float | None, warning: bool | None) -> bytes:
    """The one debounced class with its probability; nothing when there is no verdict."""
    if probability is None:
        return encode_classification(header, [])
    return encode_classification(
        header, [("collision", probability) if warning else ("safe", 1 - probability)]
    )
