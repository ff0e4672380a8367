"""Generated OpenDRIVE roads, so that the simulator needs no map file."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from explicit_da_ros.road.opendrive_geometry import arc


def highway(
    pieces: Sequence[tuple[float, float]] = ((1000.0, 0.0),),
    lanes: int = 3,
    oncoming_lanes: int = 0,
    width: float = 3.5,
    start: tuple[float, float, float] = (0.0, 0.0, 0.0),
) -> str:
    """One road of arcs, each given as (length in m, curvature in 1/m, left positive).

    `start` is x, y and heading. The `lanes` lie to the right of that line, the oncoming ones to its left.
    """
    root = Element("OpenDRIVE")
    _child(root, "header", revMajor=1, revMinor=4, name="highway")
    road = _child(root, "road", name="highway", id=1, junction=-1, length=sum(piece[0] for piece in pieces))
    plan = _child(road, "planView")
    s, point, heading = 0.0, complex(*start[:2]), start[2]
    for length, curvature in pieces:
        geometry = _child(plan, "geometry", s=s, x=point.real, y=point.imag, hdg=heading, length=length)
        if curvature:
            _child(geometry, "arc", curvature=curvature)
        else:
            _child(geometry, "line")
        point += complex(arc(curvature, np.array(length)) * np.exp(1j * heading))
        s, heading = s + length, heading + curvature * length
    _child(_child(road, "elevationProfile"), "elevation", s=0, a=0, b=0, c=0, d=0)

    section = _child(_child(road, "lanes"), "laneSection", s=0)
    for side, ids in (
        ("left", range(oncoming_lanes, 0, -1)),
        ("center", [0]),
        ("right", range(-1, -lanes - 1, -1)),
    ):
        if not ids:
            continue
        group = _child(section, side)
        for lane_id in ids:
            lane = _child(group, "lane", id=lane_id, type="driving" if lane_id else "none", level="false")
            if lane_id:
                _child(lane, "width", sOffset=0, a=width, b=0, c=0, d=0)
            edge = lane_id in (0, oncoming_lanes, -lanes)
            mark, change = ("solid", "none") if edge else ("broken", "both")
            _child(lane, "roadMark", sOffset=0, type=mark, color="white", width=0.15, laneChange=change)
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True)


def _child(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
