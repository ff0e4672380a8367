import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from explicit_da_ros.adaptation.baselines import Coral
from explicit_da_ros.adaptation.converters import (
    Adapted,
    Classifier,
    ImageConverter,
    Recurrent,
    SequenceConverter,
)
from explicit_da_ros.adaptation.schedule import Schedule
from explicit_da_ros.adaptation.steps import Batch, adapt, correspondence_loss, pretraining_loss
from explicit_da_ros.adaptation.transforms import MatrixHead, transform_images

HALF_TURN = torch.diag(torch.tensor([-1.0, -1.0, 1.0]))


def sequence_model(features=2):
    torch.manual_seed(0)
    readers = [Recurrent([0.0] * features, [1.0] * features, 8) for _ in range(2)]
    return Adapted(SequenceConverter(readers[0], features), Classifier(readers[1], nn.Linear(8, 2)))


def draw_sequences():
    """The source domain is the target's, doubled and moved by 1."""
    inputs = torch.randn(16, 5, 2)
    partners = 2 * inputs + 1 + 0.1 * torch.randn(5, 16, 5, 2)
    return Batch(inputs, (inputs[..., 0] > 0).long(), torch.ones(16, 5), partners)


@given(st.integers(1, 6), st.sampled_from(["affine", "euclidean"]))
def test_matrices_start_at_the_identity_and_keep_their_kind(size, transform):
    head, hidden = MatrixHead(4, size, transform), torch.randn(3, 4)
    torch.testing.assert_close(head(hidden), torch.eye(size + 1).expand(3, -1, -1))
    nn.init.normal_(head.linear.weight)
    matrices = head(hidden).detach()
    torch.testing.assert_close(matrices[:, -1], torch.eye(size + 1)[-1].expand(3, -1))
    if transform == "euclidean":
        rotations = matrices[:, :-1, :-1]
        torch.testing.assert_close(rotations @ rotations.mT, torch.eye(size).expand(3, -1, -1))
        torch.testing.assert_close(rotations.det(), torch.ones(3))


def test_a_half_turn_turns_an_image():
    images = torch.rand(2, 3, 6, 8)
    torch.testing.assert_close(transform_images(HALF_TURN.expand(2, 3, 3), images), images.flip(-2, -1))


def test_losses_are_norms_and_skip_ignored_units():
    batch = Batch(torch.empty(0), torch.empty(0), torch.tensor([[1.0, 0.0]]), torch.zeros(5, 1, 2, 2))
    assert correspondence_loss(torch.tensor([[[3.0, 4.0], [9.0, 9.0]]]), batch) == 5
    assert (
        pretraining_loss(
            torch.tensor([1.0, 9.0]).view(1, 2, 1, 1) * torch.ones(3, 3), torch.zeros(3, 3), batch
        )
        == 3
    )


def test_pretraining_reaches_a_half_turn_from_the_identity():
    torch.manual_seed(0)
    model = Adapted(ImageConverter(1), Classifier(nn.Flatten(), nn.Linear(784, 2)))
    batch = Batch(torch.rand(8, 1, 28, 28), torch.zeros(8).long(), torch.ones(8), torch.empty(0))
    adapt(
        model, lambda: batch, Schedule(pretraining=150, correspondence=0, fine_tuning=0), lambda _: HALF_TURN
    )
    assert (model.converter.matrices(batch.inputs) - HALF_TURN).abs().max() < 0.1


def test_correspondences_alone_find_the_mapping():
    model = sequence_model()
    adapt(model, draw_sequences, Schedule(correspondence=150, fine_tuning=0, learning_rate=0.05))
    inputs = draw_sequences().inputs
    assert (model.converter(inputs) - (2 * inputs + 1)).abs().mean() < 0.05


@pytest.mark.parametrize(
    "mode, trained", [(0, {"base.head"}), (1, {"base.head", "converter"}), (2, {"base.head", "converter"})]
)
def test_each_mode_trains_only_its_layers(mode, trained):
    model = sequence_model()
    before = copy.deepcopy(model.state_dict())
    adapt(model, draw_sequences, Schedule(correspondence=0, fine_tuning=3, mode=mode, weight_decay=0.1))
    for name, value in model.state_dict().items():
        assert torch.equal(value, before[name]) != name.startswith(tuple(trained)), name


def test_only_mode_1_follows_the_correspondences():
    losses = []
    for mode in (1, 2):
        model, batch = sequence_model(), draw_sequences()
        adapt(
            model, draw_sequences, Schedule(correspondence=0, fine_tuning=60, mode=mode, learning_rate=0.05)
        )
        losses.append(correspondence_loss(model.converter(batch.inputs), batch))
    assert losses[0] < losses[1] / 3


def test_coral_gives_the_target_the_sources_mean_and_covariance():
    torch.manual_seed(0)
    source, target = (
        torch.randn(500, 3) @ torch.randn(3, 3) + 2,
        torch.randn(400, 3) * torch.tensor([1, 5, 0.2]),
    )
    converted = Coral(source, target, ridge=0)(target)
    np.testing.assert_allclose(converted.mean(0), source.mean(0), atol=1e-4)
    np.testing.assert_allclose(converted.T.cov(), source.T.cov(), atol=1e-4)
