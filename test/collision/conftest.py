import pytest
import torch
from collision_footage import write_footage

from explicit_da_ros.collision.bundles import save_network
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.settings import PRESETS


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    return write_footage(tmp_path_factory.mktemp("footage"), episodes=4)


@pytest.fixture(scope="session", params=PRESETS)
def untrained(request, tmp_path_factory):
    """A small network of each kind with lively random weights, and its bundle."""
    preset = PRESETS[request.param]
    torch.manual_seed(0)
    network = CollisionNetwork(
        preset.model_copy(update={"input": preset.input.model_copy(update={"width": 64, "height": 48})})
    ).eval()
    with torch.no_grad():
        network.head.dense[-1].weight *= 10
    path = tmp_path_factory.mktemp("bundle") / "model"
    save_network(path, network, {})
    return network, path
