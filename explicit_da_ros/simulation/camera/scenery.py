"""The still world: road surface and markings for any lanes, and seeded surroundings that keep off them."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from explicit_da_ros.arrays import Bools, Floats
from explicit_da_ros.road.lane import Lane
from explicit_da_ros.simulation.camera import meshes
from explicit_da_ros.simulation.camera.looks import Look
from explicit_da_ros.simulation.camera.meshes import UP, boxes, left_of, quads, sheet
from explicit_da_ros.simulation.camera.textures import layers

STEP = 4.0  # m of lane per piece of road
Clearing = tuple[float, float, float]  # x, y and radius of a place with nothing tall on it


class Scenery:
    """Meshes by the way they are drawn: `solid`, `cutout` (with holes) and `shadow` (darkening)."""

    def __init__(self, lanes: Sequence[Lane], look: Look, clearings: Sequence[Clearing]) -> None:
        self._look, self._rng = look, np.random.default_rng([look.seed, 2])
        self._clearings = np.reshape(clearings, (-1, 3))
        self._parts: dict[str, list[Floats]] = {"solid": [], "cutout": [], "shadow": []}
        self._cut_into_pieces(lanes)
        self._add_buildings()
        self._add_plants()
        self._add_barriers()
        self._add_poles()
        self._add_bridges()
        self._add_road()
        self.meshes = {name: np.concatenate(parts) for name, parts in self._parts.items()}

    def _cut_into_pieces(self, lanes: Sequence[Lane]) -> None:
        corners, flags = [], []
        for lane in lanes:
            s = np.r_[0, np.linalg.norm(np.diff(lane.centre, axis=0), axis=1).cumsum()]
            cuts = np.linspace(0, s[-1], int(s[-1] / STEP) + 2)
            centre = np.stack([np.interp(cuts, s, axis) for axis in np.nan_to_num(lane.centre).T], axis=1)
            half = _unit(left_of(np.gradient(centre, axis=0))) * np.interp(cuts, s, lane.width)[:, None] / 2
            left, right = centre + half, centre - half
            corners.append(np.stack([left[:-1], right[:-1], right[1:], left[1:]], axis=1))
            flags.append(np.tile([lane.junction, lane.left < 0, lane.right < 0], (len(cuts) - 1, 1)))
        self._pieces = np.concatenate(corners)  # (n, 4, 3)
        self._junction, self._leftmost, self._rightmost = np.concatenate(flags).T.astype(bool)
        self._centres = KDTree(self._pieces.mean(axis=1)[:, :2])
        # The kerb: edges with no lane beyond them, directed so that the roadside is on their left.
        edges = np.concatenate(
            [self._pieces[self._leftmost][:, [0, 3]], self._pieces[self._rightmost][:, [2, 1]]]
        )
        outwards = _unit(left_of(edges[:, 1] - edges[:, 0]))
        free = self._centres.query((edges.mean(axis=1) + 2 * outwards)[:, :2])[0] > 2.6
        self._kerb, self._along, self._out = edges[free, 0], (edges[:, 1] - edges[:, 0])[free], outwards[free]

    def _clear(self, points: Floats, radius: Floats | float, tall: bool = True) -> Bools:
        clear = self._centres.query(points[:, :2])[0] > radius + 2.0
        for x, y, size in self._clearings if tall else ():
            clear &= np.hypot(points[:, 0] - x, points[:, 1] - y) > size
        return clear

    def _stretches(self, share: float, length: int) -> Bools:
        """Choose about `share` of the kerb, in runs of `length` pieces."""
        count = len(self._kerb)
        return np.repeat(self._rng.random(count // length + 1) < share, length)[:count]

    def _sites(self, chosen: Bools, near: float, far: float, radius: float) -> tuple[Floats, Floats]:
        """A free place beside each chosen piece of kerb, and the road's direction there."""
        shift, distance = self._rng.random((2, len(chosen), 1))
        site = self._kerb + shift * self._along + (near + (far - near) * distance**2) * self._out
        site, direction = site[chosen], _unit(self._along[chosen])
        clear = self._clear(site, radius)
        return site[clear], direction[clear]

    def _tints(self, count: int, low: float, high: float) -> Floats:
        return self._rng.uniform(low, high, (count, 1)) * self._rng.uniform(0.8, 1.1, (count, 3))

    def _add_buildings(self) -> None:
        rng, setback = self._rng, self._rng.choice([2.5, 4.0, 8.0, 16.0])
        chosen = self._stretches(self._look.town, 9) & (np.arange(len(self._kerb)) % 3 == 0)
        site, direction = self._sites(chosen, setback + 5, setback + 12, 6.0)
        count = len(site)
        size = rng.uniform((8, 7, 4), (15, 10, rng.choice([8, 14, 35])), (count, 3))
        tints = self._tints(count, 0.45, 1.1)
        self._parts["solid"].append(boxes(site, direction, size, layers(rng, "facade", count), tints, 13.0))
        self._cast_shadows(site, size[:, 0], size[:, 2], "soft_box")
        # Bins, kiosks and the like.
        site, direction = self._sites(self._stretches(0.02 + 0.2 * self._look.town, 1), 1.3, 5, 0.7)
        size, tints = rng.uniform(0.3, (1.5, 1.2, 2.2), (len(site), 3)), self._tints(len(site), 0.2, 1)
        self._parts["solid"].append(boxes(site, direction, size, layers(rng, "sign", len(site)), tints))

    def _add_plants(self) -> None:
        rng, look = self._rng, self._look
        chosen = self._stretches(look.woods, 8) & self._stretches(0.45, 1)
        site, direction = self._sites(chosen, rng.uniform(1.5, 6), 22, 1.0)
        count = len(site)
        height = rng.uniform(3, rng.uniform(7, 17), (count, 1))
        across = left_of(direction) * height * rng.uniform(0.5, 0.9, (count, 1))
        tints = look.foliage * self._tints(count, 0.7, 1.4)
        trees = quads(sheet(site - across / 2, across, UP * height), layers(rng, "tree", count), tints)
        self._cast_shadows(site, 0.8 * height[:, 0], height[:, 0], "shade")
        # A hedge or a forest's edge is one long cut-out.
        distance, tall = ((2.0, 1.6), (5.0, 4.0), (9.0, 11.0), (20.0, 15.0))[rng.integers(4)]
        start = self._kerb + distance * self._out
        chosen = self._stretches(look.woods * 0.8, 14) & self._clear(start + self._along / 2, distance - 1)
        wall = sheet(start[chosen], self._along[chosen], UP * tall)
        thicket = quads(wall, layers(rng, "thicket"), look.foliage, (STEP / (2 * tall), 1))
        thicket[..., 3] += (np.flatnonzero(chosen) * STEP / (2 * tall) % 1)[:, None]
        plants = np.concatenate([trees, thicket])
        plants[..., meshes.NORMAL] = 0.6 * UP
        self._parts["cutout"].append(plants)

    def _add_barriers(self) -> None:
        rng = self._rng
        for drawn, kind, tallest in (("cutout", "fence", 1.6), ("solid", "soil", rng.choice([1.0, 5.0]))):
            start = self._kerb + rng.uniform(0.5, 3.5) * self._out
            chosen = self._stretches(rng.choice([0, 0, 0.3, 0.9]), 16) & self._clear(start, 0.2)
            wall = sheet(start[chosen], self._along[chosen], UP * rng.uniform(0.6, tallest))
            self._parts[drawn].append(quads(wall, layers(rng, kind), self._tints(1, 0.4, 1.1)))

    def _add_poles(self) -> None:
        rng = self._rng
        site, direction = self._sites(self._stretches(rng.uniform(0.02, 0.25), 1), 0.7, 3, 0.3)
        count, inwards = len(site), -left_of(direction)
        size = rng.uniform((0.1, 0.1, 2.2), (0.3, 0.3, 10), (count, 3))
        poles = boxes(site, direction, size, layers(rng, "plain"), self._tints(count, 0.1, 0.8))
        top, lit = site + UP * size[:, 2:], size[:, 2] > 6
        board = rng.uniform(0.5, 0.6 * size[:, 2:], (count, 2))
        signs = sheet(top + 0.3 * inwards, -inwards * board[:, :1], UP * 0.7 * board[:, 1:])[~lit]
        arms = sheet(top, 3 * inwards, UP * 0.12)[lit]
        lamps = sheet(top + 2.5 * inwards, 0.8 * inwards, -UP * 0.4)[lit]
        self._parts["solid"] += [
            poles,
            quads(signs, layers(rng, "sign", len(signs)), (1, 1, 1)),
            quads(arms, layers(rng, "plain"), (0.25, 0.25, 0.25)),
            quads(lamps, layers(rng, "lamp"), (0.8, 0.95, 1)),
        ]

    def _add_bridges(self) -> None:
        """Bridges and gantries grow in the image like an obstacle, yet are harmless."""
        rng = self._rng
        site, direction = self._sites(self._stretches(0.004, 1), 1.5, 3, 0.8)
        count = len(site)
        deck = rng.uniform((0.3, 30, 0.8), (9, 45, 2.5), (count, 3))
        above = site - 12 * left_of(direction) + UP * rng.uniform(4.8, 6.5, (count, 1))
        underside = boxes(above, direction, deck * (1, 1, 0.01), layers(rng, "plain"), (0.2, 0.2, 0.2))
        concrete, tints = layers(rng, "soil", count), self._tints(count, 0.4, 1)
        self._parts["solid"] += [
            boxes(above, direction, deck, concrete, tints, 8.0),
            boxes(site, direction, np.tile([0.9, 0.9, 6.0], (count, 1)), concrete, tints),
            underside,
        ]
        along, across = direction * deck[:, :1], left_of(direction) * deck[:, 1:2]
        patch = sheet(site + 0.05 * UP - 0.9 * across, along, across)
        self._parts["shadow"].append(quads(patch, layers(rng, "soft_box"), np.full(3, 0.6)))

    def _cast_shadows(self, site: Floats, width: Floats, height: Floats, kind: str) -> None:
        sun = self._look.sun
        strength = float(np.linalg.norm(sun))
        if strength < 0.35:
            return
        away = _unit(-sun * (1, 1, 0))
        length = width + height * min(np.hypot(*sun[:2]) / sun[2], 1.5)
        across = left_of(away) * width[:, None]
        patch = sheet(site + 0.05 * UP - across / 2 - away, away * length[:, None], across)
        darkness = np.full(3, 0.7 * strength)
        self._parts["shadow"].append(quads(patch, layers(self._rng, kind, len(site)), darkness))

    def _add_road(self) -> None:
        rng, look, pieces = self._rng, self._look, self._pieces
        surface = quads(pieces, layers(rng, "asphalt"), look.asphalt, (1, 0.5))
        surface[1::2, :, 4] += 0.5
        surface[..., meshes.TINT] *= np.where(rng.random((len(pieces), 1, 1)) < 0.02, 0.85, 1)
        walk = sheet(self._kerb - 0.03 * UP - 0.1 * self._along, 1.2 * self._along, self._out * 2.8)
        paving = look.asphalt * rng.uniform(0.9, 1.6) if rng.random() < 0.7 else look.ground
        left, right = pieces[:, [0, 3]], pieces[:, [1, 2]]
        dash = np.arange(len(pieces)) % rng.integers(2, 5) == 0
        lines = np.concatenate(
            [left[~self._junction & (self._leftmost | dash)], right[~self._junction & self._rightmost]]
        )
        across = _unit(left_of(lines[:, 1] - lines[:, 0])) * rng.uniform(0.1, 0.22)
        marks = [sheet(lines[:, 0] - across / 2, lines[:, 1] - lines[:, 0], across)]
        # Zebra crossings and stop lines, which must not be taken for obstacles.
        painted = pieces[rng.random(len(pieces)) < 0.015 * look.town + 0.002]
        wide, long = painted[:, 0] - painted[:, 1], painted[:, 2] - painted[:, 1]
        marks += [sheet(painted[:, 1] + wide * start, 0.8 * long, wide / 8) for start in np.arange(4) / 4]
        paint = look.asphalt + (1.1 - look.asphalt) * rng.choice([0.05, 0.4, 0.8, 1.0])
        self._parts["solid"] += [
            quads(np.concatenate(marks) + 0.02 * UP, layers(rng, "plain"), paint),
            surface,
            quads(walk, layers(rng, "asphalt"), paving),
        ]


