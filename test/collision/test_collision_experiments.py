import numpy as np
import pandas as pd
import pytest
from collision_footage import write_footage
from scipy.linalg import sqrtm

from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.collision.bundles import load_network
from training import collision_similarity, collision_table_4


def test_table_4_in_its_quick_size(tmp_path):
    episodes = {"day": 2, "overcast": 2, "dusk": 1, "snow": 1, "night": 1}
    folders = [
        write_footage(tmp_path / look, count, look, 10 * n)
        for n, (look, count) in enumerate(episodes.items())
    ]
    collision_table_4.main(folders, tmp_path / "out", size=collision_table_4.Size.quick, seeds=1)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert len(runs) == 4 * 4
    assert runs["value"].between(-1, 100).all()
    assert Bundle.open(tmp_path / "out" / "model", "collision").description.settings["encoder"] == "inception"


def test_the_frechet_distance_equals_its_usual_formula():
    first, second = np.random.default_rng(0).normal([[[0]], [[1]]], [[[1]], [[2]]], (2, 40, 5))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = ((first.mean(0) - second.mean(0)) ** 2).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert collision_similarity.frechet_distance(first, second) == pytest.approx(expected)


def test_similarity_falls_and_confidence_rises_as_a_car_comes_near(monkeypatch):
    far, *_, near = collision_similarity.ELEMENTS["Distance"]
    monkeypatch.setattr(collision_similarity, "ELEMENTS", {"Distance": [far, near]})
    network = load_network(Bundle.open(None, "collision"))
    levels, own_maps = collision_similarity.study(
        network, lambda pictures: pictures.mean(axis=(1, 3)), looks=1
    )
    assert levels["Cosine"][0] > levels["Cosine"][1]
    assert levels["Confidence, %"][0] < 50 < levels["Confidence, %"][1]
    assert "| grad_cam |" in collision_similarity.table_of(own_maps, ["Map"])
