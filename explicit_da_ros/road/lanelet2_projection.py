"""Where a Lanelet2 map's points lie in the map frame, by Autoware's conventions."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError

INFO_FILE = "map_projector_info.yaml"
MGRS_SQUARE = 100_000.0  # m
UTM_SCALE = 0.9996
UTM_MERIDIAN = 3.0  # degrees east, of zone 31
NULL_ISLAND = 0.5  # degrees; no road is this near to latitude and longitude 0, so such a map is synthetic


def map_coordinates(degrees: Floats, local: Floats, folder: Path) -> Floats:
    """(n, 2) m from the points' `lat` and `lon`, and their `local_x` and `local_y`; NaN if not given."""
    info = _read_info(folder / INFO_FILE)
    kind = str(info.get("projector_type", "")).lower()
    if kind == "local" or (kind in ("", "mgrs") and np.isfinite(local).all()):
        if not np.isfinite(local).all():
            raise InputError(f"{INFO_FILE} says that the map is local, but a point has no local_x or local_y")
        return local
    if not (np.abs(degrees) <= [84, 180]).all():
        raise InputError("a point of the map has neither local_x and local_y nor a usable lat and lon")
    if not kind and (np.abs(degrees) < NULL_ISLAND).all():
        return _utm(degrees, (0.0, 0.0))
    if kind in ("", "mgrs"):
        points = _utm(degrees, degrees[0], from_origin=False)
        return points - np.median(points, axis=0) // MGRS_SQUARE * MGRS_SQUARE
    if kind not in ("localcartesianutm", "transversemercator"):
        known = "Local, MGRS, LocalCartesianUTM and TransverseMercator"
        raise InputError(f"{INFO_FILE} has the projector_type {kind!r}; only {known} are read")
    try:
        origin = np.array([float(info["map_origin"][name]) for name in ("latitude", "longitude")])
        scale = float(info.get("scale_factor", UTM_SCALE))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{INFO_FILE} needs numbers for its map_origin's latitude and longitude") from error
    if kind == "localcartesianutm":
        return _utm(degrees, origin)
    # UTM is this projection about a fixed meridian, so the map is turned around the globe onto that.
    turn = np.array([0, UTM_MERIDIAN - origin[1]])
    return _utm(degrees + turn, origin + turn) * scale / UTM_SCALE


def _read_info(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        info = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{INFO_FILE} is not valid YAML: {error}") from error
    if not isinstance(info, dict) or not info.get("projector_type"):
        raise InputError(f"{INFO_FILE} has no projector_type")
    return info


def _utm(degrees: Floats, origin: Any, from_origin: bool = True) -> Floats:
    from lanelet2.core import GPSPoint
    from lanelet2.io import Origin
    from lanelet2.projection import UtmProjector

    try:
        projector = UtmProjector(Origin(*map(float, origin)), from_origin, False)
        points = [
            projector.forward(GPSPoint(latitude, longitude, 0)) for latitude, longitude in degrees.tolist()
        ]
    except RuntimeError as error:
        raise InputError(f"the map cannot be projected: {error}") from error
    return np.array([[point.x, point.y] for point in points])
