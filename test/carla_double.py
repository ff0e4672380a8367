"""A stand-in for a CARLA server. Every call is checked against the signature in the real `carla` wheel."""

import fnmatch
import functools
import re
from types import SimpleNamespace

import carla
import numpy as np

from explicit_da_ros.road.opendrive_writer import highway

REAL_CLIENT = carla.Client  # tests replace that name
PLAIN = {"str": str, "int": int, "float": (int, float), "bool": bool, "list": list, "object": object}


def _accepts(signature, arguments, keywords):
    """Whether a call fits a line such as `f( (World)arg1, (str)name [, (bool)flag=True]) -> None`."""
    listed = re.findall(r"(\[?),? ?\((\w+)\)(\w+)", signature.partition(" -> ")[0])[1:]
    given = dict(zip((name for _, _, name in listed), arguments, strict=False)) | keywords
    if len(given) != len(arguments) + len(keywords) or given.keys() - {name for _, _, name in listed}:
        return False
    for optional, kind, name in listed:
        if name in given:
            wanted = PLAIN.get(kind) or getattr(carla, kind)
            if not issubclass(getattr(given[name], "real_class", type(given[name])), wanted):
                return False
        elif not optional:
            return False
    return True


def imitating(real):
    """Let a class have only methods that `real` has, callable only as the real ones are."""

    def guard(name, method):
        signatures = [line for line in getattr(real, name).__doc__.splitlines() if " -> " in line]

        @functools.wraps(method)
        def checked(self, *arguments, **keywords):
            fits = any(_accepts(signature, arguments, keywords) for signature in signatures)
            assert fits, f"{real.__name__}.{name}{arguments}{keywords} fits none of {signatures}"
            return method(self, *arguments, **keywords)

        return checked

    def decorate(fake):
        for name, member in list(vars(fake).items()):
            if isinstance(member, property):
                assert hasattr(real, name), name
            elif not name.startswith("_"):
                setattr(fake, name, guard(name, member))
        fake.real_class = real
        return fake

    return decorate


def _copy(settings):
    names = ("synchronous_mode", "no_rendering_mode")
    return carla.WorldSettings(
        *(getattr(settings, name) for name in names), settings.fixed_delta_seconds or 0.0
    )


class Server:
    """Vehicles drive along CARLA's +x, drifting to +y. `on_tick(server, ego's age)` scripts events."""

    def __init__(self):
        self.settings, self.weather = carla.WorldSettings(), carla.WeatherParameters.Default
        self.episode, self.frame, self.last_id, self.ego_frame = 1, 0, 0, 0
        self.actors, self.calls, self.towns = {}, [], []
        self.manager_synchronous = self.ticked_by_another = self.down = False
        self.on_tick = lambda server, age: None

    def client(self, *arguments):
        assert _accepts(REAL_CLIENT.__init__.__doc__.strip(), arguments, {})
        return Client(self)

    def of_type(self, pattern):
        return [actor for actor in self.actors.values() if fnmatch.fnmatch(actor.kind, pattern)]

    def add(self, kind, transform, attributes):
        self.last_id += 1
        self.actors[self.last_id] = (Sensor if "sensor" in kind else Vehicle)()
        actor, place = self.actors[self.last_id], transform.location
        vars(actor).update(
            server=self, number=self.last_id, kind=kind, values=dict(attributes), callback=None
        )
        actor.x, actor.y, actor.autopilot = place.x, place.y, False
        return actor

    def collide(self, events=1):
        for _ in range(events):
            self.of_type("sensor.other.collision")[0].callback(SimpleNamespace(frame=self.frame))


@imitating(carla.Client)
class Client:
    def __init__(self, server):
        self.server = server

    def set_timeout(self, seconds):
        pass

    def get_world(self):
        if self.server.down:
            raise RuntimeError("time-out while waiting for the simulator")
        return World(self.server)

    def get_available_maps(self):
        self.get_world()
        return ["/Game/Carla/Maps/Town03", "/Game/Carla/Maps/Town04"]

    def load_world(self, map_name, reset_settings=True):
        server = self.server
        server.episode, server.actors = server.episode + 1, {}
        server.towns.append(map_name)
        server.weather = carla.WeatherParameters.CloudyNoon
        if reset_settings:
            server.settings = carla.WorldSettings()
        return World(server)

    def get_trafficmanager(self, port=8000):
        return TrafficManager(self.server, port)

    def apply_batch_sync(self, commands, do_tick=False):
        assert not do_tick
        for command in commands:
            assert isinstance(command, carla.command.DestroyActor)
            assert not self.server.actors.pop(command.actor_id).autopilot


