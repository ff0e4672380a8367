"""OpenDRIVE text into lanes, in the file's own coordinates, which are also the CARLA bridge's."""

import math
from dataclasses import replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane import Lane, check_total_length, join_lanes
from explicit_da_ros.road.opendrive_geometry import Cubics, ReferenceLine, number

MAX_BYTES = 200_000_000
SAMPLE_SPACING = 1.0  # m
MIN_SECTION_LENGTH = 0.05  # m; CARLA's towns hold slivers too short to have a direction
DRIVING_TYPES = {
    "driving",
    "entry",
    "exit",
    "onramp",
    "offramp",
    "connectingramp",
    "sliplane",
    "mwyentry",
    "mwyexit",
}


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"the map is larger than the limit of {MAX_BYTES // 1_000_000} MB")


def parse_opendrive(text: str | bytes) -> list[Lane]:
    """The driving lanes of a map: one for each lane of each lane section."""
    check_size(len(text))
    try:
        root = ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the map is not well-formed XML: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "OpenDRIVE":
        raise InputError(f"the map is not OpenDRIVE: its root element is <{root.tag}>")

    lanes: list[Lane] = []
    total_length = 0.0
    for road in root.findall("road"):
        try:
            line = ReferenceLine(road)
            for section, start, end in _sections(road):
                count = max(1, sum(map(_is_driving, section.iter("lane"))))
                total_length += (end - start) * count
                check_total_length(total_length)
                s = np.linspace(start, end, math.ceil((end - start) / SAMPLE_SPACING) + 1)
                s[-1] -= 1e-6  # the next section's records begin exactly here
                with np.errstate(all="ignore"):  # LaneMap refuses whatever overflowed
                    lanes += _section_lanes(road, line, section, s, len(lanes))
        except InputError as error:
            raise InputError(f"road {road.get('id')} of the map: {error}") from error
    if not lanes:
        raise InputError("the map has no driving lanes")
    with np.errstate(all="ignore"):
        return join_lanes(lanes)


def _is_driving(lane: Element) -> bool:
    return lane.get("type", "").lower() in DRIVING_TYPES


def _sections(road: Element) -> list[tuple[Element, float, float]]:
    sections = sorted(road.findall("lanes/laneSection"), key=lambda section: number(section, "s"))
    if not sections:
        raise InputError("it has no <laneSection>")
    edges = [*(number(section, "s") for section in sections), number(road, "length")]
    if edges[0] < -MIN_SECTION_LENGTH or edges[-1] < 0:
        raise InputError("its length, or the start of a <laneSection>, is negative")
    spans = zip(sections, edges, edges[1:], strict=False)
    return [(section, start, end) for section, start, end in spans if end - start >= MIN_SECTION_LENGTH]


def _section_lanes(road: Element, line: ReferenceLine, section: Element, s: Floats, first: int) -> list[Lane]:
    """One section's lanes, which will stand in the map from index `first` on."""
    points, headings = line.at(s)
    normals = 1j * np.exp(1j * headings)
    elevation, bank, middle = line.elevation(s), line.bank(s), line.lane_offset(s)
    keep_left = road.get("rule", "RHT").upper() == "LHT"
    junction = road.get("junction", "-1") not in ("-1", "")
    outward, inward = ("left", "right") if keep_left else ("right", "left")

    lanes: list[Lane] = []
    for side, sign in (("right", -1), ("left", 1)):
        order = slice(None, None, 1 if (side == "left") == keep_left else -1)
        inner, beside_driving = middle, False
        elements = sorted(section.findall(f"{side}/lane"), key=lambda lane: abs(number(lane, "id")))
        while elements and not _is_driving(elements[-1]):
            elements.pop()  # pavements and verges move no driving lane
        for element in elements:
            outer = _outer_edge(element, s - s[0], inner, sign)
            width, t = np.abs(outer - inner), (inner + outer) / 2
            inner = outer
            if not width.any():
                continue
            if _is_driving(element):
                xy = points + t * np.cos(bank) * normals
                centre = np.stack([xy.real, xy.imag, elevation + t * np.sin(bank)], axis=1)
                lanes.append(Lane(centre[order], width[order], junction=junction))
                if beside_driving:
                    index = first + len(lanes) - 1
                    lanes[-2] = replace(lanes[-2], **{outward: index})  # type: ignore[arg-type]
                    lanes[-1] = replace(lanes[-1], **{inward: index - 1})  # type: ignore[arg-type]
            beside_driving = _is_driving(element)
    return lanes


def _outer_edge(lane: Element, ds: Floats, inner: Floats, sign: int) -> Floats:
    """The lateral position, left positive, of the edge that is further from the reference line."""
    if widths := lane.findall("width"):
        return inner + sign * np.maximum(Cubics(widths, "sOffset")(ds), 0)
    if borders := lane.findall("border"):
        return Cubics(borders, "sOffset")(ds)
    if _is_driving(lane):
        raise InputError(f"lane {lane.get('id')} has no <width>")
    return inner
