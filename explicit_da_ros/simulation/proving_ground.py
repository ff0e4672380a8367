"""The simulator's own maps. All scenarios share one, so that going from one to the next needs no new map."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal, get_args

from explicit_da_ros.road.lane import Lane
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import Road, write_opendrive

Shape = Literal["straight", "curved", "junction"]
LANE_WIDTH = 3.5  # m
JUNCTION = 400.0  # m along the road
CROSS_STREET = 300.0  # m long, with the junction in its middle
_APART = 2000.0  # m between roads


@dataclass(frozen=True)
class Site:
    highway: bool  # or town
    multi_lane: bool  # or one lane each way
    shape: Shape

    @property
    def roads(self) -> list[Road]:
        """The ego's road and, at a junction, the street that crosses it."""
        y = _APART * SITES.index(self)
        lanes, oncoming = (1, 1) if not self.multi_lane else (3, 0) if self.highway else (2, 2)
        pieces = [(1600.0 if self.highway else 900.0, 0.0)]
        if self.shape == "curved":
            radii = (600, -400, 350, -800, 500, -450) if self.highway else (150, -80, 70, -200, 100, -120)
            pieces = [piece for r in radii for piece in ((40.0, 0.0), (pieces[0][0] / 6 - 40, 1 / r))]
        roads = [Road(pieces, lanes, oncoming, LANE_WIDTH, (0.0, y, 0.0))]
        if self.shape == "junction":
            start = (JUNCTION, y - CROSS_STREET / 2, math.pi / 2)
            roads.append(Road([(CROSS_STREET, 0.0)], 1, 1, LANE_WIDTH, start))
        return roads


SITES = [Site(*values) for values in product((False, True), (False, True), get_args(Shape))]


@cache
def opendrive() -> str:
    return write_opendrive([road for site in SITES for road in site.roads])


def winding_highway() -> str:
    """A map of 6 km for free driving."""
    return write_opendrive([Road([(500.0, bend / 700) for bend in (0, 1, 0, -1, -1, 1) * 2])])


@cache
def lanes_of(site: Site) -> list[Lane]:
    return parse_opendrive(write_opendrive(site.roads))
