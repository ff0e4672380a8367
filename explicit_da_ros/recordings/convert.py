"""Tracks or video as a bag with the CARLA bridge's topics."""

import cmath
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.bag_records import Topic
from explicit_da_ros.recordings.bag_writer import BagWriter
from explicit_da_ros.recordings.cdr import Header, Writer
from explicit_da_ros.recordings.image_messages import encode_image, to_bgr
from explicit_da_ros.recordings.message_types import IMAGE, OBJECT_ARRAY, STRING
from explicit_da_ros.recordings.object_messages import encode_object_array, is_object_id
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import Lane
from explicit_da_ros.road.maps import load_map, read_opendrive
from explicit_da_ros.road.opendrive_writer import Road, write_opendrive

log = logging.getLogger(__name__)

MAP = Topic("/carla/map", STRING, latched=True)


def write_tracks(bag: BagWriter, tracks: Tracks, opendrive: str | None, role: str) -> int:
    """Write the map and then the objects. Returns the number of object messages."""
    topic = Topic(f"/carla/{role}/objects", OBJECT_ARRAY)
    start = Header.at(float(tracks.time.min()), "").stamp_ns
    shift = max(0, -start)  # a stamp may be negative, but a bag's own times may not
    if opendrive is not None:
        bag.write(MAP, start + shift, bytes(Writer().string(opendrive)))
    instants = len(tracks.frame_rows())
    for objects in progress(_numbered(tracks).frames(), "Converting", instants):
        bag.write(topic, Header.at(objects.time, "").stamp_ns + shift, encode_object_array(objects))
    return instants


def _numbered(tracks: Tracks) -> Tracks:
    """The tracks with a free number in place of each id that an ObjectArray cannot carry."""
    names = dict.fromkeys(tracks.ids.tolist())
    free = (number for number in map(str, count(1)) if number not in names)
    numbers = {name: next(free) for name in names if not is_object_id(name)}
    if not numbers:
        return tracks
    examples = ", ".join(f"{name!r} is {number}" for name, number in list(numbers.items())[:3])
    log.warning(
        "warning: a bag's ids are numbers, so %d ids were numbered in order of appearance: %s",
        len(numbers),
        examples,
    )
    return replace(tracks, ids=np.array([numbers.get(name, name) for name in tracks.ids], dtype=object))


def write_frames(bag: BagWriter, frames: Iterable[Frame], role: str) -> int:
    """Write the frames as the bridge's front camera. Returns their number."""
    topic, written = Topic(f"/carla/{role}/rgb_front/image", IMAGE), 0
    for frame in progress(frames, "Converting"):
        bgra = Frame(
            frame.time, np.asarray(cv2.cvtColor(to_bgr(frame), cv2.COLOR_BGR2BGRA), np.uint8), "bgra8"
        )
        bag.write(topic, max(0, Header.at(frame.time, "").stamp_ns), encode_image(bgra, f"{role}/rgb_front"))
        written += 1
    return written


def map_text(table: Path, map_file: Path | None, lanes: Sequence[Lane] | None) -> str | None:
    """The OpenDRIVE for a table's bag, from its map file or else from its own lanes."""
    if map_file is None:
        if not lanes:
            raise InputError(f"{table} says nothing about the lanes; give its map with --map")
        return write_opendrive([_road(lane, lanes) for lane in lanes if lane.left < 0])
    if map_file.suffix.lower() != ".osm":
        return read_opendrive(map_file)
    load_map(map_file)  # refuses a bad map now, not when the bag is played
    log.warning("warning: the bridge's map topic cannot carry Lanelet2; give %s with the bag", map_file)
    return None


def _road(leftmost: Lane, lanes: Sequence[Lane]) -> Road:
    """A straight lane, such as NGSIM's, with its neighbours."""
    row = [leftmost]
    while row[-1].right >= 0:
        row.append(lanes[row[-1].right])
    widths = [float(lane.width[0]) for lane in row]
    start, end = (complex(*point[:2]) for point in leftmost.centre[[0, -1]])
    length, heading = cmath.polar(end - start)
    edge = start + cmath.rect(widths[0] / 2, heading + cmath.pi / 2)
    return Road([(length, 0.0)], len(row), width=widths, start=(edge.real, edge.imag, heading))