def backdrop(look: Look) -> dict[str, Floats]:
    """The sky, the skyline and the ground, as meshes that stay centred on the camera."""
    rng = np.random.default_rng([look.seed, 3])
    angle = np.linspace(0, 2 * np.pi, 25)
    ring = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)

    def band(low: float, high: float, layer: Floats, tint: Floats, repeats: int) -> Floats:
        corners = sheet(900 * ring[:-1] + low * UP, 900 * np.diff(ring, axis=0), (high - low) * UP)
        mesh = quads(corners, layer, tint, (repeats / 24, 0.99))
        mesh[..., 3] += (np.arange(24) * repeats / 24)[:, None]
        return mesh

    clouds = layers(rng, "clouds")
    low, high = band(-30, 330, clouds, look.haze / 0.7, 6), band(330, 2000, clouds, look.zenith / 0.7, 6)
    low[:, 2:, meshes.TINT] = look.zenith / 0.7
    high[..., 4] = 0.99 + 3 * high[..., 4]
    fogged = 900 / (900 + look.visibility)
    hills = fogged * look.haze + (1 - fogged) * look.foliage * look.ambient
    skyline = band(-2, rng.choice([20, 50, 140]), layers(rng, "skyline"), hills / 0.7, 6)
    plane = sheet(np.array([[-1000.0, -1000.0, -0.08]]), np.array([2000.0, 0, 0]), np.array([0, 2000.0, 0]))
    ground = quads(plane, layers(rng, "soil"), look.ground)
    return {"ground": ground, "skyline": skyline, "sky": np.concatenate([low, high])}


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
