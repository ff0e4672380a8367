"""Seeded CARLA traffic that changes lanes. Nothing here ticks the server."""

import random

import carla

CLEARANCE = 12.0  # m kept free around the ego vehicle


class Traffic:
    """Vehicles on the Traffic Manager's autopilot. `remove` takes away all that were added."""

    def __init__(self, client: carla.Client, manager: carla.TrafficManager, seed: int) -> None:
        self._client, self._manager, self._random = client, manager, random.Random(seed)
        self.world = client.get_world()
        self.vehicles: list[carla.Vehicle] = []
        manager.set_random_device_seed(seed)
        manager.set_hybrid_physics_mode(False)  # it would teleport distant vehicles
        library = self.world.get_blueprint_library().filter("vehicle.*")
        cars = [car for car in library if car.get_attribute("number_of_wheels").as_int() == 4]
        self._blueprints = sorted(cars, key=lambda car: car.id)  # the server's order is not fixed
        self.places = self.world.get_map().get_spawn_points()

    def add(self, place: carla.Transform, model: str | None = None) -> carla.Vehicle | None:
        """One vehicle, or None if the place is taken."""
        library = self.world.get_blueprint_library()
        blueprint = library.find(model) if model else self._random.choice(self._blueprints)
        # The bridge takes any vehicle whose role is part of the ego's name for an ego vehicle.
        blueprint.set_attribute("role_name", "explicit-da traffic")
        vehicle = self.world.try_spawn_actor(blueprint, place)
        if vehicle is not None:
            self.vehicles.append(vehicle)
            vehicle.set_autopilot(True, self._manager.get_port())
        return vehicle

    def surround(self, centre: carla.Location, count: int, lane_change_percentage: float) -> None:
        """Add up to `count` vehicles, at random among the places nearest to `centre`."""
        free = [place for place in self.places if place.location.distance(centre) > CLEARANCE]
        nearest = sorted(free, key=lambda place: place.location.distance(centre))[: 2 * count]
        self._random.shuffle(nearest)
        wanted = len(self.vehicles) + count
        for place in nearest:
            if len(self.vehicles) < wanted and (vehicle := self.add(place)) is not None:
                self._manager.auto_lane_change(vehicle, True)
                self._manager.random_left_lanechange_percentage(vehicle, lane_change_percentage)
                self._manager.random_right_lanechange_percentage(vehicle, lane_change_percentage)
                # Percent under the speed limit. Mixed speeds make drivers overtake.
                self._manager.vehicle_percentage_speed_difference(vehicle, self._random.uniform(-10, 40))

    def remove(self) -> None:
        vehicles, self.vehicles = self.vehicles, []
        try:
            # First off the autopilot, whose thread fails on a vehicle that vanishes under it.
            for vehicle in vehicles:
                vehicle.set_autopilot(False, self._manager.get_port())
        finally:
            self._client.apply_batch_sync([carla.command.DestroyActor(one.id) for one in vehicles], False)
