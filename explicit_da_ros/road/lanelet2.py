"""Lanelet2 maps into lanes.

The lanelet2 library only projects the points here. Its loader turns each lanelet by latitude and longitude,
which Autoware's local maps leave empty.
"""

import math
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane import Lane, check_total_length, join_lanes
from explicit_da_ros.road.lanelet2_projection import map_coordinates
from explicit_da_ros.road.opendrive import SAMPLE_SPACING

DRIVING_SUBTYPES = {"road", "highway", "play_street", "bus_lane", "exit"}
NO = ("no", "false", "0")


class Bound(NamedTuple):
    way: str
    direction: int  # 1 along the way's points, -1 against them

    def turned(self) -> "Bound":
        return Bound(self.way, -self.direction)


def read_lanelet2(path: Path) -> list[Lane]:
    """The lanelets that cars drive on. One that is open both ways gives two lanes."""
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the Lanelet2 map is not well-formed XML: {error}") from error
    if root.tag != "osm":
        raise InputError(f"the map is not Lanelet2: its root element is <{root.tag}>")
    lanelets = [relation for relation in _live(root, "relation").values() if _is_driving(_tags(relation))]
    if not lanelets:
        raise InputError("the map has no lanelets that cars drive on")
    members = [(_member(lanelet, "left"), _member(lanelet, "right")) for lanelet in lanelets]
    ways = _way_points(root, {way for pair in members for way in pair}, path.parent)

    sides, junctions, total_length = [], [], 0.0
    for lanelet, (left_way, right_way) in zip(lanelets, members, strict=True):
        (left, right), tags = _aligned(left_way, right_way, ways), _tags(lanelet)
        both_ways = tags.get("one_way", "yes").lower() in NO
        sides += [(left, right), (right.turned(), left.turned())][: 1 + both_ways]
        junctions += ["turn_direction" in tags] * (1 + both_ways)
        total_length += max(_stations(ways[way])[-1] for way in (left_way, right_way)) * (1 + both_ways)
        check_total_length(total_length)
    with_left = {left: index for index, (left, _) in enumerate(sides)}
    with_right = {right: index for index, (_, right) in enumerate(sides)}
    lanes = []
    for (left, right), junction in zip(sides, junctions, strict=True):
        centre, width = _between(*(ways[bound.way][:: bound.direction] for bound in (left, right)))
        lanes.append(Lane(centre, width, (), with_right.get(left, -1), with_left.get(right, -1), junction))
    return join_lanes(lanes)


def _live(root: Element, tag: str) -> dict[str, Element]:
    """Elements by id, without those that an editor has marked as deleted."""
    return {each.get("id", ""): each for each in root.findall(tag) if each.get("action") != "delete"}


def _tags(element: Element) -> dict[str, str]:
    return {tag.get("k", ""): tag.get("v", "") for tag in element.findall("tag")}


def _is_driving(tags: dict[str, str]) -> bool:
    if tags.get("type") != "lanelet":
        return False
    # Any participant tag replaces what the subtype implies.
    if participants := {name: value for name, value in tags.items() if name.startswith("participant:")}:
        return any(":vehicle" in name and value.lower() not in NO for name, value in participants.items())
    return tags.get("subtype", "road") in DRIVING_SUBTYPES


def _member(lanelet: Element, role: str) -> str:
    if (member := lanelet.find(f"member[@role='{role}']")) is None:
        raise InputError(f"lanelet {lanelet.get('id')} has no {role} bound")
    return member.get("ref", "")


def _way_points(root: Element, used: set[str], folder: Path) -> dict[str, Floats]:
    """(k, 3) m for each used way."""
    nodes, ways = _live(root, "node"), _live(root, "way")
    references, values = {}, []
    for name in sorted(used):
        if name not in ways:
            raise InputError(f"a lanelet's bound is way {name}, which the map lacks")
        references[name] = [point.get("ref", "") for point in ways[name].findall("nd")]
        if len(references[name]) < 2:
            raise InputError(f"way {name} has fewer than two points")
        for point in references[name]:
            if point not in nodes:
                raise InputError(f"way {name} has the point {point}, which the map lacks")
            given = {**nodes[point].attrib, **_tags(nodes[point])}
            try:
                values.append(
                    [float(given.get(key) or "nan") for key in ("lat", "lon", "local_x", "local_y", "ele")]
                )
            except ValueError as error:
                raise InputError(f"point {point} has a coordinate that is no number: {error}") from error
    table = np.array(values)
    points = np.column_stack(
        [map_coordinates(table[:, :2], table[:, 2:4], folder), np.nan_to_num(table[:, 4])]
    )
    ends = np.cumsum([len(each) for each in references.values()])
    return dict(zip(references, np.split(points, ends[:-1]), strict=True))


def _aligned(left: str, right: str, ways: dict[str, Floats]) -> tuple[Bound, Bound]:
    """Ways are drawn in either direction. A lanelet runs so that its left bound is on the left."""
    first, second = (ways[way][:, 0] + 1j * ways[way][:, 1] for way in (left, right))
    ends = first[[0, -1]]
    relative = 1 if abs(ends - second[[0, -1]]).sum() <= abs(ends - second[[-1, 0]]).sum() else -1
    outline = np.concatenate([first, second[::-relative]]) - first[0]
    clockwise = (outline.conj() * np.roll(outline, -1)).imag.sum() <= 0
    return (
        (Bound(left, 1), Bound(right, relative)) if clockwise else (Bound(left, -1), Bound(right, -relative))
    )


def _stations(points: Floats) -> Floats:
    return np.r_[0, np.cumsum(np.hypot(*np.diff(points[:, :2], axis=0).T))]


def _between(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The centre line and the width of two bounds."""
    stations = _stations(left), _stations(right)
    share = np.linspace(0, 1, math.ceil(max(each[-1] for each in stations) / SAMPLE_SPACING) + 2)
    left, right = (
        np.column_stack([np.interp(share * s[-1], s, axis) for axis in bound.T])
        for bound, s in zip((left, right), stations, strict=True)
    )
    centre, across = (left + right) / 2, left - right
    heading = np.arctan2(np.gradient(centre[:, 1]), np.gradient(centre[:, 0]))
    # Across the direction of travel, because the two bounds may start at different places.
    return centre, np.abs(across[:, 1] * np.cos(heading) - across[:, 0] * np.sin(heading))
