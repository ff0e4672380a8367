import numpy as np
import pytest
from derived_object_msgs.msg import ObjectArray
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from recording_builders import serialised, tf, tracked_objects
from ros_harness import wait_until
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from explicit_da_ros.errors import InputError
from explicit_da_ros.lane_change.predictor import LaneChangePredictor
from explicit_da_ros.nodes.base import LATCHED
from explicit_da_ros.nodes.lane_change_node import LaneChangeNode
from explicit_da_ros.recordings.cdr import Header, read_header
from explicit_da_ros.recordings.message_types import OBJECT_ARRAY
from explicit_da_ros.recordings.object_messages import decode_objects, encode_object_array
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import decode_decisions, decode_detections
from explicit_da_ros.road.maps import load_map
from explicit_da_ros.road.opendrive_writer import highway

NODE = "lane_change_node"
OBJECTS, MAP = f"/{NODE}/input/objects", f"/{NODE}/input/map"
TIMES = np.arange(100) * 0.05


def traffic(time, frame="map", origin=0.0):
    """Car 1 moves left from 2 s on, car 2 keeps its lane, and 3 is on foot."""
    sideways = 1.75 * (1 - np.cos(np.pi * np.clip((time - 2) / 4, 0, 1)))
    position = np.array([[10 + 20 * time, -5.25 + sideways, 0], [40 + 20 * time, -8.75, 0], [90, -5, 0]])
    position[:, 0] -= origin
    vehicles = np.array([True, True, False])
    objects = Objects(time, ["1", "2", "3"], position, np.zeros(3), np.full((3, 3), 2.0), vehicles, frame)
    return encode_object_array(objects)


@pytest.fixture
def map_file(tmp_path):
    (tmp_path / "road.xodr").write_text(highway())
    return str(tmp_path / "road.xodr")


@pytest.fixture
def expected(map_file):
    predictor = LaneChangePredictor(load_map(map_file))
    return [predictor.update(decode_objects(traffic(time), OBJECT_ARRAY)).probabilities for time in TIMES]


def start(probe, **parameters):
    answers = probe.listen(Detection3DArray, f"/{NODE}/output/lane_changes")
    probe.host(LaneChangeNode, **{"queue_depth": 5000, "max_wait": 600.0, **parameters})
    return answers


def exchange(publisher, answers, messages, count=None):
    answers.clear()
    for message in messages:
        publisher.publish(message)
    wait_until(lambda: len(answers) >= (count or len(messages)))
    return np.array([decode_detections(raw)[1] for raw in answers])


def test_every_input_is_answered_with_its_stamp_and_a_late_start_still_gets_the_map(probe, expected):
    probe.node.create_publisher(String, MAP, LATCHED).publish(String(data=highway()))
    decisions = probe.listen(Detection3DArray, f"/{NODE}/output/decisions")
    answers = start(probe)
    probe.status(NODE, map_received=1)
    scores = exchange(probe.publisher(ObjectArray, OBJECTS), answers, [traffic(time) for time in TIMES])
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    assert [read_header(raw) for raw in answers] == [Header.at(time, "map") for time in TIMES]
    assert np.isnan(scores[0]).all() and np.isnan(scores[:, 2]).all()  # warming up; a pedestrian
    wait_until(lambda: len(decisions) == len(TIMES))
    decided = [decode_decisions(raw) for raw in decisions]
    assert not decided[30][0].ids
    assert (decided[78][0].ids, decided[78][1].tolist()) == (["1"], [0])


def test_a_silent_topic_is_named_and_without_a_map_nothing_reads_as_clear(probe):
    decisions = probe.listen(Detection3DArray, f"/{NODE}/output/decisions")
    answers = start(probe)
    assert probe.status(NODE, f"waiting for {OBJECTS}").level == DiagnosticStatus.WARN
    scores = exchange(probe.publisher(ObjectArray, OBJECTS), answers, [traffic(time) for time in TIMES[:30]])
    assert np.isnan(scores).all()
    assert probe.status(NODE, f"waiting for {MAP}", objects_received=30)
    assert not decisions


def test_a_looped_bag_and_a_restarted_publisher_give_the_first_pass_again(probe, map_file, expected):
    answers = start(probe, map_file=map_file)
    for _ in range(2):
        publisher = probe.publisher(ObjectArray, OBJECTS)
        scores = exchange(publisher, answers, [traffic(time) for time in TIMES])
        np.testing.assert_allclose(scores, expected, atol=1e-6)
        probe.node.destroy_publisher(publisher)


def test_a_malformed_map_stops_verdicts_until_a_sound_one_comes(probe, expected):
    answers = start(probe)
    maps, objects = probe.publisher(String, MAP, LATCHED), probe.publisher(ObjectArray, OBJECTS)
    messages = [traffic(time) for time in TIMES]
    maps.publish(String(data=highway(start=(0, 1, 0))))
    probe.status(NODE, map_received=1)
    assert np.isfinite(exchange(objects, answers, messages)[-1, :2]).all()
    maps.publish(String(data="<OpenDRIVE><road"))
    assert probe.status(NODE, "not well-formed XML").level == DiagnosticStatus.ERROR
    assert np.isnan(exchange(objects, answers, messages)).all()
    maps.publish(String(data=highway()))
    probe.status(NODE, map_received=3)
    np.testing.assert_allclose(exchange(objects, answers, messages), expected, atol=1e-6)


