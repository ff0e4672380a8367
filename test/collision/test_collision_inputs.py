import cv2
import numpy as np
import pytest
from collision_footage import frames_at, picture_at
from hypothesis import given
from hypothesis import strategies as st

from explicit_da_ros.collision.batches import mirror
from explicit_da_ros.collision.explanation import in_image
from explicit_da_ros.collision.inputs import FLOW_X, ZERO, InputStream, StepClock
from explicit_da_ros.collision.pictures import magnify, picture
from explicit_da_ros.collision.settings import PRESETS, Input
from explicit_da_ros.errors import InputError
from explicit_da_ros.recordings.stamped import Frame

INPUTS = [preset.input for preset in PRESETS.values()]


def inputs_of(frames, settings):
    stream = InputStream(settings)
    return np.array([row for frame in frames for row in stream.push(frame)[1]])


def sliding(rate, speed=20, seconds=1):
    """A texture that moves right at `speed` pixels a second."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (16, 64), np.uint8), (256, 64))
    shifts = (
        (time, np.float32([[1, 0, speed * time - 60], [0, 1, 0]]))
        for time in np.arange(seconds * rate) / rate
    )
    return [Frame(time, cv2.warpAffine(texture, shift, (128, 64)), "mono8") for time, shift in shifts]


@pytest.mark.parametrize("settings", INPUTS)
@pytest.mark.parametrize("size", [(800, 600), (1920, 1080), (101, 77)])
def test_every_encoding_and_padded_rows_give_the_same_picture(settings, size):
    bgr = picture_at(2.5, size=size)
    bgr[..., 2] = 255
    alpha = np.random.default_rng(0).integers(0, 255, (*bgr.shape[:2], 1), np.uint8)
    padded = np.pad(bgr.reshape(len(bgr), -1), ((0, 0), (0, 7)))[:, :-7].reshape(bgr.shape)
    padded.flags.writeable = False
    expected = picture(Frame(0, bgr), settings)
    for pixels, encoding in (
        (padded, "bgr8"),
        (np.dstack([bgr, alpha]), "bgra8"),
        (bgr[..., ::-1], "rgb8"),
        (np.dstack([bgr[..., ::-1], alpha]), "rgba8"),
    ):
        np.testing.assert_array_equal(picture(Frame(0, pixels, encoding), settings), expected)
    if settings.kind == "rgb":
        assert (expected[..., 0] == 255).all()


@pytest.mark.parametrize("settings", INPUTS)
def test_mono_equals_grey_colour(settings):
    grey = picture_at(2.5)[..., 0]
    np.testing.assert_array_equal(
        picture(Frame(0, grey, "mono8"), settings), picture(Frame(0, np.dstack([grey] * 3)), settings)
    )


@given(st.integers(1, 900), st.integers(1, 900), st.integers(0, 255), st.sampled_from(INPUTS))
def test_any_size_gives_the_input_size_and_keeps_a_flat_colour(width, height, level, settings):
    small = picture(Frame(0, np.full((height, width, 3), level, np.uint8)), settings)
    assert small.shape[:2] == (settings.height, settings.width)
    np.testing.assert_allclose(small, level, atol=0.01)


def test_the_centre_is_magnified_and_a_map_finds_its_way_back():
    image, settings = np.zeros((160, 320), np.float32), Input()
    image[70:90, 155:165] = image[20:60, 20:60] = 1
    small = magnify(image, 64, 128, settings)
    assert small[32].sum() == pytest.approx(10, abs=0.2)
    assert np.abs(in_image(small, image.shape, settings) - image).mean() < 0.01


@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=60), st.sampled_from([0, 1.7e9]))
def test_steps_follow_the_stamps(gaps, origin):
    clock, times = StepClock(10), np.cumsum([0, *gaps])
    ticks = [clock.tick(Frame(origin + time, np.zeros((2, 2, 3), np.uint8))) for time in times]
    assert [tick.restarted for tick in ticks] == [True] + [False] * len(gaps)
    assert abs(sum(tick.steps for tick in ticks) - (10 * times[-1] + 0.65)) <= 0.501


def test_dropped_frames_count_by_time_and_a_gap_restarts():
    clock = StepClock(10)
    ticks = [clock.tick(frame)[:2] for frame in frames_at([0, 0.10, 0.25, 0.30, 1.40, 1.70])]
    assert ticks == [(True, 1), (False, 1), (False, 1), (False, 1), (True, 1), (False, 3)]


@pytest.mark.parametrize("rate", [5, 10, 15, 25, 60])
def test_motion_has_the_same_scale_at_any_rate(rate):
    inputs = inputs_of(sliding(rate), Input(magnification=1))
    # Two pixels a step.
    assert np.median(inputs[..., FLOW_X]) == pytest.approx(ZERO + 127 * 2 / 3.5, abs=4)
    assert np.median(inputs[..., FLOW_X + 1]) == pytest.approx(ZERO, abs=4)


def test_mirroring_an_input_equals_filming_in_a_mirror():
    frames = sliding(10)
    flipped = [Frame(frame.time, frame.pixels[:, ::-1], "mono8") for frame in frames]
    difference = mirror(inputs_of(frames, Input())).astype(int) - inputs_of(flipped, Input())
    assert np.median(np.abs(difference), axis=(0, 1, 2)).max() <= 3


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (Frame(0, np.zeros((4, 4, 2), np.uint8), "yuv422"), "unknown image encoding 'yuv422'"),
        (Frame(0, np.zeros((4, 4, 3), np.uint8), "bgra8"), "no bgra8 image"),
        (Frame(0, np.zeros((0, 4, 3), np.uint8)), "no bgr8 image"),
        (Frame(0, np.zeros((4, 4, 3))), "float64"),
        (Frame(np.nan, np.zeros((4, 4, 3), np.uint8)), "stamp is nan"),
    ],
)
def test_a_bad_frame_is_named_and_harms_nothing(frame, cause):
    good, stream = frames_at(np.arange(6) / 10), InputStream(Input())
    for earlier in good[:-1]:
        stream.push(earlier)
    with pytest.raises(InputError, match=cause):
        stream.push(frame)
    np.testing.assert_array_equal(stream.push(good[-1])[1][0], inputs_of(good, Input())[-1])
