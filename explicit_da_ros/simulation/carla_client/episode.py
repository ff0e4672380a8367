"""One recorded drive in CARLA: the ego's camera, every vehicle's track, and the first contact."""

import queue
import random
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import carla
import numpy as np

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.simulation.carla_client.server import STEP
from explicit_da_ros.simulation.carla_client.traffic import Traffic
from explicit_da_ros.simulation.scenes.scene import overlap

EGO_MODEL = "vehicle.tesla.model3"
CAMERA = {"image_size_x": "800", "image_size_y": "600", "fov": "90"}  # as in config/objects.json
TICKS_A_FRAME = 2  # thinned here, because `sensor_tick` makes frames slip
FRAME_RATE = 1 / (STEP * TICKS_A_FRAME)
SETTLING_TICKS = 20  # vehicles drop to the road and the exposure adapts
SAFE_MARGIN = 3.0  # s at the end of a safe drive that are left out, because a crash might have followed
SHORTEST_CLIP = 2.0  # s
EVENT_PATIENCE = 1.0  # s that an overlap may wait for its collision event
CAMERA_TIMEOUT = 30.0  # s of wall time
RECKLESS_SHARE = 0.6  # of ego drivers, who ignore others; the outcome alone decides the label
LANE_CHANGE_PERCENTAGE = 2.0


@dataclass(frozen=True)
class Episode:
    tracks: list[Objects]
    usable: bool  # false if the clip is too short, or if boxes overlapped and no event said why
    impact_time: float | None  # s from the clip's first frame


def drive_episode(
    client: carla.Client,
    manager: carla.TrafficManager,
    seed: int,
    seconds: float,
    vehicles: int,
    write_frame: Callable[[Pixels], None],
) -> Episode:
    """Drive until the first contact, or for `seconds`. Frames go to `write_frame` as BGR."""
    traffic = Traffic(client, manager, seed)
    with ExitStack() as undo:
        undo.callback(traffic.remove)
        ego = _add_vehicles(traffic, manager, random.Random(seed), vehicles)
        images, events = queue.Queue[Any](), queue.Queue[Any]()
        for name, attributes, place, inbox in (
            ("sensor.camera.rgb", CAMERA, carla.Location(x=2.0, z=2.0), images),
            ("sensor.other.collision", {}, carla.Location(), events),
        ):
            blueprint = traffic.world.get_blueprint_library().find(name)
            for key, value in attributes.items():
                blueprint.set_attribute(key, value)
            sensor = traffic.world.spawn_actor(blueprint, carla.Transform(place), attach_to=ego)
            undo.callback(sensor.destroy)
            sensor.listen(inbox.put)
            undo.callback(sensor.stop)
        return _drive(traffic, images, events, seconds, write_frame)


def _add_vehicles(
    traffic: Traffic, manager: carla.TrafficManager, rng: random.Random, count: int
) -> carla.Vehicle:
    for place in rng.sample(traffic.places, len(traffic.places)):
        if (ego := traffic.add(place, EGO_MODEL)) is not None:
            ignoring = 100.0 if rng.random() < RECKLESS_SHARE else 0.0
            manager.ignore_vehicles_percentage(ego, ignoring)
            manager.ignore_lights_percentage(ego, ignoring)
            manager.vehicle_percentage_speed_difference(ego, rng.uniform(-50, 20))
            traffic.surround(place.location, count, LANE_CHANGE_PERCENTAGE)
            return ego
    raise RuntimeError("the town has no free spawn point")


def _drive(
    traffic: Traffic,
    images: queue.Queue[Any],
    events: queue.Queue[Any],
    seconds: float,
    write_frame: Callable[[Pixels], None],
) -> Episode:
    for _ in range(SETTLING_TICKS):
        _image_of(traffic.world.tick(), images)
    tracks: list[Objects] = []
    held: deque[Pixels] = deque()  # the last SAFE_MARGIN of frames, written only if a contact follows
    first_overlap = None  # s
    for tick in range(round(seconds / STEP)):
        frame, time = traffic.world.tick(), round(tick * STEP, 3)
        image = _image_of(frame, images)
        tracks.append(_objects(traffic, time))
        if not events.empty():
            # One contact raises many events, possibly late. The earliest frame counts.
            impact = time + (min(event.frame for event in list(events.queue)) - frame) * STEP
            for pixels in held:
                write_frame(pixels)
            return Episode(tracks, impact >= SHORTEST_CLIP, round(impact, 3))
        if first_overlap is None and _ego_overlaps(tracks[-1], str(traffic.vehicles[0].id)):
            first_overlap = time
        if first_overlap is not None and time - first_overlap > EVENT_PATIENCE:
            break
        if tick % TICKS_A_FRAME == 0:
            held.append(np.frombuffer(image.raw_data, np.uint8).reshape(image.height, -1, 4)[..., :3].copy())
            if len(held) > SAFE_MARGIN * FRAME_RATE:
                write_frame(held.popleft())
    return Episode(tracks, first_overlap is None and seconds - SAFE_MARGIN >= SHORTEST_CLIP, None)


def _image_of(frame: int, images: queue.Queue[Any]) -> Any:
    """Images arrive late, on another thread, so they are matched by frame number."""
    try:
        while (image := images.get(timeout=CAMERA_TIMEOUT)).frame < frame:
            pass
    except queue.Empty:
        raise RuntimeError(f"the camera sent no image for {CAMERA_TIMEOUT:.0f} s") from None
    return image


def _objects(traffic: Traffic, time: float) -> Objects:
    """The vehicles that still exist, with y and yaw turned from CARLA's left-handed frame into the map's."""
    snapshot, ids, rows = traffic.world.get_snapshot(), [], []
    for vehicle in traffic.vehicles:
        if (state := snapshot.find(vehicle.id)) is not None:
            pose, half = state.get_transform(), vehicle.bounding_box.extent
            place, yaw = pose.location, -np.radians(pose.rotation.yaw)
            ids.append(str(vehicle.id))
            rows.append((place.x, -place.y, place.z, yaw, 2 * half.x, 2 * half.y, 2 * half.z))
    table = np.reshape(rows, (-1, 7))
    return Objects(time, ids, table[:, :3], table[:, 3], table[:, 4:], np.ones(len(ids), bool))


def _ego_overlaps(objects: Objects, ego_id: str) -> bool:
    """CARLA does not report every contact. An ego that has vanished is just as doubtful."""
    if objects.ids[:1] != [ego_id]:
        return True
    poses = np.column_stack([objects.position[:, :2], objects.yaw])
    level = np.abs(objects.position[1:, 2] - objects.position[0, 2]) < objects.size[0, 2]
    return bool((overlap(poses[:1], objects.size[:1], poses[1:], objects.size[1:]) & level).any())
