"""Each script's quick mode, on made-up data."""

import numpy as np
import pandas as pd
import pytest
from lane_change_builders import changer, joined, write_table

from explicit_da_ros.bundle.store import Bundle
from explicit_da_ros.road.opendrive_writer import highway
from training import lane_change_shipped, table_1_mnist, table_2_toy, table_3_ngsim


@pytest.fixture
def recording(tmp_path):
    tracks = joined(*(changer(str(i), side=i % 3 - 1, seconds=22, middle=17) for i in range(9)))
    (tmp_path / "road.xodr").write_text(highway())
    return write_table(tmp_path / "tracks.csv", tracks), tmp_path / "road.xodr"


def assert_table(folder, script):
    assert list(pd.read_csv(folder / "runs.csv").model) == [*script.METHODS, "A on B", "B on B"]
    assert "±" in (folder / "table.md").read_text(encoding="utf-8")
    assert (folder / "figure.png").stat().st_size > 5000


def test_table_1(tmp_path):
    images, labels = (
        np.random.default_rng(0).integers(256, size=(200, 28, 28), dtype=np.uint8),
        np.arange(200) % 10,
    )
    np.savez(tmp_path / "mnist.npz", x_train=images, y_train=labels, x_test=images[:20], y_test=labels[:20])
    table_1_mnist.main(tmp_path / "mnist.npz", tmp_path / "out", seeds=1, quick=True)
    assert_table(tmp_path / "out", table_1_mnist)


def test_table_2(tmp_path):
    table_2_toy.main(tmp_path / "out", seeds=1, quick=True)
    assert_table(tmp_path / "out", table_2_toy)


def test_table_3(tmp_path, recording):
    tracks, road = recording
    table_3_ngsim.main(tracks, tracks, tmp_path / "out", road, seeds=1, quick=True)
    assert_table(tmp_path / "out", table_3_ngsim)


def test_the_shipped_models_recipe(tmp_path, recording, capsys):
    tracks, road = recording
    lane_change_shipped.main(tracks, tmp_path / "out", road, folds=2, quick=True)
    assert "mirrored" in capsys.readouterr().out
    made, shipped = (Bundle.open(path, "lane_change").description for path in (tmp_path / "out", None))
    assert made.settings == shipped.settings
