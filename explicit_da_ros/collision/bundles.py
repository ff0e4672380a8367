"""Collision networks into and out of bundles."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from explicit_da_ros.bundle.modules import Export, load_weights, save_bundle, torch_graph
from explicit_da_ros.bundle.store import Bundle, Graph
from explicit_da_ros.collision.network import CollisionNetwork
from explicit_da_ros.collision.settings import CollisionSettings


def save_network(
    path: Path, network: CollisionNetwork, training: Mapping[str, Any], overwrite: bool = False
) -> None:
    network, shape = copy.deepcopy(network).cpu().eval(), network.settings.input
    inputs = torch.zeros(1, shape.height, shape.width, shape.channels, dtype=torch.uint8)
    features = torch.zeros(1, shape.steps, network.encoder.features)
    graphs = {
        "encoder": Export(network.encoder, {"inputs": inputs}, ("features",)),
        "head": Export(network.head, {"features": features}, ("probability",)),
    }
    save_bundle(path, "collision", network.settings, training, network, graphs, overwrite=overwrite)


def load_network(bundle: Bundle) -> CollisionNetwork:
    network = CollisionNetwork(bundle.settings(CollisionSettings))
    load_weights(bundle, network)
    return network


def torch_graphs(bundle: Bundle, device: str) -> tuple[Graph, Graph]:
    network = load_network(bundle)
    return torch_graph(network.encoder, device), torch_graph(network.head, device)
