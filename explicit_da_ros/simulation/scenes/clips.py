"""Rendering scenes as labelled clips, in the layout that training reads."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from explicit_da_ros.arrays import Floats, Pixels
from explicit_da_ros.collision.targets import MAP_NAMES, MAP_SHRINK, Targets, encode_rate, targets_path
from explicit_da_ros.errors import InputError
from explicit_da_ros.outputs import staged
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.clips import INDEX, Clip, read_clips, write_clips
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.video import VideoWriter
from explicit_da_ros.simulation.camera import Camera, random_look
from explicit_da_ros.simulation.scenes.conflicts import conflict
from explicit_da_ros.simulation.scenes.dash_camera import DashCamera
from explicit_da_ros.simulation.scenes.drives import drive
from explicit_da_ros.simulation.scenes.scene import Scene, first_contact, time_to_contact
from explicit_da_ros.simulation.scenes.street import DT

SHORTEST = 20  # frames; a script that crashes sooner than this gives no clip
THREAT_WITHIN = 3.0  # s
_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0.0, 1.0)])


def record_clips(
    folder: Path,
    seeds: Sequence[int],
    style: str | None = None,
    size: tuple[int, int] = (320, 160),
    conflict_share: float = 0.55,
    drive_seconds: float = 2.5,
    bridge_share: float = 0.4,
    highway: bool = False,
) -> list[Clip]:
    """Add one episode for each seed to a folder of clips, but for those it holds. Returns all its clips.

    An episode is a crash with its near miss or its safe twin, or else an ordinary drive.
    """
    folder.mkdir(parents=True, exist_ok=True)
    clips = read_clips(folder) if (folder / INDEX).exists() else []
    recorded = {clip.group: clip.domain for clip in clips}
    if style and any(recorded.get(f"episode_{seed}", style) != style for seed in seeds):
        raise InputError(f"{folder} holds these episodes in another look than {style}; choose other seeds")
    try:
        for count, seed in enumerate(progress(seeds, "Rendering"), 1):
            if f"episode_{seed}" in recorded:
                continue
            rng = np.random.default_rng([seed, 0])
            if rng.random() < conflict_share:
                endings = conflict(rng, highway=highway)
                scenes = [endings["crash"], endings[rng.choice(["near_miss", "safe"])]]
            else:
                scenes = [drive(rng, drive_seconds, "highway" if highway else None)]
            clips += _render_episode(folder, seed, scenes, style, size, bridge_share)
            if count % 50 == 0:
                write_clips(folder, clips)
    finally:
        if clips:
            write_clips(folder, clips)
    return clips


def _render_episode(
    folder: Path,
    seed: int,
    scenes: Sequence[Scene],
    style: str | None,
    size: tuple[int, int],
    bridge_share: float,
) -> list[Clip]:
    """Write scenes on one street as videos with their targets, in the seed's look and through its camera."""
    rng, street = np.random.default_rng([seed, 5]), scenes[0].street
    dash, look, clips = DashCamera(rng, size, bridge_share), random_look(seed, style), []
    clearings = [(x, y, rng.uniform(15, 50)) for x, y, _ in street.pose(np.array(street.crossings), 0.0)]
    quality = int(rng.integers(17, 29))
    with Camera(street.lanes(), look, dash.lens, clearings) as camera:
        for scene in (scene for scene in scenes if len(scene.shown) >= SHORTEST):
            path = folder / f"{seed:06d}_{scene.name}.mp4"
            with staged(path, overwrite=True) as draft, VideoWriter(draft, 1 / DT, quality) as video:
                _film(scene, camera, dash, video).save(targets_path(path))
            crashed = scene.others and first_contact(street, scene.ego, scene.others[0]) is not None
            impact = round(len(scene.shown) * DT, 1) if crashed else None
            clips.append(Clip(path, impact, f"episode_{seed}", look.style))
    return clips


