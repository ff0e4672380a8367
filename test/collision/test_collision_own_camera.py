"""The way from a user's own clips to a running node."""

import pytest

from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.recordings.clips import read_clips
from explicit_da_ros.recordings.image_messages import encode_image
from explicit_da_ros.recordings.verdict_messages import decode_classification
from explicit_da_ros.recordings.video import read_frames


def test_record_transfer_and_run_the_node(cli, probe, tmp_path):
    from ros_harness import wait_until
    from sensor_msgs.msg import Image
    from vision_msgs.msg import Classification

    from explicit_da_ros.nodes.collision_node import CollisionNode

    clips, model = tmp_path / "clips", tmp_path / "model"
    recording = ("--source", "simulator", "--episodes", 6, "--seed", 9, "--seconds", 5, "--vehicles", 2)
    assert cli("record", "--out", clips, *recording).returncode == 0
    done = cli("collision", "transfer", clips, "--out", model, "--steps", 4)
    assert done.returncode == 0, done.stderr

    frames = list(read_frames(read_clips(clips)[0].path))[:16]
    answers = probe.listen(Classification, "/collision_node/output/collision")
    probe.host(CollisionNode, model=str(model), queue_depth=100, max_wait=600.0)
    camera = probe.publisher(Image, "/collision_node/input/image")
    for frame in frames:
        camera.publish(encode_image(frame, "front"))
    wait_until(lambda: len(answers) == len(frames))
    published = dict(decode_classification(answers[-1])[1])["collision"]
    mine, shipped = (
        [*map(CollisionPredictor(path).update, frames)][-1].probability for path in (model, None)
    )
    assert published == pytest.approx(mine, rel=1e-6)
    assert published != pytest.approx(shipped, rel=1e-6)
