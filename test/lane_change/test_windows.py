import numpy as np
import pytest
import torch

from explicit_da_ros.adaptation.steps import Batch
from explicit_da_ros.lane_change.features import PAPER_FEATURES
from explicit_da_ros.lane_change.labels import FOLLOW, LEFT, RIGHT
from explicit_da_ros.lane_change.lead_loss import lead_loss
from explicit_da_ros.lane_change.model_settings import ModelSettings
from explicit_da_ros.lane_change.source import SMOOTH, simulate_drives
from explicit_da_ros.lane_change.windows import Frames, Windows, priors

SETTINGS = ModelSettings(features=PAPER_FEATURES, moved=2)


@pytest.fixture(scope="module")
def frames():
    return Frames(simulate_drives(60, 0, SMOOTH), SETTINGS)


def test_partners_share_the_manoeuvre_and_the_moment_of_crossing(frames):
    batch = Windows(frames, frames.even_weights(), frames, seed=0)()
    places = batch.partners[..., 0]
    assert places.shape == (5, *batch.labels.shape)
    for side, boundary in ((LEFT, 0), (RIGHT, 1)):
        last = (batch.labels[:, :-1] == side) & (batch.labels[:, 1:] == FOLLOW)
        assert last.any() and (places[:, :, :-1][:, last] - boundary).abs().max() < 0.06
    assert (places[:, batch.labels == FOLLOW] - 0.5).abs().mean() < 0.05


def test_drawing_crossings_more_often_leaves_the_class_shares_unbiased(frames):
    weights = frames.even_weights()
    draw = Windows(frames, weights, None, seed=0)
    drawn = sum(np.bincount(b.labels.ravel(), b.weights.ravel()) for b in (draw() for _ in range(100)))
    assert 1 - drawn[FOLLOW] / drawn.sum() == pytest.approx((frames.ahead > 0).sum() / weights.sum(), rel=0.1)


def test_the_papers_weights_grow_towards_the_crossing(frames):
    weights, (step, _) = frames.paper_weights(), frames.crossings[0]
    assert weights[step - 1] / weights[step - 11] == pytest.approx(np.e)
    assert weights[step] == 0


def test_t2_sends_lane_keeping_to_the_centre_and_leaves_manoeuvres():
    batch = Batch(torch.zeros(1, 2, 2), torch.tensor([[FOLLOW, LEFT]]), torch.ones(1, 2), torch.empty(0))
    converted = priors(SETTINGS)["T2"](batch) @ torch.tensor([0.25, 1.0, 1.0])
    assert converted.tolist() == [[[0.5, 0, 1], [0.25, 1, 1]]]


def test_the_lead_loss_prefers_early_warnings_and_few_alarms():
    labels = torch.tensor([[FOLLOW] * 30 + [LEFT] * 30])
    batch = Batch(torch.empty(0), labels, torch.ones(1, 60), torch.empty(0))

    def loss(*lefts):
        logits = torch.tensor([-2.0, 0.0, -9.0]).repeat(1, 60, 1)
        logits[0, list(lefts), LEFT] = 2.0
        return lead_loss(logits, batch)

    # The first two have the same cross-entropy.
    assert loss(35) < loss(55) < loss(5, 55)