def _film(scene: Scene, camera: Camera, dash: DashCamera, video: VideoWriter) -> Targets:
    ego, shake = scene.street.place(scene.ego), dash.shake(scene.ego)
    poses = np.reshape([scene.street.place(other) for other in scene.others], (-1, len(ego), 3))
    sizes = np.reshape([other.size for other in scene.others], (-1, 3))
    is_vehicle = np.array([other.is_vehicle for other in scene.others], bool)
    ids = [str(index) for index in range(len(poses))]
    # The rate at which each mover grows in the image: the inverse of the time until it draws level.
    ahead = ((poses - ego)[..., :2] * np.stack([np.cos(ego[:, 2]), np.sin(ego[:, 2])], -1)).sum(-1)
    depth = ahead - camera.lens.mount[0] - np.abs(np.cos(poses[..., 2] - ego[:, 2])) * sizes[:, :1] / 2
    looming = encode_rate(-np.diff(depth, prepend=depth[:, :1]) / DT / depth.clip(1))
    contacts = time_to_contact(scene)
    maps, soonest = [], contacts.min(axis=1, initial=np.inf)
    for row, step in enumerate(scene.shown):
        actors = Objects(step * DT, ids, poses[:, step] * (1, 1, 0), poses[:, step, 2], sizes, is_vehicle)
        position, (yaw, pitch, roll) = ego[step] * (1, 1, 0), shake[step] + (ego[step, 2], 0, 0)
        image = dash.distort(camera.render_with_mask(position, yaw, actors, pitch, roll))
        video.write(dash.develop(image))
        threat = 255 * np.clip(THREAT_WITHIN - contacts[row], 0, 1)
        view = camera.lens.view(position, yaw, pitch, roll)
        painted = dash.distort(_paint_boxes(view, dash, actors, np.stack([looming[:, step], threat], 1)))
        painted[..., 0] = 255
        cover = (255 - image[..., 3]) * dash.uncovered
        covered = cv2.multiply(painted, cv2.cvtColor(cover, cv2.COLOR_GRAY2BGRA), scale=1 / 255)
        small = cv2.resize(covered, None, fx=1 / MAP_SHRINK, fy=1 / MAP_SHRINK, interpolation=cv2.INTER_AREA)
        maps.append(small[..., : len(MAP_NAMES)])
        if soonest[row] < THREAT_WITHIN - 0.5 and small[..., 2].max() < 8:
            soonest[row] = np.nan  # the danger is out of sight, so this frame can teach nothing
    return Targets(np.arange(len(maps)) * DT, soonest, np.array(maps))


def _paint_boxes(view: Floats, dash: DashCamera, actors: Objects, values: Floats) -> Pixels:
    """Each actor's two values in channels 1 and 2, over the outline of its box, nearer actors on top."""
    width, height = dash.lens.width, dash.lens.height
    canvas = np.zeros((height, width, 4), np.uint8)
    local = _CORNERS * actors.size[:, None]
    cos, sin = np.cos(actors.yaw)[:, None], np.sin(actors.yaw)[:, None]
    turned = [
        local[..., 0] * cos - local[..., 1] * sin,
        local[..., 0] * sin + local[..., 1] * cos,
        local[..., 2],
    ]
    clip = (np.stack(turned, -1) + actors.position[:, None]) @ view[:, :3].T + view[:, 3]
    pixels = (clip[..., :2] / clip[..., 3:].clip(0.2) + 1) * (width / 2, height / 2)
    low, high = (edge.clip(0, (width, height)).astype(int) for edge in (pixels.min(1) - 1, pixels.max(1) + 2))
    for index in np.argsort(-clip[..., 3].mean(axis=1)):
        if clip[index, :, 3].max() > 0.2 and (low[index] < high[index]).all():
            cv2.rectangle(canvas, low[index].tolist(), high[index].tolist(), (0, *values[index], 0), -1)
    return canvas
