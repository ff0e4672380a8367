"""Generated OpenDRIVE roads, so that the simulator needs no map file."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from explicit_da_ros.road.opendrive_geometry import arc


@dataclass(frozen=True)
class Road:
    """A chain of arcs. The `lanes` lie to the right of that line, the oncoming ones to its left."""

    pieces: Sequence[tuple[float, float]] = ((1000.0, 0.0),)  # length in m; curvature in 1/m, left positive
    lanes: int = 3
    oncoming_lanes: int = 0
    width: float | Sequence[float] = 3.5  # m; or one for each lane, from the line outwards
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x and y in m, heading in rad


def write_opendrive(roads: Sequence[Road]) -> str:
    """A map of roads that are not linked to each other."""
    root = Element("OpenDRIVE")
    _child(root, "header", revMajor=1, revMinor=4, name="generated")
    for number, road in enumerate(roads, 1):
        length = sum(piece[0] for piece in road.pieces)
        element = _child(root, "road", name=f"road {number}", id=number, junction=-1, length=length)
        _write_plan(_child(element, "planView"), road)
        _child(_child(element, "elevationProfile"), "elevation", s=0, a=0, b=0, c=0, d=0)
        _write_lanes(_child(_child(element, "lanes"), "laneSection", s=0), road)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True)


def highway(
    pieces: Sequence[tuple[float, float]] = Road.pieces,
    lanes: int = Road.lanes,
    oncoming_lanes: int = Road.oncoming_lanes,
    width: float | Sequence[float] = Road.width,
    start: tuple[float, float, float] = Road.start,
) -> str:
    """A map of one road."""
    return write_opendrive([Road(pieces, lanes, oncoming_lanes, width, start)])


def _write_plan(plan: Element, road: Road) -> None:
    s, point, heading = 0.0, complex(*road.start[:2]), road.start[2]
    for length, curvature in road.pieces:
        geometry = _child(plan, "geometry", s=s, x=point.real, y=point.imag, hdg=heading, length=length)
        if curvature:
            _child(geometry, "arc", curvature=curvature)
        else:
            _child(geometry, "line")
        point += complex(arc(curvature, np.array(length)) * np.exp(1j * heading))
        s, heading = s + length, heading + curvature * length


def _write_lanes(section: Element, road: Road) -> None:
    sides = {
        "left": range(road.oncoming_lanes, 0, -1),
        "center": range(1),
        "right": range(-1, -road.lanes - 1, -1),
    }
    for side, ids in sides.items():
        if not ids:
            continue
        group = _child(section, side)
        for lane_id in ids:
            lane = _child(group, "lane", id=lane_id, type="driving" if lane_id else "none", level="false")
            if lane_id:
                width = road.width[abs(lane_id) - 1] if isinstance(road.width, Sequence) else road.width
                _child(lane, "width", sOffset=0, a=width, b=0, c=0, d=0)
            edge = lane_id in (0, road.oncoming_lanes, -road.lanes)
            mark, change = ("solid", "none") if edge else ("broken", "both")
            _child(lane, "roadMark", sOffset=0, type=mark, color="white", width=0.15, laneChange=change)


def _child(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
