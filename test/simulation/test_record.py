import signal

import numpy as np
import pytest

from explicit_da_ros.recordings.clips import read_clips
from explicit_da_ros.recordings.track_sources import load_tracks
from explicit_da_ros.recordings.video import read_frames


@pytest.fixture
def record(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # leave pytest's own handlers alone
    return lambda *options: cli(
        "record", "--out", tmp_path / "set", "--seconds", 6, "--vehicles", 5, *options
    )


def assert_left_as_found(server):
    assert not server.actors
    assert not server.settings.synchronous_mode and not server.settings.fixed_delta_seconds
    assert not server.manager_synchronous
    assert server.weather == type(server.weather).Default


def test_the_double_refuses_calls_that_the_real_client_would(carla_server):
    client = carla_server.client("localhost", 2000)
    for call in (
        lambda: client.set_timeout("4"),
        lambda: client.load_world("Town04", keep=True),
        client.load_world,
    ):
        with pytest.raises(AssertionError, match="fits none"):
            call()


def test_safe_drives_cover_towns_and_weathers_in_the_maps_own_frame(carla_server, record, tmp_path):
    options = ["--town", "Town03", "--town", "Town04", "--weather", "ClearNoon", "--weather", "WetNoon"]
    assert "0 crash clips, 4 safe clips and 4 track tables" in record("--episodes", 4, *options).stdout
    clips = read_clips(tmp_path / "set")
    assert len({clip.domain for clip in clips}) == len({clip.group for clip in clips}) == 4
    frames = list(read_frames(clips[0].path))
    assert len(frames) == 30  # the last 3 s are not known to be safe
    assert all(abs(frame.pixels.mean(axis=(0, 1)) - (200, 0, 0)).max() < 8 for frame in frames)
    folder = tmp_path / "set" / "tracks"
    tracks, lane_map = load_tracks(folder / "Town04" / "Town04_WetNoon_000003.csv", folder / "Town04.xodr")
    assert len(set(tracks.ids)) == 6
    assert (abs(lane_map.match(tracks.position, tracks.yaw).offset) < 0.2).all()
    np.testing.assert_allclose(tracks.yaw, -np.radians(0.1), atol=1e-5)
    assert_left_as_found(carla_server)


def test_thirty_events_of_one_contact_make_one_clip_that_ends_before_it(carla_server, record, tmp_path):
    carla_server.on_tick = lambda server, age: server.collide(30) if age >= 21 + 80 else None
    assert record("--episodes", 1, "--town", "Town04").returncode == 0
    (clip,) = read_clips(tmp_path / "set")
    assert clip.impact_time == 4.0
    assert [frame.time for frame in read_frames(clip.path)][-1] == 3.9


def test_a_contact_while_settling_gives_no_clip_and_a_readable_table(carla_server, record, tmp_path):
    carla_server.on_tick = lambda server, age: server.collide()
    assert "0 crash clips" in record("--episodes", 1, "--town", "Town04").stdout
    (table,) = tmp_path.glob("set/tracks/*/*.csv")
    assert len(load_tracks(table, table.parent.with_suffix(".xodr"))[0]) == 6


def test_boxes_that_overlap_without_an_event_are_not_called_safe(carla_server, record):
    def touch(server, age):
        ego, other = server.of_type("vehicle.*")[:2]
        if age == 130:
            other.x, other.y = ego.x + 4, ego.y

    carla_server.on_tick = touch
    assert "0 crash clips, 0 safe clips and 1 track" in record("--episodes", 1, "--town", "Town04").stdout


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, RuntimeError("time-out")])
def test_an_interruption_restores_the_server_and_the_next_run_resumes(
    carla_server, record, tmp_path, interruption
):
    def interrupt(server, _):
        if server.frame == 200:
            raise interruption

    carla_server.on_tick = interrupt
    assert record("--episodes", 3, "--town", "Town04").returncode != 0
    assert_left_as_found(carla_server)
    assert len(read_clips(tmp_path / "set")) == len(list((tmp_path / "set").rglob("*.mp4"))) == 1
    assert "3 safe clips" in record("--episodes", 3, "--town", "Town04").stdout
    assert carla_server.frame == 200 + 2 * 140


def test_a_server_that_another_client_ticks_is_left_alone(carla_server, record):
    carla_server.settings.synchronous_mode = carla_server.ticked_by_another = True
    assert "another client" in record().stderr
    assert not carla_server.towns


@pytest.mark.parametrize(
    ("options", "cause"), [(["--town", "Town99"], "no town"), (["--weather", "Hail"], "no weather")]
)
def test_an_unknown_town_or_weather_is_named(carla_server, record, options, cause):
    assert cause in record(*options).stderr
    assert_left_as_found(carla_server)


def test_an_absent_server_is_named(carla_server, record):
    carla_server.down = True
    assert "CARLA at localhost:2000: time-out" in record().stderr


def test_the_embedded_simulator_gives_the_same_layout(record, tmp_path):
    pytest.importorskip("libsumo")
    assert record("--source", "simulator", "--episodes", 2).returncode == 0
    folder = tmp_path / "set" / "tracks"
    tracks, lane_map = load_tracks(folder / "highway" / "000000.csv", folder / "highway.xodr")
    assert (lane_map.match(tracks.position, tracks.yaw).lane >= 0).mean() > 0.99
    assert len({clip.group for clip in read_clips(tmp_path / "set")}) == 2
