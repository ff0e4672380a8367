"""Real data, through `convert` and `play`, into nodes that run as processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ros_harness import wait_until
from rosgraph_msgs.msg import Clock
from vision_msgs.msg import Classification, Detection3DArray

from explicit_da_ros.nodes.processes import NodeProcesses
from explicit_da_ros.recordings.verdict_messages import decode_classification, decode_detections
from explicit_da_ros.road.opendrive_writer import highway

PATIENT = {"queue_depth": 10_000, "max_wait": 600}  # so that a busy machine drops nothing


@pytest.fixture
def nodes(probe, tmp_path):
    with NodeProcesses(probe.context, tmp_path / "logs") as processes:
        yield processes


def play(probe, bag, node, *options, rate):
    probe.status(node)  # discovery can take seconds, and until then the node's answers would be lost
    command = [sys.executable, "-c", "from explicit_da_ros.cli.main import main; main()", "play", bag]
    environment = {**os.environ, "ROS_DOMAIN_ID": str(probe.context.get_domain_id())}
    subprocess.run(
        [*command, *options, "--rate", str(rate), "--wait", "60", "--wait-for", node],
        env=environment,
        check=True,
    )


def assert_light_and_ends_cleanly(nodes, name):
    libraries = Path(f"/proc/{nodes.running[name].pid}/maps").read_text()
    assert not [heavy for heavy in ("libtorch", "/pandas/", "cv_bridge", "carla_msgs") if heavy in libraries]
    assert nodes.stop(name) == 0
    assert "Traceback" not in nodes.log(name)


def test_us101_over_dds_equals_predict(data, cli, probe, nodes, tmp_path):
    source = [data / "ngsim" / "us101_test.csv", "--map", data / "ngsim" / "us101.xodr"]
    answers = probe.listen(Detection3DArray, "/lane_change_node/output/lane_changes")
    clock = probe.listen(Clock, "/clock")
    nodes.start("lane_change_node", {**PATIENT, "use_sim_time": True})
    assert cli("convert", *source, "--out", tmp_path / "bag").returncode == 0
    assert cli("lane-change", "predict", *source, "--out", tmp_path / "offline.csv").returncode == 0
    offline = pd.read_csv(tmp_path / "offline.csv", dtype={"id": str})
    play(probe, tmp_path / "bag", "lane_change_node", rate=80)
    wait_until(lambda: len(answers) == offline.time.nunique(), timeout=120)

    live = {}
    for objects, scores in map(decode_detections, answers):
        live |= {(round(objects.time, 3), name): row for name, row in zip(objects.ids, scores, strict=True)}
    rows = [live[round(time, 3), name] for time, name in zip(offline.time, offline.id, strict=True)]
    np.testing.assert_allclose(rows, offline[["left", "follow", "right"]], atol=1e-4)
    assert offline.follow.notna().mean() > 0.95
    assert clock
    assert_light_and_ends_cleanly(nodes, "lane_change_node")


def test_a_real_clip_over_dds_equals_predict(data, cli, probe, nodes, tmp_path):
    clip = data / "clips" / "dad_testing_000830.mp4"
    answers = probe.listen(Classification, "/collision_node/output/collision")
    nodes.start("collision_node", PATIENT)
    assert cli("convert", clip, "--out", tmp_path / "bag").returncode == 0
    assert cli("collision", "predict", clip, "--out", tmp_path / "offline.csv").returncode == 0
    offline = pd.read_csv(tmp_path / "offline.csv")
    play(probe, tmp_path / "bag", "collision_node", rate=2)
    wait_until(lambda: len(answers) == len(offline))
    live = [dict(results).get("collision", np.nan) for _, results in map(decode_classification, answers)]
    np.testing.assert_allclose(live, offline.probability, atol=1e-4)
    assert offline.probability.notna().mean() > 0.5
    assert_light_and_ends_cleanly(nodes, "collision_node")


@pytest.mark.parametrize("map_is_lost", [False, True])
def test_a_bag_played_from_5_s_keeps_its_map_or_is_rescued_by_a_map_file(
    cli, probe, nodes, tmp_path, map_is_lost
):
    (road := tmp_path / "road.xodr").write_text(highway())
    (tmp_path / "car.csv").write_text(
        "time,id,x,y\n" + "".join(f"{k / 10},1,{2 * k},-5\n" for k in range(70))
    )
    cli("convert", tmp_path / "car.csv", "--map", road, "--out", tmp_path / "bag")
    answers = probe.listen(Detection3DArray, "/lane_change_node/output/lane_changes")
    nodes.start("lane_change_node", {**PATIENT, "map_file": road if map_is_lost else ""})
    options = ["--start", "5"] + ["--topic", "/carla/ego_vehicle/objects"] * map_is_lost
    play(probe, tmp_path / "bag", "lane_change_node", *options, rate=2)
    wait_until(lambda: len(answers) == 20)
    assert decode_detections(answers[0])[0].time == 5.0
    assert decode_detections(answers[-1])[1][0, 1] > 0.5


def test_a_node_that_cannot_start_says_why_in_one_line(nodes):
    nodes.start("collision_node", {"model": "nowhere"})
    assert nodes.running["collision_node"].wait(60) == 1
    assert nodes.log("collision_node").startswith("error: nowhere is not a model bundle")
