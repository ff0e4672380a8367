import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.control.brake import EASE_OFF, Brake, BrakeSettings
from explicit_da_ros.control.vehicle import FULL_BRAKE, GENTLE_BRAKE, Command, Ego
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.recordings.verdict_messages import LEFT, RIGHT
from explicit_da_ros.road.lane import straight_road
from explicit_da_ros.road.lane_map import LaneMap

ROAD = LaneMap(straight_road([3.5] * 4, 3000))
LANE_Y = -5.25
GO = Command(throttle=0.5, steer=0.1)
SETTINGS = BrakeSettings()


def make(lane_map=ROAD, **settings):
    brake = Brake(BrakeSettings(**settings))
    brake.set_map(lane_map)
    return brake


def tick(brake, time, warning=False, car=None, command=GO, silent="", speed=20.0, probability=None):
    """`car` is (metres ahead at time 0, metres to the left, height, speed, yaw, side)."""
    cars = np.reshape([car] if car else [], (-1, 6))
    ahead, left, height, pace, yaw, sides = cars.T
    position = np.column_stack([100 + ahead + pace * time, LANE_Y + left, height])
    if silent != "command":
        brake.set_command(time, command)
    if silent != "warning":
        brake.set_warning(time, warning, probability or float(bool(warning)))
    if silent != "decisions":
        size, vehicles = np.full((len(cars), 3), 4.5), np.ones(len(cars), bool)
        brake.set_decisions(
            Objects(time, ["7"] * len(cars), position, yaw, size, vehicles), sides.astype(int)
        )
    return brake.update(Ego(time, np.array([100 + speed * time, LANE_Y, 0.0]), 0.0, speed))


def ticks(brake, start, end, **inputs):
    return [tick(brake, time, **inputs) for time in np.arange(round(10 * start), round(10 * end)) / 10]


def test_with_nothing_predicted_the_command_passes_unchanged():
    assert {(action.state, action.command) for action in ticks(make(), 0, 5)} == {("clear", GO)}


def test_a_warning_brakes_fully_then_holds_then_lets_go():
    brake = make()
    warned = ticks(brake, 0, 1, warning=True)
    assert {action.state for action in warned} == {"collision"}
    assert warned[-1].command == Command(0.0, GO.steer, 1.0)
    after = ticks(brake, 1, 20)
    assert sum(action.command.brake == 1 for action in after) == round(10 * SETTINGS.release_time)
    held = sum(action.state == "collision" for action in after)
    assert held == round(10 * (SETTINGS.release_time + SETTINGS.hold_time))
    assert after[-1].command == GO


def test_an_uncertain_warning_slows_the_car_and_brakes_fully_only_if_it_lasts():
    brake = make()
    blip = ticks(brake, 0, 0.4, warning=True, probability=0.9, speed=10)
    blip += ticks(brake, 0.4, 1.2, warning=True, probability=0.3, speed=10) + ticks(brake, 1.2, 2, speed=10)
    assert {action.command.brake for action in blip} == {EASE_OFF / FULL_BRAKE}
    assert tick(brake, 2.0, speed=10).state == "clear"
    lasting = ticks(brake, 3, 4, warning=True, probability=0.9, speed=10)
    assert [action.command.brake == 1 for action in lasting] == [False] * 4 + [True] * 6


@pytest.mark.parametrize(("speed", "full"), [(10, [False] * 3), (25, [False, True, True])])
def test_at_highway_speed_two_likely_steps_bring_the_full_brake(speed, full):
    assert [
        action.command.brake == 1 for action in ticks(make(), 0, 0.3, probability=0.85, speed=speed)
    ] == full


def test_a_likely_collision_slows_the_car_before_any_warning():
    assert tick(make(), 0.0, probability=0.3).state == "clear"
    action = tick(make(), 0.0, probability=0.6)
    assert (action.state, action.command.brake) == ("collision", EASE_OFF / FULL_BRAKE)
    assert tick(make(caution=1), 0.0, probability=0.6).state == "clear"


def test_the_driver_may_back_away_from_an_obstacle():
    brake, back = make(), Command(throttle=0.3, reverse=True)
    ticks(brake, 0, 1, warning=True)
    assert tick(brake, 1.0, warning=True, command=back, speed=5.0).state == "collision"
    assert tick(brake, 1.1, warning=True, command=back, speed=0.0).command == back


