"""The converter in front of the base LSTM, and its way into and out of a bundle."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from explicit_da_ros.adaptation.converters import Adapted, Classifier, Recurrent, SequenceConverter
from explicit_da_ros.bundle.modules import Export, load_weights, save_bundle
from explicit_da_ros.bundle.store import Bundle, sha256
from explicit_da_ros.lane_change.features import Feature
from explicit_da_ros.lane_change.labels import CLASSES
from explicit_da_ros.lane_change.model_settings import ModelSettings

SOURCE_FILE = "source.safetensors"


def new_reader(features: Sequence[Feature], size: int) -> Recurrent:
    return Recurrent([feature.centre for feature in features], [feature.scale for feature in features], size)


def new_base(settings: ModelSettings) -> Classifier:
    reader = new_reader(settings.features[: settings.moved], settings.base_size)
    return Classifier(reader, nn.Linear(settings.base_size, len(CLASSES)))


def new_converter(settings: ModelSettings) -> SequenceConverter:
    return SequenceConverter(
        new_reader(settings.features, settings.converter_size), settings.moved, settings.transform
    )


def load_network(bundle: Bundle) -> Adapted:
    settings = bundle.settings(ModelSettings)
    network = Adapted(new_converter(settings), new_base(settings))
    load_weights(bundle, network)
    return network


class Step(nn.Module):
    """One 10 Hz step of n vehicles. `state` is (n, 2 * converter_size + 2 * base_size), zero at first."""

    def __init__(self, network: Adapted) -> None:
        super().__init__()
        assert isinstance(network.converter, SequenceConverter) and isinstance(network.base.body, Recurrent)
        self.converter, self.body, self.head = network.converter, network.base.body, network.base.head
        self.sizes = 2 * [self.converter.reader.lstm.hidden_size] + 2 * [self.body.lstm.hidden_size]

    def forward(self, features: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        a, b, c, d = (part.contiguous() for part in state[None].split(self.sizes, -1))
        converted, matrices, converter_state = self.converter.resume(features[:, None], (a, b))
        hidden, base_state = self.body.resume(converted, (c, d))
        state = torch.cat([*converter_state, *base_state], -1).squeeze(0)
        converted = torch.cat([converted.squeeze(1), features[:, self.converter.moved :]], -1)
        return self.head(hidden.squeeze(1)).softmax(-1), converted, matrices.squeeze(1), state


def frozen_hash(network: Adapted) -> str:
    """Of the base LSTM's weights, which no adaptation changes."""
    weights = {name: value.cpu().clone() for name, value in network.base.body.state_dict().items()}
    return sha256(safetensors.torch.save(weights))


def save_network(
    path: Path,
    network: Adapted,
    settings: ModelSettings,
    training: Mapping[str, Any],
    source: bytes,
    overwrite: bool,
) -> None:
    """`source` holds the source domain's drives, from which later adaptations take their correspondences."""
    step = Step(network.cpu())
    inputs = {"features": torch.zeros(2, len(settings.features)), "state": torch.zeros(2, sum(step.sizes))}
    outputs = ("probabilities", "converted", "matrices", "next_state")
    graph = Export(step, inputs, outputs, dict.fromkeys([*inputs, *outputs], 0))
    training = {**training, "frozen_sha256": frozen_hash(network)}
    save_bundle(
        path, "lane_change", settings, training, network, {"step": graph}, {SOURCE_FILE: source}, overwrite
    )
