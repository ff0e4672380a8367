"""OpenDRIVE's curves and polynomials, evaluated along a road."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial import polynomial

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError

# Gauss-Legendre on [0, 1]. With 24 nodes a spiral of two whole turns is exact to under a millimetre.
_nodes, _weights = np.polynomial.legendre.leggauss(24)
NODES, WEIGHTS = (_nodes + 1) / 2, _weights / 2


def number(element: Element, name: str) -> float:
    text = element.get(name)
    try:
        value = float(text or "nan")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"<{element.tag}> needs a finite number for {name}, not {text!r}")
    return value


class Cubics:
    """A function of s from records a + b ds + c ds^2 + d ds^3; 0 where there are none."""

    def __init__(self, records: Sequence[Element], start_name: str = "s") -> None:
        rows = [[number(record, name) for name in (start_name, *"abcd")] for record in records]
        self._table = np.array(sorted(rows, key=lambda row: row[0]) or [[0.0] * 5]).T

    def __call__(self, s: Floats) -> Floats:
        start, a, b, c, d = self._table[:, self._table[0, 1:].searchsorted(s, "right")]
        ds = s - start
        return a + ds * (b + ds * (c + ds * d))


def arc(curvature: float, ds: Floats) -> np.ndarray:
    """The points x + iy at distances `ds` along an arc that leaves the origin along x."""
    turn = curvature * ds
    return ds * np.sinc(turn / (2 * np.pi)) * np.exp(0.5j * turn)


class ReferenceLine:
    """A road's plan view and its profiles. Points are complex numbers, x + iy."""

    def __init__(self, road: Element) -> None:
        pieces = [piece for piece in road.findall("planView/geometry") if number(piece, "length") > 0]
        if not pieces:
            raise InputError("it has no <geometry>")
        self._pieces = sorted(pieces, key=lambda piece: number(piece, "s"))
        self._starts = np.array([number(piece, "s") for piece in self._pieces])
        self.elevation = Cubics(road.findall("elevationProfile/elevation"))
        self.bank = Cubics(road.findall("lateralProfile/superelevation"))
        self.lane_offset = Cubics(road.findall("lanes/laneOffset"))

    def at(self, s: Floats) -> tuple[np.ndarray, Floats]:
        """Point and heading at each ascending `s`."""
        points, headings = np.empty(len(s), complex), np.empty(len(s))
        which = np.maximum(np.searchsorted(self._starts, s, "right") - 1, 0)
        indices, firsts = np.unique(which, return_index=True)
        for index, first, end in zip(indices, firsts, [*firsts[1:], len(s)], strict=True):
            piece = self._pieces[index]
            local, turn = _local_curve(piece, s[first:end] - self._starts[index])
            heading = number(piece, "hdg")
            points[first:end] = complex(number(piece, "x"), number(piece, "y")) + local * np.exp(1j * heading)
            headings[first:end] = heading + turn
        return points, headings


def _local_curve(piece: Element, ds: Floats) -> tuple[np.ndarray, Floats]:
    """Point and heading relative to the piece's own start."""
    length = number(piece, "length")
    for shape in piece:
        if shape.tag == "line":
            return ds.astype(complex), np.zeros_like(ds)
        if shape.tag == "arc":
            curvature = number(shape, "curvature")
            return arc(curvature, ds), curvature * ds
        if shape.tag == "spiral":
            start = number(shape, "curvStart")
            turn_at = [0.0, start, (number(shape, "curvEnd") - start) / (2 * length)]
            directions = np.exp(1j * polynomial.polyval(ds[:, None] * NODES, turn_at))
            return ds * (directions @ WEIGHTS), polynomial.polyval(ds, turn_at)
        if shape.tag == "poly3":
            v = np.array([number(shape, name) for name in "abcd"])
            return _cubic_curve(np.array([0, 1, 0, 0]) + 1j * v, length, ds)
        if shape.tag == "paramPoly3":
            cubic = np.array(
                [complex(number(shape, f"{name}U"), number(shape, f"{name}V")) for name in "abcd"]
            )
            return _cubic_curve(cubic, length if shape.get("pRange") == "arcLength" else 1.0, ds)
    raise InputError("a <geometry> is not a line, arc, spiral, poly3 or paramPoly3")


def _cubic_curve(cubic: np.ndarray, last_parameter: float, ds: Floats) -> tuple[np.ndarray, Floats]:
    # The parameter is not the distance along the curve, so tabulate that and invert it.
    table = np.linspace(0, last_parameter, 257)
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(polynomial.polyval(table, cubic))))])
    parameter = np.interp(ds, travelled, table)
    direction = polynomial.polyval(parameter, polynomial.polyder(cubic))
    return polynomial.polyval(parameter, cubic), np.angle(direction)