@pytest.mark.parametrize("silent", ["command", "warning", "decisions"])
def test_a_silent_input_stops_the_car_gently_until_it_returns(silent):
    brake = make()
    ticks(brake, 0, 1)
    actions = ticks(brake, 1, 2, silent=silent)
    assert [action.state for action in actions] == ["clear"] * 5 + ["stale"] * 5
    assert (actions[-1].command.throttle, actions[-1].command.brake) == (0, GENTLE_BRAKE / FULL_BRAKE)
    assert silent in actions[-1].reason
    assert tick(brake, 2.0).command == GO


def test_an_input_that_never_came_is_stale_unless_it_is_switched_off():
    assert tick(make(), 0.0, silent="warning").state == "stale"
    assert tick(make(use_collision=False), 0.0, silent="warning").state == "clear"


def test_without_commands_it_steers_along_the_lane():
    brake = make()
    tick(brake, 0.0)
    assert tick(brake, 1.0, silent="command").command.steer == pytest.approx(0, abs=1e-6)


def test_warming_up_is_allowed_but_a_lasting_unknown_is_not():
    brake = make()
    assert {action.state for action in ticks(brake, 0, 3, warning=None)} == {"clear"}
    assert ticks(brake, 3, 4, warning=None)[-1].state == "stale"
    assert tick(brake, 4.0).state == "clear"
    assert "no map" in ticks(make(lane_map=None), 0, 4)[-1].reason


def test_a_lasting_time_off_the_map_stops_the_car():
    actions = ticks(make(LaneMap(straight_road([3.5], 100, start=(5000, 0)))), 0, 4)
    assert (actions[25].state, actions[-1].state) == ("clear", "stale")
    assert "off the map" in actions[-1].reason


def test_a_warning_still_counts_while_another_input_is_stale():
    assert ticks(make(), 0, 1, warning=True, silent="decisions")[-1].command.brake == 1


def test_time_going_back_forgets_the_braking_and_distrusts_old_stamps():
    brake = make()
    ticks(brake, 50, 51, warning=True)
    assert tick(brake, 0.0, silent="warning").state == "stale"
    assert tick(brake, 0.1).state == "clear"


@pytest.mark.parametrize(
    ("car", "state"),
    [
        pytest.param((25, -3, 0, 14, 0, LEFT), "cut_in", id="from the right"),
        pytest.param((25, 3, 0, 14, 0, RIGHT), "cut_in", id="from the left"),
        pytest.param((25, -3, 0, 14, 2, LEFT), "cut_in", id="with a wrong yaw"),
        pytest.param((25, -3, 0, 14, 0, RIGHT), "clear", id="moving away"),
        pytest.param((25, -0.2, 0, 14, 0, LEFT), "clear", id="leaving our lane"),
        pytest.param((25, -6.5, 0, 14, 0, LEFT), "clear", id="two lanes over"),
        pytest.param((-15, -3, 0, 14, 0, LEFT), "clear", id="behind"),
        pytest.param((80, -3, 0, 19, 0, LEFT), "clear", id="far ahead"),
        pytest.param((25, -3, 0, 28, 0, LEFT), "clear", id="pulling away"),
        pytest.param((25, -3, 7, 14, 0, LEFT), "clear", id="on a bridge"),
        pytest.param((40, 3, 0, -14, np.pi, RIGHT), "clear", id="oncoming"),
        pytest.param((np.nan, -3, 0, 14, 0, LEFT), "clear", id="no position"),
    ],
)
def test_it_eases_off_only_for_a_lane_change_that_ends_close_ahead(car, state):
    action = ticks(make(), 0, 0.5, car=car)[-1]
    assert action.state == state
    assert action.command.brake <= EASE_OFF / FULL_BRAKE
    assert ("vehicle 7" in action.reason) == (state == "cut_in")


def test_a_vehicle_that_has_cut_in_is_remembered_for_a_while():
    brake = make()
    ticks(brake, 0, 1, car=(25, -3, 0, 18, 0, LEFT))
    states = [action.state for action in ticks(brake, 1, 10)]
    assert states.index("clear") == pytest.approx(10 * SETTINGS.cut_in_memory, abs=1)


@given(
    st.lists(st.tuples(st.sampled_from([True, False, None]), st.floats(0, 1), st.floats(0, 1)), max_size=30)
)
def test_it_never_adds_throttle_or_takes_braking_away(inputs):
    brake = make()
    for step, (warning, throttle, braking) in enumerate(inputs):
        sent = tick(
            brake, step / 2, warning, (40, -3, 0, 14, 0, LEFT), Command(throttle, 0.2, braking)
        ).command
        assert sent.throttle <= throttle
        assert braking <= sent.brake <= 1
        assert sent.steer == 0.2
