"""A data set of CARLA episodes across towns and weathers, which can be interrupted and resumed."""

import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import carla

from explicit_da_ros.errors import InputError
from explicit_da_ros.progress import progress
from explicit_da_ros.recordings.clips import INDEX, Clip, read_clips, write_clips
from explicit_da_ros.recordings.tracks import Tracks
from explicit_da_ros.recordings.video import VideoWriter
from explicit_da_ros.simulation.carla_client.episode import FRAME_RATE, Episode, drive_episode
from explicit_da_ros.simulation.carla_client.server import own_clock
from explicit_da_ros.simulation.track_folder import TrackFolder


def record_carla(
    client: carla.Client,
    folder: Path,
    towns: Sequence[str],
    weathers: Sequence[str],
    seeds: Sequence[int],
    seconds: float,
    vehicles: int,
    manager_port: int,
) -> None:
    """Record each seed once, dealing the seeds out over every pair of town and weather."""
    presets = [name for name in dir(carla.WeatherParameters) if name[0].isupper()]
    if unknown := [name for name in weathers if name not in presets]:
        raise InputError(f"CARLA has no weather {unknown[0]!r}; it has {', '.join(presets)}")
    for number, town in enumerate(towns):
        tracks = TrackFolder(folder, town)
        plan = {}
        for seed in seeds:
            weather = weathers[seed // len(towns) % len(weathers)]
            name = f"{town}_{weather}_{seed:06d}"
            if seed % len(towns) == number and not tracks.holds(name):
                plan[name] = weather
        if not plan:
            continue
        with own_clock(client, town, manager_port) as manager:
            tracks.keep_map(client.get_world().get_map().to_opendrive())
            for name, weather in progress(plan.items(), f"Recording {town}"):
                client.get_world().set_weather(getattr(carla.WeatherParameters, weather))
                with tempfile.TemporaryDirectory(prefix=".recording.", dir=folder) as scratch:
                    draft = Path(scratch, f"{name}.mp4")
                    with VideoWriter(draft, FRAME_RATE) as video:
                        seed = zlib.crc32(name.encode())
                        episode = drive_episode(client, manager, seed, seconds, vehicles, video.write)
                    if episode.usable:
                        _add_clip(folder, draft, episode, f"{town}_{weather}")
                # Last, because its table is what marks an episode as done.
                tracks.add(name, Tracks.from_frames(episode.tracks))


def _add_clip(folder: Path, draft: Path, episode: Episode, domain: str) -> None:
    clip = Clip(folder / draft.name, episode.impact_time, draft.stem, domain)
    others = [old for old in read_clips(folder) if old.path != clip.path] if (folder / INDEX).exists() else []
    draft.replace(clip.path)
    write_clips(folder, [*others, clip])
