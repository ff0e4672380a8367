import threading
import time

import cv2
import numpy as np
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros_harness import wait_until
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Classification

from explicit_da_ros.collision.predictor import CollisionPredictor
from explicit_da_ros.nodes.collision_node import CollisionNode
from explicit_da_ros.recordings.cdr import Header, Writer, read_header
from explicit_da_ros.recordings.image_messages import decode_image, encode_image
from explicit_da_ros.recordings.message_types import IMAGE
from explicit_da_ros.recordings.stamped import Frame
from explicit_da_ros.recordings.verdict_messages import decode_classification

NODE = "collision_node"
CAMERA = f"/{NODE}/input/image"
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (160, 120))
FRAMES = [Frame(index * 0.05, np.roll(TEXTURE, index, axis=1)) for index in range(50)]


@pytest.fixture(scope="module")
def expected():
    verdicts = map(CollisionPredictor().update, FRAMES)
    return [verdict.probability if verdict else np.nan for verdict in verdicts]


def start(probe, **parameters):
    answers = probe.listen(Classification, f"/{NODE}/output/collision")
    probe.host(CollisionNode, **{"queue_depth": 100, "max_wait": 600.0, **parameters})
    return answers


def probabilities(answers, count):
    wait_until(lambda: len(answers) >= count)
    return [dict(decode_classification(raw)[1]).get("collision", np.nan) for raw in answers]


def test_every_image_is_answered_and_bad_ones_are_named_and_skipped(probe, expected):
    warnings = probe.listen(Classification, f"/{NODE}/output/warning", raw=False)
    drawn = probe.listen(Image, f"/{NODE}/debug/image")
    answers, camera = start(probe), probe.publisher(Image, CAMERA)
    messages = [encode_image(frame, "front") for frame in FRAMES]
    for message in messages[:25]:
        camera.publish(message)
    camera.publish(messages[25].replace(b"bgr8", b"zzz8"))
    assert probe.status(NODE, "zzz8", image_rejected=1)
    camera.publish(messages[25][:5000])
    assert probe.status(NODE, "bytes", image_rejected=2)
    for message in messages[25:]:
        camera.publish(message)
    np.testing.assert_allclose(probabilities(answers, 50), expected, atol=1e-6)
    assert [read_header(raw) for raw in answers] == [Header.at(frame.time, "front") for frame in FRAMES]
    assert [name for name, _ in decode_classification(answers[-1])[1]] == ["collision", "safe"]
    wait_until(lambda: len(warnings) == 50 and drawn)
    assert (len(warnings[0].results), len(warnings[-1].results)) == (0, 1)
    assert decode_image(drawn[-1], IMAGE).pixels.shape[2] == 3


def test_compressed_images_from_a_best_effort_camera(probe, expected):
    answers = start(probe, image_transport="compressed", reliability="best_effort")
    camera = probe.publisher(
        CompressedImage, CAMERA, QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    )
    for count, frame in enumerate(FRAMES, 1):
        png = cv2.imencode(".png", frame.pixels)[1].tobytes()
        fields = Writer().header(Header.at(frame.time, "front")).string("png").values("I", len(png))
        camera.publish(bytes(fields) + png)
        probabilities(answers, count)
    np.testing.assert_allclose(probabilities(answers, 50), expected, atol=1e-6)


def test_under_overload_the_newest_frame_is_taken_and_the_drops_are_counted(probe, monkeypatch):
    release, update = threading.Event(), CollisionPredictor.update
    monkeypatch.setattr(
        CollisionPredictor, "update", lambda *arguments: release.wait(60) and update(*arguments)
    )
    answers, camera = start(probe, max_wait=0.01), probe.publisher(Image, CAMERA)
    probe.listen(Image, f"/{NODE}/debug/image")
    large = np.zeros((1080, 1920, 4), np.uint8)
    for index in range(8):
        camera.publish(encode_image(Frame(index * 0.05, large, "bgra8"), "front"))
        camera.wait_for_all_acked()
        time.sleep(0.1)
    probe.status(NODE, image_received=8)
    camera.publish(encode_image(Frame(0.4, large, "bgra8"), "front"))
    assert probe.status(NODE, "dropping messages", image_dropped=7)
    release.set()
    probabilities(answers, 2)
    assert [read_header(raw).time for raw in answers] == [0.0, 0.4]
