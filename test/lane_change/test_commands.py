import csv
import json

import numpy as np
import pytest
import safetensors.numpy
from lane_change_builders import changer, joined, write_table

from explicit_da_ros.bundle.store import SHIPPED
from explicit_da_ros.road.opendrive_writer import highway

BRIEF = ("--pretraining", 2, "--correspondence", 2, "--fine-tuning", 3)


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    path = tmp_path_factory.mktemp("road") / "road.xodr"
    path.write_text(highway())
    return path


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """24 vehicles, seen by a sensor that is much noisier than any in training."""
    tracks = joined(*(changer(f"v{i}", side=i % 3 - 1, seconds=20, middle=9 + i / 4) for i in range(24)))
    tracks.position[:, 1] += np.random.default_rng(0).normal(0, 0.15, len(tracks))
    return write_table(tmp_path_factory.mktemp("tracks") / "tracks.csv", tracks)


@pytest.fixture
def run(cli, road):
    def lane_change(*arguments, status=0):
        result = cli("lane-change", *arguments, "--map", road)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return lane_change


def weights(bundle):
    return safetensors.numpy.load_file(bundle / "weights.safetensors")


def training(bundle):
    return json.loads((bundle / "model.json").read_text())["training"]


def test_predict_answers_each_row_in_the_files_order(run, tmp_path):
    tracks = changer("=1+1")[np.random.default_rng(0).permutation(140)]
    out = tmp_path / "out.csv"
    run("predict", write_table(tmp_path / "t.csv", tracks), "--out", out)
    header, *rows = csv.reader(out.read_text().splitlines())
    assert header == ["time", "id", "left", "follow", "right", "decision"]
    assert [float(row[0]) for row in rows] == pytest.approx(tracks.time)
    by_time = {float(row[0]): row[1:] for row in rows}
    assert by_time[0] == ["'=1+1", "", "", "", "unknown"]
    assert (by_time[3][-1], by_time[7.5][-1]) == ("follow", "left")
    assert "--overwrite" in run("predict", tmp_path / "t.csv", "--out", out, status=1)


def test_tracks_beside_the_map_are_named_as_the_cause(run, tmp_path):
    tracks = changer()
    tracks.position[:, 1] += 500
    path = write_table(tmp_path / "t.csv", tracks)
    assert "map's lanes" in run("predict", path, "--out", tmp_path / "out.csv")
    for command in ("evaluate", "explain", "adapt"):
        assert "map's lanes" in run(command, path, "--out", tmp_path / "result", status=1)
    assert not (tmp_path / "result").exists()


def test_adapt_helps_on_a_new_sensor_and_leaves_the_frozen_weights_bit_for_bit(run, table, tmp_path):
    output = run("adapt", table, "--out", tmp_path / "new", "--fine-tuning", 60)
    assert "is better" in output and "thin" in output and "Before" in output
    old, new = weights(SHIPPED / "lane_change"), weights(tmp_path / "new")
    assert any(name.startswith("base.body") for name in old)
    for name in old:
        assert (old[name].tobytes() == new[name].tobytes()) == name.startswith("base.body"), name
    assert training(tmp_path / "new")["frozen_sha256"] == training(SHIPPED / "lane_change")["frozen_sha256"]
    run("predict", table, "--model", tmp_path / "new", "--out", tmp_path / "out.csv")


def test_adapt_says_when_it_gained_nothing(run, table, tmp_path):
    assert "is no better" in run("adapt", table, "--out", tmp_path / "new", "--fine-tuning", 0)


def test_adapt_refuses_too_few_lane_changes_and_wrong_options(run, table, tmp_path):
    few = write_table(tmp_path / "few.csv", joined(changer("a"), changer("b", side=0)))
    assert "too thin" in run("adapt", few, "--out", tmp_path / "new", status=1)
    assert "--prior" in run("adapt", table, "--out", tmp_path / "new", "--pretraining", 5, status=1)
    assert "mode" in run("adapt", table, "--out", tmp_path / "new", "--mode", 3, status=1)


@pytest.mark.parametrize("transform, own_tracks", [("euclidean", False), ("softmax", True)])
def test_train_then_adapt_then_explain(run, table, tmp_path, transform, own_tracks):
    base, new = tmp_path / "base", tmp_path / "new"
    source = [table] if own_tracks else ["--drives", 20]
    run("train", *source, "--out", base, "--batches", 2, "--features", "paper", "--transform", transform)
    run("adapt", table, "--model", base, "--out", new, "--loss", "paper", *BRIEF)
    assert training(new)["adaptations"][0]["recipe"]["prior"] == "T2"
    run("explain", table, "--model", new, "--out", tmp_path / "pictures")
    summary = json.loads((tmp_path / "pictures/converter.json").read_text())
    assert summary["features"] == ["m", "v"]
    if transform == "euclidean":
        assert all(
            row["condition_95"] == pytest.approx(1, abs=1e-4) for row in summary["by_decision"].values()
        )


def test_evaluate_adds_up_several_files(run, table, tmp_path):
    other = write_table(tmp_path / "t.csv", changer("v0"))
    assert "Autoware" in run("evaluate", table, other, "--out", tmp_path / "result")
    summary = json.loads((tmp_path / "result/metrics.json").read_text())
    assert summary["crossings"] == 17 and len(summary["predictors"]) == 5
    assert (tmp_path / "result/curves.png").stat().st_size > 10_000


def test_explain_draws_the_vehicle_asked_for_whatever_its_id(run, tmp_path):
    path = write_table(tmp_path / "t.csv", joined(changer("a"), changer("$\\bad$", side=0)))
    assert "bad" in run("explain", path, "--vehicle", "$\\bad$", "--out", tmp_path / "pictures")
    assert {"vehicle.png", "converter.png"} <= {file.name for file in (tmp_path / "pictures").iterdir()}
    assert "'z'" in run("explain", path, "--vehicle", "z", "--out", tmp_path / "other", status=1)
