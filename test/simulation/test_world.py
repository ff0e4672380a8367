import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.control.route import Route
from explicit_da_ros.control.vehicle import FULL_BRAKE, WHEELBASE, Command, drag
from explicit_da_ros.road.lane import Lane, straight_road
from explicit_da_ros.road.lane_map import LaneMap
from explicit_da_ros.simulation.bicycle import GRIP, Bicycle
from explicit_da_ros.simulation.scripted import TIMES, Actor, ScriptedTraffic
from explicit_da_ros.simulation.world import World

ROAD = LaneMap(straight_road([3.5], 500, start=(0, 1.75)))
CAR = (4.5, 1.8, 1.5)


def after(command, seconds, speed=20.0, step=0.05):
    car = Bicycle(0.0, 0.0, 0.0, speed)
    for _ in range(round(seconds / step)):
        car.step(command, step)
    return car


def test_full_braking_lags_and_then_stops_the_car_for_good():
    assert after(Command(brake=1), 0.05).acceleration > -FULL_BRAKE / 2
    stopped = after(Command(brake=1), 5)
    assert stopped.speed == 0
    assert stopped.x == pytest.approx(20**2 / (2 * FULL_BRAKE) + 0.1 * 20, rel=0.05)


def test_a_coasting_car_slows_by_its_drag():
    car = after(Command(), 5)
    assert car.acceleration == pytest.approx(-drag(car.speed), rel=0.01)


def test_positive_steer_turns_right_on_the_bicycles_circle():
    car = after(Command(throttle=0.05, steer=0.1), 2, speed=5.0)
    assert car.y < 0
    assert car.speed / car.yaw_rate == pytest.approx(-WHEELBASE / np.tan(0.122), rel=0.01)
    fast = after(Command(steer=1), 1)
    assert fast.speed * fast.yaw_rate == pytest.approx(-GRIP)


def test_reverse_drives_backwards():
    assert after(Command(throttle=0.5, reverse=True), 2, speed=0.0).x < -1


@given(st.floats(0, 1), st.floats(-1, 1), st.floats(0, 1))
def test_the_motion_does_not_depend_on_the_tick(throttle, steer, brake):
    fine, coarse = (after(Command(throttle, steer, brake), 1, step=step) for step in (0.02, 0.1))
    assert (fine.x, fine.y, fine.speed) == pytest.approx((coarse.x, coarse.y, coarse.speed), abs=1e-6)


def first_contact(actor, speed):
    world = World(
        ROAD, Bicycle(10.0, 0.0, 0.0, speed), 0.0, ScriptedTraffic([actor], 0.1, 3), 0.1, 0, duration=3
    )
    while not world.finished:
        world.step(Command(throttle=drag(speed) / 3.5))
    return world.ego.time, world.contacts


def test_contact_is_reported_with_the_closing_velocity_and_a_close_pass_is_not():
    time, (contact,) = first_contact(Actor(CAR, Route(ROAD, 0), 30 + 5 * TIMES, 0 * TIMES), 20.0)
    assert time == pytest.approx(1.1)
    assert contact.velocity == pytest.approx([-15, 0], abs=0.01)
    assert first_contact(Actor(CAR, Route(ROAD, 0), 30 + 5 * TIMES, 0 * TIMES + 1.9), 20.0)[1] == []


def test_a_corner_clipped_between_two_ticks_is_contact():
    across = LaneMap([Lane(np.array([[44.0, -100, 0], [44.0, 100, 0]]), np.full(2, 3.5))])
    # The ego's front reaches the car's flank at 1.025 s, and the car's rear is clear at 1.06 s.
    assert first_contact(Actor(CAR, Route(across, 0), 103.2 + 10 * (TIMES - 1.06), 0 * TIMES), 30.0)[1]