@imitating(carla.World)
class World:
    def __init__(self, server):
        self._server, self._episode = server, server.episode

    @property
    def id(self):
        return self._episode

    def __getattr__(self, name):
        if name != "server":
            raise AttributeError(name)
        if self._episode != self._server.episode:
            raise RuntimeError("trying to access an expired episode")
        return self._server

    def get_settings(self):
        return _copy(self.server.settings)

    def apply_settings(self, settings):
        self.server.settings = _copy(settings)

    def get_weather(self):
        return self.server.weather

    def set_weather(self, weather):
        self.server.weather = weather

    def get_map(self):
        return Map()

    def get_blueprint_library(self):
        return BlueprintLibrary(map(Blueprint, BLUEPRINTS))

    def get_actors(self):
        return ActorList(self.server.actors.values())

    def try_spawn_actor(self, blueprint, transform):
        place = transform.location
        taken = any(
            np.hypot(car.x - place.x, car.y - place.y) < 3 for car in self.server.of_type("vehicle.*")
        )
        return None if taken else self.server.add(blueprint.id, transform, blueprint.values)

    def spawn_actor(self, blueprint, transform, attach_to):
        self.server.ego_frame = self.server.frame
        return self.server.add(blueprint.id, transform, blueprint.values)

    def wait_for_tick(self, seconds):
        if not self.server.ticked_by_another:
            raise RuntimeError("time-out while waiting for the simulator")

    def tick(self):
        server = self.server
        assert server.settings.synchronous_mode and server.manager_synchronous
        server.frame += 1
        for car in server.of_type("vehicle.*"):
            car.x, car.y = car.x + 0.5, car.y + 0.001
        server.on_tick(server, server.frame - server.ego_frame)
        for camera in server.of_type("sensor.camera.rgb"):
            assert "sensor_tick" not in camera.values
            for frame, blue in ((server.frame - 1, 0), (server.frame, 200)):  # a late image comes first
                pixels = np.full((48, 64, 4), (blue, 0, 0, 255), np.uint8)
                camera.callback(SimpleNamespace(frame=frame, height=48, width=64, raw_data=pixels.tobytes()))
        return server.frame

    def get_snapshot(self):
        return Snapshot(self.server)


@imitating(carla.WorldSnapshot)
class Snapshot:
    def __init__(self, server):
        self.server = server

    def find(self, actor_id):
        return self.server.actors.get(actor_id)


@imitating(carla.Map)
class Map:
    def to_opendrive(self):
        return highway()

    def get_spawn_points(self):
        return [carla.Transform(carla.Location(x, y)) for x in range(10, 400, 20) for y in (1.75, 5.25)]


@imitating(carla.ActorList)
class ActorList(list):
    def filter(self, pattern):
        return [actor for actor in self if fnmatch.fnmatch(actor.kind, pattern)]


BLUEPRINTS = {
    "vehicle.tesla.model3": {"number_of_wheels": 4, "role_name": "autopilot"},
    "vehicle.audi.tt": {"number_of_wheels": 4, "role_name": "autopilot"},
    "vehicle.yamaha.yzf": {"number_of_wheels": 2, "role_name": "autopilot"},
    "sensor.camera.rgb": {"image_size_x": 800, "image_size_y": 600, "fov": 90},
    "sensor.other.collision": {},
}


@imitating(carla.BlueprintLibrary)
class BlueprintLibrary(list):
    def filter(self, pattern):
        return [blueprint for blueprint in self if fnmatch.fnmatch(blueprint.id, pattern)]

    def find(self, name):
        return next(blueprint for blueprint in self if blueprint.id == name)


@imitating(carla.ActorBlueprint)
class Blueprint:
    def __init__(self, name):
        self.id, self.values = name, dict(BLUEPRINTS[name])

    def get_attribute(self, name):
        return SimpleNamespace(as_int=lambda: self.values[name])

    def set_attribute(self, name, value):
        assert name in self.values
        self.values[name] = value


@imitating(carla.Vehicle)
class Vehicle:
    @property
    def id(self):
        return self.number

    @property
    def attributes(self):
        return self.values

    @property
    def bounding_box(self):
        return carla.BoundingBox(carla.Location(), carla.Vector3D(2.3, 1.0, 0.75))

    def get_location(self):
        return carla.Location(self.x, self.y)

    def get_transform(self):
        return carla.Transform(self.get_location(), carla.Rotation(yaw=0.1))

    def set_autopilot(self, enabled, tm_port):
        self.autopilot = enabled


@imitating(carla.Sensor)
class Sensor:
    def listen(self, callback):
        self.callback = callback

    def stop(self):
        self.callback = None

    def destroy(self):
        assert self.callback is None, "stop a sensor before destroying it"
        del self.server.actors[self.number]


def _noting(name):
    def method(self, *arguments):
        self.server.calls.append((name, *(getattr(value, "kind", value) for value in arguments)))

    return method


@imitating(carla.TrafficManager)
class TrafficManager:
    def __init__(self, server, port):
        self.server, self.port = server, port

    def get_port(self):
        return self.port

    def set_synchronous_mode(self, mode):
        self.server.manager_synchronous = mode

    auto_lane_change = _noting("auto_lane_change")
    ignore_lights_percentage = _noting("ignore_lights_percentage")
    ignore_vehicles_percentage = _noting("ignore_vehicles_percentage")
    random_left_lanechange_percentage = _noting("random_left_lanechange_percentage")
    random_right_lanechange_percentage = _noting("random_right_lanechange_percentage")
    set_hybrid_physics_mode = _noting("set_hybrid_physics_mode")
    set_random_device_seed = _noting("set_random_device_seed")
    vehicle_percentage_speed_difference = _noting("vehicle_percentage_speed_difference")
