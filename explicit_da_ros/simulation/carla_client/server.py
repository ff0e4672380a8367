"""Reaching a CARLA server, and leaving it as it was found."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import carla

from explicit_da_ros.errors import InputError

STEP = 0.05  # s; the bridge's default
LISTEN_TIME = 2.0  # s spent finding out whether another client is ticking


def connect(host: str, port: int, timeout: float) -> carla.Client:
    client = carla.Client(host, port)
    client.set_timeout(timeout)
    return client


@contextmanager
def own_clock(client: carla.Client, town: str, manager_port: int) -> Iterator[carla.TrafficManager]:
    """Load a town, which only this client then ticks. The server's settings come back on every way out."""
    towns = sorted(name.rpartition("/")[2] for name in client.get_available_maps())
    if town not in towns:
        raise InputError(f"the CARLA server has no town {town!r}; it has {', '.join(towns)}")
    world = client.get_world()
    original, weather = world.get_settings(), world.get_weather()
    if original.synchronous_mode and _is_ticked(world):
        raise InputError("another client, such as the ROS bridge, is ticking the CARLA server; stop it first")
    with ExitStack() as undo:
        # Loading a town makes `world` stale, so ask for the current one.
        undo.callback(lambda: client.get_world().apply_settings(original))
        undo.callback(lambda: client.get_world().set_weather(weather))
        settings = world.get_settings()
        settings.synchronous_mode, settings.fixed_delta_seconds, settings.no_rendering_mode = (
            True,
            STEP,
            False,
        )
        world.apply_settings(settings)
        client.load_world(town, reset_settings=False)
        manager = client.get_trafficmanager(manager_port)
        undo.callback(manager.set_synchronous_mode, False)
        manager.set_synchronous_mode(True)
        yield manager


def _is_ticked(world: carla.World) -> bool:
    try:
        world.wait_for_tick(LISTEN_TIME)
    except RuntimeError:
        return False
    return True
