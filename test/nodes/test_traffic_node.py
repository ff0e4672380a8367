import pytest
from rclpy.parameter import Parameter

carla = pytest.importorskip("carla")

from explicit_da_ros.nodes.traffic_node import TrafficNode  # noqa: E402


def start(probe, seed=0):
    overrides = [Parameter("vehicles", value=8), Parameter("seed", value=seed)]
    return TrafficNode(context=probe.context, parameter_overrides=overrides)


def add_ego(server):
    return server.add(
        "vehicle.tesla.model3", carla.Transform(carla.Location(10, 1.75)), {"role_name": "ego_vehicle"}
    )


def test_it_waits_for_the_server_and_the_ego_never_ticks_and_cleans_up(probe, carla_server):
    node, carla_server.down = start(probe), True
    node.keep_traffic()
    assert "waiting for CARLA at localhost:2000" in node.health.status().message
    carla_server.down = False
    node.keep_traffic()
    assert "role 'ego_vehicle'" in node.health.status().message
    ego = add_ego(carla_server)
    node.keep_traffic()
    node.keep_traffic()
    others = [car for car in carla_server.actors.values() if car is not ego]
    assert len(others) == 8
    assert all(car.autopilot and car.get_location().distance(ego.get_location()) > 12 for car in others)
    assert (
        sum(call[0] == "random_left_lanechange_percentage" and call[2] > 0 for call in carla_server.calls)
        == 8
    )
    node.destroy_node()
    assert list(carla_server.actors.values()) == [ego]
    assert carla_server.frame == 0 and not carla_server.manager_synchronous


def test_a_new_town_gets_the_same_seeded_traffic(probe, carla_server):
    def traffic(node):
        carla_server.client("localhost", 2000).load_world("Town04")
        add_ego(carla_server)
        node.keep_traffic()
        return [(car.kind, car.x, car.y) for car in carla_server.actors.values()]

    node = start(probe)
    assert traffic(node) == traffic(node) != traffic(start(probe, seed=1))
