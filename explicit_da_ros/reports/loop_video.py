"""Pictures of the closed loop: the camera, a top view with the predictions, and the braking over time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.control.vehicle import SIZE, Command, Ego
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import CLASSES, LEFT
from explicit_da_ros.road.lane import Lane
from explicit_da_ros.simulation.proving_ground import lanes_of
from explicit_da_ros.simulation.scenarios import Scenario

Colour = tuple[int, int, int]  # blue, green, red
CAMERA, TOP_WIDTH, CHART_HEIGHT = (640, 480), 240, 120  # pixels
SCALE = 8.0  # pixels per metre in the top view
EGO_PIXEL = (TOP_WIDTH / 2, 410)
PAPER, ROAD, MARKING, TEXT = (34, 30, 28), (74, 70, 68), (140, 136, 134), (240, 240, 240)
RED, AMBER, BLUE = (70, 70, 245), (30, 180, 255), (255, 190, 90)
STATE_COLOURS = {"clear": (120, 200, 90), "cut_in": AMBER, "collision": RED, "stale": (220, 120, 200)}
_SHIFT = 4  # bits of sub-pixel precision


@dataclass(frozen=True)
class Moment:
    """What the nodes saw and said at one tick."""

    ego: Ego
    image: Pixels  # BGR, of the size CAMERA
    collision: float | None  # its probability
    vehicles: Objects
    probabilities: Floats  # (n, 3)
    decisions: dict[str, int]  # the side of each vehicle that is changing lanes
    state: str
    command: Command


def draw_drive(scenario: Scenario, moments: Iterable[Moment]) -> Iterator[Pixels]:
    edges = [_edges(lane) for lane in lanes_of(scenario.site)]
    chart = _Chart(scenario)
    title = f"{scenario.kind.replace('_', ' ')}, {'highway' if scenario.site.highway else 'town'}"
    for moment in moments:
        camera = moment.image.copy()
        camera[:40] //= 3
        _write(camera, title, (12, 27), TEXT, 0.7)
        _write(
            camera, f"brake: {moment.state.replace('_', ' ')}", (440, 27), STATE_COLOURS[moment.state], 0.7
        )
        if moment.state != "clear":
            cv2.rectangle(camera, (0, 0), (CAMERA[0] - 1, CAMERA[1] - 1), STATE_COLOURS[moment.state], 6)
        yield np.vstack([np.hstack([camera, _top_view(edges, moment)]), chart.add(moment)])


def write_gif(path: Path, frames: Sequence[Pixels], rate: float, width: int = 484) -> None:
    """One palette for all frames, and no dithering, keep the file small."""
    size = (width, round(width * frames[0].shape[0] / frames[0].shape[1]))
    small = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA)[..., ::-1] for frame in frames]
    palette = Image.fromarray(np.vstack(small[::5])).quantize(96, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in small
    )
    first.save(path, save_all=True, append_images=rest, duration=round(1000 / rate), loop=0)


def _write(canvas: Pixels, text: str, at: tuple[float, float], colour: Colour, size: float = 0.55) -> None:
    cv2.putText(canvas, text, (int(at[0]), int(at[1])), cv2.FONT_HERSHEY_DUPLEX, size, colour, 1, cv2.LINE_AA)


def _fixed(points: Floats) -> np.ndarray:
    return np.round(np.stack([points.real, points.imag], axis=-1) * 2**_SHIFT).astype(np.int32, order="C")


def _edges(lane: Lane) -> Floats:
    """(2, k): the left and right edge every few metres, as x + iy."""
    centre = lane.centre[:, 0] + 1j * lane.centre[:, 1]
    direction = np.gradient(centre)
    half = 0.5j * lane.width * direction / np.abs(direction)
    return np.stack([centre + half, centre - half])


def _top_view(edges: Sequence[Floats], moment: Moment) -> Pixels:
    canvas = np.full((CAMERA[1], TOP_WIDTH, 3), PAPER, np.uint8)
    ego, vehicles = moment.ego, moment.vehicles
    origin = complex(*ego.position[:2])

    def pixels(points: Floats) -> Floats:
        local = (points - origin) * np.exp(-1j * ego.yaw)
        return complex(*EGO_PIXEL) - SCALE * (local.imag + 1j * local.real)

    def box(centre: complex, yaw: float, size: Floats, colour: Colour) -> None:
        corners = (np.array([1, 1, -1, -1]) * size[0] + 1j * np.array([1, -1, -1, 1]) * size[1]) / 2
        cv2.fillConvexPoly(
            canvas, _fixed(pixels(centre + corners * np.exp(1j * yaw))), colour, cv2.LINE_AA, _SHIFT
        )

    near = [_fixed(pixels(pair[:, shown])) for pair in edges if (shown := abs(pair[0] - origin) < 70).any()]
    for left, right in near:
        cv2.fillPoly(canvas, [np.concatenate([left, right[::-1]])], ROAD, cv2.LINE_8, _SHIFT)
    cv2.polylines(canvas, [edge for pair in near for edge in pair], False, MARKING, 1, cv2.LINE_AA, _SHIFT)
    box(origin, ego.yaw, SIZE, STATE_COLOURS[moment.state])
    centres = vehicles.position[:, 0] + 1j * vehicles.position[:, 1]
    for index in np.flatnonzero(abs(centres - origin) < 70).tolist():
        side, yaw = moment.decisions.get(vehicles.ids[index]), vehicles.yaw[index]
        box(centres[index], yaw, vehicles.size[index], (215, 215, 215) if side is None else AMBER)
        if side is not None:
            towards = np.exp(1j * yaw) * (1j if side == LEFT else -1j)
            start, end = pixels(centres[index] + np.array([1.0, 3.5]) * towards)
            tail, tip = _fixed(np.array([start, end])).tolist()
            cv2.arrowedLine(canvas, tail, tip, AMBER, 2, cv2.LINE_AA, _SHIFT, 0.4)
            label = f"{CLASSES[side]} {moment.probabilities[index, side]:.2f}"
            _write(
                canvas, label, (start.real - 40, start.imag - SCALE * vehicles.size[index, 0] / 2 - 8), AMBER
            )
    return canvas


class _Chart:
    """Curves that grow to the right, each with its current value as its legend."""

    _LEFT, _MARGIN = 190, 12

    def __init__(self, scenario: Scenario) -> None:
        self._duration, self._top_speed = scenario.duration, 1.1 * scenario.speed
        self._canvas = np.full((CHART_HEIGHT, CAMERA[0] + TOP_WIDTH, 3), PAPER, np.uint8)
        self._last = np.full(3, np.nan, complex)
        corner = (self._canvas.shape[1] - self._MARGIN, CHART_HEIGHT - self._MARGIN)
        cv2.rectangle(self._canvas, (self._LEFT, self._MARGIN), corner, ROAD)

    def add(self, moment: Moment) -> Pixels:
        ego, brake, probability = moment.ego, moment.command.brake, moment.collision
        values = np.array(
            [ego.speed / self._top_speed, brake, np.nan if probability is None else probability]
        )
        x = self._LEFT + (self._canvas.shape[1] - self._MARGIN - self._LEFT) * ego.time / self._duration
        points = x + 1j * (self._MARGIN + (CHART_HEIGHT - 2 * self._MARGIN) * (1 - values))
        colours = (BLUE, TEXT, RED)
        for line, colour in zip(np.stack([self._last, points], axis=1), colours, strict=True):
            if np.isfinite(line).all():
                cv2.polylines(self._canvas, [_fixed(line)], False, colour, 2, cv2.LINE_AA, _SHIFT)
        self._last, picture = points, self._canvas.copy()
        legends = (
            f"{3.6 * ego.speed:.0f} km/h",
            f"brake {brake:.0%}",
            "no verdict yet" if probability is None else f"collision {probability:.2f}",
        )
        for row, (legend, colour) in enumerate(zip(legends, colours, strict=True)):
            _write(picture, legend, (12, 34 + 32 * row), colour, 0.7)
        return picture
