"""Map files into a LaneMap."""

from pathlib import Path

from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.lanelet2 import read_lanelet2
from explicit_da_ros.road.opendrive import check_size, parse_opendrive


def load_map(path: Path | str) -> LaneMap:
    path = Path(path)
    try:
        check_size(path.stat().st_size)
        if path.suffix.lower() == ".osm":
            return LaneMap(read_lanelet2(path))
        return LaneMap(parse_opendrive(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read the map {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_opendrive(path: Path | str) -> str:
    """The text of a sound OpenDRIVE file, for a map topic or for SUMO."""
    if Path(path).suffix.lower() == ".osm":
        raise InputError(f"{path}: this needs an OpenDRIVE map, not Lanelet2")
    load_map(path)  # for its checks, whose messages name the file
    return Path(path).read_text(encoding="utf-8-sig", errors="replace")  # only names can be other than ASCII
