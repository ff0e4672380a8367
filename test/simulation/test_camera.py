import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Objects
from explicit_da_ros.road.lane import Lane, straight_road
from explicit_da_ros.simulation.camera import Camera, Lens, random_look
from explicit_da_ros.simulation.camera.scenery import Scenery

ROAD = straight_road([3.5, 3.5], 300, (-50, 1.75))
LENS = Lens(200, 150)


def car(x, y, z=0.0, yaw=0.0, size=(4.0, 2.0, 1.5)):
    return Objects(0.0, ["car"], np.array([[x, y, z]]), np.array([yaw]), np.array([size]), np.ones(1, bool))


@pytest.fixture(scope="module")
def camera():
    with Camera(ROAD, random_look(1, "day"), LENS) as opened:
        yield opened


@given(st.floats(-1, 1), st.floats(-np.pi, np.pi))
def test_the_lens_is_a_pinhole_wherever_the_vehicle_is(aside, yaw):
    forward, left = np.array([np.cos(yaw), np.sin(yaw), 0]), np.array([-np.sin(yaw), np.cos(yaw), 0])
    position = np.array([500.0, -70.0, 9.0])
    x, y, _, depth = Lens().view(position, yaw) @ [*position + 12 * forward + 10 * aside * left, 1]
    assert (depth, 400 * x / depth, 300 * y / depth) == pytest.approx((10, -400 * aside, 80), abs=1e-6)


def test_a_car_is_drawn_where_the_lens_puts_it(camera):
    rows, columns = np.nonzero(camera.render_with_mask(np.zeros(3), 0.0, car(14, 0))[..., 3] == 0)
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((90, 109, 94), abs=1.5)


def test_unknown_sizes_and_heights_are_filled_in_and_what_is_behind_is_not_drawn(camera):
    unknown = car(14, 0, np.nan, np.nan, (0.0, 0.0, 0.0))
    assert (camera.render_with_mask(np.zeros(3), 0.0, unknown)[..., 3] == 0).any()
    for hidden in (car(-14, 0), car(np.nan, 0)):
        assert (camera.render_with_mask(np.zeros(3), 0.0, hidden)[..., 3] == 255).all()


def test_a_look_depends_only_on_its_seed(camera):
    first = camera.render(np.zeros(3), 0.0, car(14, 0))
    with Camera(ROAD, random_look(2, "night"), LENS) as other:
        assert other.render(np.zeros(3), 0.0, car(14, 0)).mean() < first.mean()
    with Camera(ROAD, random_look(1, "day"), LENS) as again:
        np.testing.assert_array_equal(again.render(np.zeros(3), 0.0, car(14, 0)), first)


@pytest.mark.parametrize("seed", range(6))
def test_nothing_stands_on_a_curved_road(seed):
    angle = np.linspace(0, 3, 90)
    lane = Lane(40 * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1), np.full(90, 3.5))
    corners = np.concatenate(
        [Scenery([lane], random_look(seed), ()).meshes[name] for name in ("solid", "cutout")]
    )
    standing = corners[(corners[..., 2].max(axis=1) > 0.3) & (corners[..., 2].min(axis=1) < 0.3)]
    assert np.linalg.norm(standing.mean(axis=1)[:, None, :2] - lane.centre[:, :2], axis=2).min() > 1.75


def test_an_unknown_look_is_named():
    with pytest.raises(InputError, match="unknown look 'rain'"):
        random_look(0, "rain")
