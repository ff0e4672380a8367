"""Tracks and their map, from a table or a bag."""

from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings import bag_topics
from explicit_da_ros.recordings.bag import Bag
from explicit_da_ros.recordings.bag_files import is_bag
from explicit_da_ros.recordings.bag_sources import Skipped, sightings
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.maps import load_map

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()


def load_tracks(
    path: Path, map_path: Path | None = None, topic: str | None = None, map_frame: str = "map"
) -> tuple[Tracks, LaneMap]:
    """Read a plain table, an NGSIM table or a bag. `map_path` replaces the lanes that the last two bring."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    lane_map = load_map(map_path) if map_path else None
    if is_bag(path) or path.is_dir():
        return _bag_tracks(path, lane_map, topic, map_frame)
    from explicit_da_ros.recordings.track_tables import read_track_table  # pandas is slow to import

    tracks, lanes = read_track_table(path)
    if lane_map:
        return tracks, lane_map
    if not lanes:
        raise InputError(f"{path} says nothing about the lanes; give its map with --map")
    return tracks, LaneMap(lanes)


def _bag_tracks(
    path: Path, lane_map: LaneMap | None, name: str | None, map_frame: str
) -> tuple[Tracks, LaneMap]:
    with Bag(path) as bag:
        if (topic := bag_topics.objects_topic(bag, name)) is None:
            raise InputError(f"{path} holds no ObjectArray or TrackedObjects; {bag_topics.describe(bag)}")
        skipped, frames, maps = Skipped(), [], set()
        for sighting in sightings(bag, topic, lane_map, skipped, map_frame):
            frames.append(sighting.objects)
            maps.add(sighting.lane_map)
        if len(maps) > 1:
            raise InputError(
                f"{path} changes its map part-way; `explicit-da replay` follows that, or split the bag"
            )
        skipped.warn(bag)
    return Tracks.from_frames(frames), maps.pop()