def test_a_map_that_no_vehicle_is_on_is_reported(probe, map_file):
    answers = start(probe, map_file=map_file)
    far_away = [traffic(time, origin=5000) for time in TIMES]
    assert np.isnan(exchange(probe.publisher(ObjectArray, OBJECTS), answers, far_away)).all()
    assert probe.status(NODE, "is this the right map?")


def test_thousands_of_damaged_messages_are_counted_and_outlived(probe, map_file, expected):
    answers, rng, whole = start(probe, map_file=map_file), np.random.default_rng(0), traffic(1.0)
    publisher = probe.publisher(ObjectArray, OBJECTS)
    damaged = [whole[: rng.integers(8, len(whole) - 50)] for _ in range(2000)]
    scores = exchange(publisher, answers, [*damaged, *map(traffic, TIMES)], len(TIMES))
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    assert probe.status(NODE, objects_rejected=2000)


def test_a_nan_position_is_named_and_spares_the_other_vehicles(probe, map_file, expected):
    answers = start(probe, map_file=map_file)
    broken = traffic(5.0).replace(np.float64(-8.75).tobytes(), np.float64("nan").tobytes())
    scores = exchange(probe.publisher(ObjectArray, OBJECTS), answers, [*map(traffic, TIMES), broken])
    assert np.isfinite(scores[-1, 0]).all() and np.isnan(scores[-1, 1]).all()
    assert probe.status(NODE, "object '2' has no finite position")


def test_objects_in_another_frame_wait_for_their_transform_or_are_refused(probe, map_file, expected):
    answers = start(probe, map_file=map_file)
    objects, transforms = probe.publisher(ObjectArray, OBJECTS), probe.publisher(TFMessage, "/tf")
    for count, time in enumerate(TIMES, 1):
        objects.publish(traffic(time, "base_link", origin=15 * time))
        transforms.publish(serialised(*tf(time, "map", "base_link", 15 * time, 0, 0)))
        wait_until(lambda count=count: len(answers) == count)
    np.testing.assert_allclose([decode_detections(raw)[1] for raw in answers], expected, atol=1e-4)
    assert read_header(answers[0]).frame_id == "map"
    probe.node.create_timer(0.1, lambda: objects.publish(traffic(6.0, "radar")))
    assert probe.status(NODE, "'radar', which /tf does not connect")
    assert len(answers) == len(TIMES)


def test_autowares_objects_give_the_same_verdicts(probe, map_file, expected):
    kind = pytest.importorskip("autoware_perception_msgs.msg").TrackedObjects
    answers = start(probe, map_file=map_file, objects_type="tracked_objects")
    frames = [decode_objects(traffic(time), OBJECT_ARRAY) for time in TIMES]
    messages = [serialised(*tracked_objects(one.time, {1: (*one.position[0, :2], 0.0)})) for one in frames]
    scores = exchange(probe.publisher(kind, OBJECTS), answers, messages)
    np.testing.assert_allclose(scores[:, 0], np.array(expected)[:, 0], atol=1e-5)


def test_a_publisher_of_the_wrong_qos_is_named(probe, map_file):
    start(probe, map_file=map_file)
    lossy = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    probe.node.create_publisher(ObjectArray, OBJECTS, lossy)
    assert "est effort" in probe.status(NODE, f"QoS mismatch on {OBJECTS}").message


def test_debug_topics_show_the_matrix_that_turns_raw_features_into_converted_ones(probe, map_file):
    markers = probe.listen(MarkerArray, f"/{NODE}/debug/markers", raw=False)
    converter = probe.listen(DiagnosticArray, f"/{NODE}/debug/converter", raw=False)
    answers = start(probe, map_file=map_file)
    exchange(probe.publisher(ObjectArray, OBJECTS), answers, [traffic(time) for time in TIMES[:79]])
    wait_until(lambda: len(markers) == len(converter) == 79)
    labels = [marker.text.split("\n")[0] for marker in markers[-1].markers if marker.text]
    assert labels == ["1:left", "2:follow", "3:unknown"]
    assert [status.name for status in converter[-1].status] == ["1", "2"]
    values = {pair.key: float(pair.value) for pair in converter[-1].status[0].values}
    raw, converted, matrix = (
        np.array([value for key, value in values.items() if key.startswith(kind)])
        for kind in ("raw.", "converted.", "matrix.")
    )
    moved = round(len(matrix) ** 0.5) - 1
    np.testing.assert_allclose(
        matrix.reshape(moved + 1, -1)[:-1] @ [*raw[:moved], 1], converted[:moved], atol=1e-4
    )


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"threads": 0}, "threads"),
        ({"model": "nowhere"}, "nowhere is not a model bundle"),
        ({"map_file": "nowhere.xodr"}, "cannot read the map"),
        ({"objects_type": "radar"}, "objects_type"),
    ],
)
def test_a_bad_parameter_is_refused_at_the_start(probe, parameters, cause):
    with pytest.raises(InputError, match=cause):
        start(probe, **parameters)
