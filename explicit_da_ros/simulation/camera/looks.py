"""Light, weather and surroundings, drawn from a seed."""

from dataclasses import dataclass

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError

# Each style's share of the random looks.
STYLES = {"day": 0.42, "overcast": 0.2, "dusk": 0.1, "snow": 0.1, "fog": 0.05, "night": 0.13}
# Painting textures costs more than rendering a clip, so this many consecutive seeds share a set.
SEEDS_PER_TEXTURE_SET = 100


@dataclass(frozen=True)
class Look:
    """Colours are blue, green and red, from 0 to 1."""

    seed: int
    style: str
    sun: Floats  # (3,) towards the sun; its length is the strength of the direct light
    ambient: Floats
    zenith: Floats
    haze: Floats  # the colour of the horizon and of fog
    ground: Floats
    asphalt: Floats
    foliage: Floats
    visibility: float  # m at which half of a surface's colour is fog
    headlights: float  # 0 is off
    town: float  # share of the roadside with buildings
    woods: float  # share of the roadside with trees

    @property
    def texture_seed(self) -> int:
        return self.seed // SEEDS_PER_TEXTURE_SET


def random_look(seed: int, style: str | None = None) -> Look:
    """The same seed always gives the same look. With no style, the seed picks one."""
    if style is not None and style not in STYLES:
        raise InputError(f"unknown look {style!r}; choose from {', '.join(STYLES)}")
    rng = np.random.default_rng([seed, 1])
    drawn = str(rng.choice(list(STYLES), p=list(STYLES.values())))
    style = style or drawn

    def near(colour: tuple[float, float, float], low: float, high: float) -> Floats:
        return np.array(colour) * rng.uniform(low, high) * rng.uniform(0.93, 1.07, 3)

    white = (1.0, 1.0, 1.0)
    strength, elevation = rng.uniform(0.0, 0.25), rng.uniform(0.4, 1.3)
    ambient, zenith, haze = near(white, 0.6, 1.0), near(white, 0.6, 1.0), near(white, 0.7, 1.0)
    ground = near((0.25, 0.5, 0.35) if rng.random() < 0.6 else (0.42, 0.52, 0.58), 0.5, 1.3)
    asphalt, foliage = near(white, 0.2, 0.75), near((0.22, 0.45, 0.3), 0.35, 1.3)
    visibility, headlights = rng.uniform(300, 2000), 0.0
    if style == "day":
        strength, ambient = rng.uniform(0.4, 0.9), near((1.05, 1.0, 0.95), 0.35, 0.7)
        zenith, haze = near((0.95, 0.62, 0.38), 0.7, 1.1), near((0.98, 0.9, 0.82), 0.8, 1.05)
    elif style == "dusk":
        strength, elevation = rng.uniform(0.2, 0.7), rng.uniform(0.05, 0.3)
        ambient, zenith = near((0.85, 0.9, 1.1), 0.25, 0.5), near((0.6, 0.42, 0.35), 0.6, 1.2)
        haze, headlights = near((0.55, 0.75, 1.0), 0.6, 1.0), rng.uniform(0.1, 0.4)
    elif style == "snow":
        ground, asphalt, foliage = near(white, 0.85, 1.1), near(white, 0.35, 0.95), near(white, 0.2, 0.7)
        visibility = rng.uniform(150, 900)
    elif style == "fog":
        zenith, visibility, headlights = haze, rng.uniform(50, 150), 0.15
    elif style == "night":
        strength, ambient = rng.uniform(0.0, 0.15), near((0.8, 0.95, 1.15), 0.08, 0.3)
        zenith, haze = near((1.2, 1.0, 0.9), 0.01, 0.08), near((0.9, 1.0, 1.1), 0.03, 0.15)
        headlights = rng.uniform(0.6, 1.4)
    bearing = rng.uniform(0, 2 * np.pi)
    sun = np.array([*np.cos(elevation) * np.array([np.cos(bearing), np.sin(bearing)]), np.sin(elevation)])
    town = float(rng.choice([0.0, 0.3, 0.7, 1.0], p=[0.3, 0.2, 0.2, 0.3]))
    woods = float(rng.choice([0.05, 0.4, 0.9], p=[0.25, 0.45, 0.3]))
    colours = (ambient, zenith, haze, ground, asphalt, foliage)
    return Look(seed, style, strength * sun, *colours, visibility, headlights, town, woods)
