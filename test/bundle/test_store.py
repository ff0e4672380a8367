import json

import numpy as np
import pytest
import torch

from explicit_da_ros.bundle.modules import Export, load_weights, save_bundle, torch_device, torch_graph
from explicit_da_ros.bundle.store import Bundle, sha256
from explicit_da_ros.errors import InputError
from explicit_da_ros.settings import Settings


def save(path, network=None, **options):
    network = network or torch.nn.Linear(3, 2)
    graph = Export(network, {"x": torch.zeros(1, 3)}, ("y",), {"x": 0, "y": 0})
    save_bundle(path, "collision", Settings(), {}, network, {"step": graph}, **options)
    return path


def edit_description(path, change):
    description = json.loads((path / "model.json").read_text())
    change(description)
    (path / "model.json").write_text(json.dumps(description))


def test_the_graph_and_the_weights_give_the_same_answers(tmp_path):
    bundle, network = Bundle.open(save(tmp_path / "model"), "collision"), torch.nn.Linear(3, 2)
    load_weights(bundle, network)
    x = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)
    np.testing.assert_allclose(bundle.onnx_graph("step")(x), torch_graph(network, "cpu")(x), atol=1e-6)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "step.onnx"])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"{ cut")])
def test_a_damaged_file_is_named(tmp_path, name, damage):
    damage(save(tmp_path / "model") / name)
    with pytest.raises(InputError, match=name):
        Bundle.open(tmp_path / "model", "collision").onnx_graph("step")


def test_a_graph_of_other_weights_is_refused(tmp_path):
    path, other = save(tmp_path / "model"), (save(tmp_path / "other") / "step.onnx").read_bytes()
    (path / "step.onnx").write_bytes(other)
    edit_description(path, lambda description: description["sha256"].update({"step.onnx": sha256(other)}))
    with pytest.raises(InputError, match="other weights"):
        Bundle.open(path, "collision").onnx_graph("step")


def test_the_wrong_task_and_a_newer_format_are_refused(tmp_path):
    path = save(tmp_path / "model")
    with pytest.raises(InputError, match="holds a collision model"):
        Bundle.open(path, "lane_change")
    edit_description(path, lambda description: description.update(format_version=99))
    with pytest.raises(InputError, match="format version 99"):
        Bundle.open(path, "collision")


def test_diverged_weights_do_not_replace_a_bundle(tmp_path):
    path, network = save(tmp_path / "model"), torch.nn.Linear(3, 2)
    before = Bundle.open(path, "collision")
    torch.nn.init.constant_(network.bias, float("nan"))
    with pytest.raises(InputError, match="diverged"):
        save(path, network, overwrite=True)
    assert Bundle.open(path, "collision") == before


@pytest.mark.parametrize(("name", "cause"), [("gpu", "unknown device"), ("cuda:99", "not available")])
def test_a_device_that_is_not_there_is_named(name, cause):
    with pytest.raises(InputError, match=cause):
        torch_device(name)
