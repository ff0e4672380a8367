from itertools import islice

import numpy as np
import pytest

from explicit_da_ros.control.driver import Driver, DrivingSettings
from explicit_da_ros.control.vehicle import Command, Ego
from explicit_da_ros.errors import InputError
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.simulation.outcomes import Drive, avoidable, judge
from explicit_da_ros.simulation.proving_ground import lanes_of
from explicit_da_ros.simulation.scenarios import BENIGN, CONFLICTS, scenario
from explicit_da_ros.simulation.suite import names, run_suite
from explicit_da_ros.simulation.world import scenario_world


def drive(name, brake_from=np.inf):
    """The blind driver, with no nodes, and with full braking from a given time."""
    chosen = scenario(name)
    world, command, result = scenario_world(chosen, 0.1), Command(), Drive()
    driver = Driver(LaneMap(lanes_of(chosen.site)), DrivingSettings(speed=chosen.speed))
    while not world.finished:
        world.step(command)
        braking = world.ego.time >= brake_from
        command = driver.update(world.ego)._replace(**{"throttle": 0.0, "brake": 1.0} if braking else {})
        result.egos.append(world.ego)
        result.states.append("collision" if braking else "clear")
    if world.contacts:
        assert world.contacts[0].other == "2", "the ego hit a bystander"
        result.impact_speed = float(np.hypot(*world.contacts[0].velocity))
    return result


@pytest.mark.parametrize("name", list(islice(names(list(CONFLICTS), 70_000), 16)))
def test_a_conflict_crashes_after_the_predictors_have_had_time_to_start(name):
    crash = drive(name)
    assert crash.impact_speed > 2
    assert 3.5 < crash.egos[-1].time < scenario(name).duration - 4


@pytest.mark.parametrize("name", list(islice(names(list(BENIGN), 70_000), 10)))
def test_a_benign_drive_lasts_30_s_with_no_contact_or_braking(name):
    benign = drive(name)
    outcome = judge(benign)
    assert benign.egos[-1].time == pytest.approx(30)
    assert not outcome.crashed
    assert outcome.hard_brake is None
    assert outcome.distance == pytest.approx(30 * scenario(name).speed, rel=0.02)


def test_a_stopped_car_is_avoidable_up_to_24_m_s():
    chosen = [scenario(f"stopped_car:{seed}") for seed in range(70_001, 70_021, 2)]
    verdicts = {one.speed: avoidable(one, drive(one.name)) for one in chosen if abs(one.speed - 24) > 1.7}
    assert set(verdicts.values()) == {True, False}
    assert verdicts == {speed: speed < 24 for speed in verdicts}


def test_a_stop_for_stale_input_counts_as_a_hard_brake_and_easing_off_does_not():
    def cause(state, deceleration):
        egos = [Ego(time, np.zeros(3), 0.0, 20 - deceleration * time) for time in (0.0, 0.1, 0.2)]
        return judge(Drive(egos, ["clear", state, state])).hard_brake

    assert (cause("cut_in", 3.3), cause("stale", 0.0)) == (None, "stale")
    assert cause("collision", 8.0) is not None


def test_the_report_counts_each_mode_apart():
    def run(mode, chosen):
        return [drive(name, 2.0 if mode in ("both", "collision") else np.inf) for name in chosen]

    report = run_suite(run, conflicts=4, benign=2, first_seed=50_000)
    assert report["left_out"] == {"stopped_car:50001": "unavoidable"}
    assert (report["crashes_without"], report["crashes_with"]) == (4, 0)
    assert (report["crashes_with_collision_only"], report["crashes_with_lane_change_only"]) == (0, 4)
    assert (report["benign"], report["false_brakes"]) == (2, 2)
    assert report["false_brakes_by_cause"] == {"collision": 2}
    assert report["distance_share"] < 0.2


@pytest.mark.parametrize("name", ["cut_in", "cut_in:-1", "cut_in:1.5", "flying:1", "cut_in:" + "9" * 30])
def test_a_bad_scenario_name_is_refused_with_the_choices(name):
    with pytest.raises(InputError, match=r"KIND:SEED.*stopped_car"):
        scenario(name)
