"""The shipped model on tracks that it has not seen."""

import pytest

from explicit_da_ros.lane_change.drives import find_drives
from explicit_da_ros.lane_change.labels import label
from explicit_da_ros.lane_change.metrics import CROSSINGS, Metrics, tally
from explicit_da_ros.lane_change.motion import HAS_LEFT, HAS_RIGHT
from explicit_da_ros.lane_change.predictor import LaneChangePredictor
from explicit_da_ros.lane_change.rules import autoware_distance
from explicit_da_ros.lane_change.scoreboard import AUTOWARE, CROSSING_HERE, MODEL, Scoreboard
from explicit_da_ros.recordings.track_sources import load_tracks
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.road.opendrive import parse_opendrive
from explicit_da_ros.road.opendrive_writer import highway


def figures(tracks, lane_map):
    drives = []
    predictor = LaneChangePredictor(lane_map, on_drive=drives.append)
    predictor.predict(tracks)
    board = Scoreboard(predictor.settings, tune=True)
    for drive in drives:
        board.add(drive)
    summary = board.summary()
    values = {
        name: {key: f["value"] for key, f in row.items()} for name, row in summary["predictors"].items()
    }
    return summary["crossings"], values


@pytest.fixture(scope="module")
def us101(data):
    return figures(*load_tracks(data / "ngsim/us101_test.csv", data / "ngsim/us101.xodr"))


def test_autowares_rule_gives_its_known_figures_with_lanes_on_every_side(data):
    total = 0
    for drive in find_drives(*load_tracks(data / "ngsim/us101_test.csv", data / "ngsim/us101.xodr")):
        drive.motion[:, [HAS_LEFT, HAS_RIGHT]] = 1
        total += tally(autoware_distance(drive.motion), label(drive.motion))[0]
    assert total[CROSSINGS] == 64
    assert Metrics.of(total).lead == pytest.approx(0.84, abs=0.02)
    assert Metrics.of(total).false_alarms == pytest.approx(6.1, abs=0.1)


def test_an_eighth_of_autowares_false_alarms_at_its_lead(us101):
    _, values = us101
    assert values[MODEL]["false_alarms_at_autoware_lead"] <= values[AUTOWARE]["false_alarms"] / 8


def test_half_of_the_tuned_rules_false_alarms_at_1_2_s(us101):
    _, values = us101
    assert values[MODEL]["false_alarms_at_1.2_s"] <= values[CROSSING_HERE]["false_alarms_at_1.2_s"] / 2


def test_the_default_decision_has_autowares_lead_and_a_third_of_its_false_alarms(us101):
    _, values = us101
    assert values[MODEL]["lead"] >= values[AUTOWARE]["lead"]
    assert values[MODEL]["false_alarms"] <= values[AUTOWARE]["false_alarms"] / 3


def test_the_same_default_serves_simulated_traffic_on_curves():
    pytest.importorskip("libsumo")
    from explicit_da_ros.simulation.traffic import simulate_tracks

    road = highway([(200, 0), (500, 1 / 250), (500, -1 / 300)])
    crossings, values = figures(simulate_tracks(road, 80, speed_limit=25), LaneMap(parse_opendrive(road)))
    assert crossings > 20
    assert values[MODEL]["lead"] >= values[AUTOWARE]["lead"]
    assert values[MODEL]["false_alarms"] < values[AUTOWARE]["false_alarms"]
