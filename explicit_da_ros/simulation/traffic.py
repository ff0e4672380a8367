"""Seeded traffic that changes lanes, moved by SUMO on any OpenDRIVE map."""

import contextlib
import io
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from explicit_da_ros.arrays import Floats
from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.road.lane import wrap_angle

with contextlib.redirect_stdout(io.StringIO()):  # it prints advice about pyarrow, for output we never ask for
    import libsumo
    import sumo

EGO = "ego"
FIRST_ID = 100  # lower ids are left to the ego vehicle and to scripted actors
DRIVER_TYPES = 40
ROUTE_LENGTH = 5000.0  # m, unless the road ends first
CAR, TRUCK = (4.6, 1.85, 1.5), (9.0, 2.4, 3.2)  # m: length, width, height


class Traffic:
    """Keeps up to `vehicles` driving. SUMO allows one in a process at a time: close it, or use `with`.

    `speed_limit`, in m/s, replaces the map's on every lane. Where a map has none, SUMO takes 50 km/h.
    """

    def __init__(
        self,
        opendrive: str,
        vehicles: int = 30,
        seed: int = 0,
        step_length: float = 0.05,
        speed_limit: float | None = None,
    ) -> None:
        if libsumo.simulation.isLoaded():
            raise RuntimeError("close the other Traffic first")
        self._vehicles, self._random = vehicles, np.random.default_rng(seed)
        self._next_id = FIRST_ID
        self._sizes: dict[str, tuple[float, float, float]] = {}  # of the vehicles that drive or wait to start
        with tempfile.TemporaryDirectory() as folder:
            drivers = Path(folder) / "drivers.xml"
            drivers.write_text(f"<additional>{''.join(map(self._driver, range(DRIVER_TYPES)))}</additional>")
            options = (
                f"--step-length {step_length} --seed {seed % 2**31} --lateral-resolution 0.5 --no-warnings "
                "--no-step-log --collision.action warn --collision.mingap-factor 0 --xml-validation never "
                "--time-to-teleport 60 --time-to-teleport.remove --max-depart-delay 5"
            )
            network = _import_map(opendrive, Path(folder))
            libsumo.start(["sumo", "-n", str(network), "-a", str(drivers), *options.split()])
        if speed_limit is not None:
            for lane in libsumo.lane.getIDList():
                libsumo.lane.setMaxSpeed(lane, speed_limit)
        self._read_roads()
        if not self._lengths:
            self.close()
            raise InputError("the map has no lane that cars may use")

    def __enter__(self) -> "Traffic":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if libsumo.simulation.isLoaded():
            libsumo.close()

    def place_ego(self, position: Floats, yaw: float, speed: float) -> None:
        """Show the other drivers where the ego's centre is in the next step. It is not an object."""
        if EGO not in libsumo.vehicle.getLoadedIDList():
            libsumo.vehicle.add(EGO, "", "driver1")
            libsumo.vehicle.setSpeedMode(EGO, 0)
        x, y = position[:2] + CAR[0] / 2 * np.array([np.cos(yaw), np.sin(yaw)])
        libsumo.vehicle.moveToXY(EGO, "", -1, float(x), float(y), float(90 - np.degrees(yaw)), keepRoute=2)
        libsumo.vehicle.setSpeed(EGO, max(float(speed), 0.0))

    def step(self) -> Objects:
        """Advance by one step, and return each vehicle's centre at road level."""
        vehicle = libsumo.vehicle
        self._sizes = {name: self._sizes[name] for name in vehicle.getLoadedIDList() if name in self._sizes}
        for _ in range(self._vehicles - len(self._sizes)):
            self._add_vehicle()
        libsumo.simulationStep()
        ids = [name for name in vehicle.getIDList() if name != EGO]
        position = np.array([vehicle.getPosition3D(name) for name in ids]).reshape(-1, 3)
        size = np.array([self._sizes[name] for name in ids]).reshape(-1, 3)
        # SUMO gives the front bumper, and degrees clockwise from north.
        yaw = wrap_angle(np.radians([90 - vehicle.getAngle(name) for name in ids]))
        position[:, :2] -= size[:, :1] / 2 * np.stack([np.cos(yaw), np.sin(yaw)], axis=1)
        return Objects(libsumo.simulation.getTime(), ids, position, yaw, size, np.ones(len(ids), bool))

    def _driver(self, index: int) -> str:
        uniform = self._random.uniform
        length, width, height = _size_of(index)
        return (
            f'<vType id="driver{index}" length="{length}" width="{width}" height="{height}" '
            f'speedFactor="{uniform(0.7, 1.2)}" speedDev="0.05" maxSpeedLat="{uniform(0.8, 1.5)}" '
            f'lcAccelLat="{uniform(0.5, 1.2)}" lcSigma="{uniform(0.2, 0.5)}" '
            f'lcSpeedGain="{uniform(1, 3)}" lcKeepRight="{uniform(0.5, 2)}"/>'
        )

    def _read_roads(self) -> None:
        self._lengths: dict[str, float] = defaultdict(float)  # m of lane, by edge
        self._exits: dict[str, list[str]] = defaultdict(list)  # one entry for each lane that leads there
        lane = libsumo.lane
        usable = [name for name in lane.getIDList() if "passenger" not in lane.getDisallowed(name)]
        edges = {name: lane.getEdgeID(name) for name in usable if not name.startswith(":")}
        for name, edge in edges.items():
            self._lengths[edge] += lane.getLength(name)
            self._exits[edge] += [edges[link[0]] for link in lane.getLinks(name) if link[0] in edges]

    def _add_vehicle(self) -> None:
        lengths = np.array(list(self._lengths.values()))
        route = [list(self._lengths)[self._random.choice(len(lengths), p=lengths / lengths.sum())]]
        length = 0.0
        while length < ROUTE_LENGTH and (exits := self._exits[route[-1]]):
            route.append(exits[self._random.integers(len(exits))])
            length += libsumo.lane.getLength(f"{route[-1]}_0")
        name, driver = str(self._next_id), int(self._random.integers(DRIVER_TYPES))
        # The first vehicles fill the map; later ones enter where a road starts.
        place = "random_free" if self._next_id < FIRST_ID + self._vehicles else "base"
        libsumo.route.add(name, route)
        libsumo.vehicle.add(name, name, f"driver{driver}", "now", "random", place, "max")
        self._sizes[name] = _size_of(driver)
        self._next_id += 1


def _size_of(driver: int) -> tuple[float, float, float]:
    return TRUCK if driver % 10 == 0 else CAR


def _import_map(opendrive: str, folder: Path) -> Path:
    source, network = folder / "map.xodr", folder / "map.net.xml"
    source.write_text(opendrive, encoding="utf-8")
    options = (
        "--offset.disable-normalization --opendrive.curve-resolution 1 --no-turnarounds --no-warnings "
        "--precision 4 --xml-validation never"
    )
    program = Path(sumo.SUMO_HOME) / "bin" / "netconvert"
    command = [str(program), "--opendrive-files", str(source), "-o", str(network), *options.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise InputError(f"SUMO cannot import the map: {result.stderr.strip()}")
    return network


def simulate_tracks(
    opendrive: str,
    seconds: float,
    vehicles: int = 30,
    seed: int = 0,
    step_length: float = 0.05,
    speed_limit: float | None = None,
) -> Tracks:
    """A recording of the traffic alone."""
    with Traffic(opendrive, vehicles, seed, step_length, speed_limit) as traffic:
        frames = [traffic.step() for _ in progress(range(round(seconds / step_length)), "Simulating traffic")]
    return Tracks.from_frames(frames)
