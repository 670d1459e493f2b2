"""The interface that users call, both in the process and through a real server."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from pvpp import Frame, InvalidFrameError
from tests.support import shared, toy
from tests.support.media import encode, png_declaring

BLANK = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def hand():
    return shared.clip_pixels("air", 0, 1)[0]


def summary(result):
    return result.to_dict(), [hand.pressure_kpa.tobytes() for hand in result.hands]


def test_rgb_bgr_and_encoded_frames_give_one_result(estimator, local, hand):
    expected = local.estimate(Frame.rgb(hand))
    assert [h.side for h in expected.hands] == ["right"]
    assert expected.pressure_image().any()
    for frame in (Frame.rgb(hand), Frame.bgr(hand[..., ::-1]), Frame.encoded(encode(hand))):
        assert summary(estimator.estimate(frame)) == summary(expected)


def test_maps_can_be_declined_and_nothing_else_changes(estimator, hand):
    full = estimator.estimate(Frame.rgb(hand))
    (streamed,) = estimator.stream([Frame.rgb(hand)], maps=False)
    for result in (estimator.estimate(Frame.rgb(hand), maps=False), streamed):
        assert result.to_dict() == full.to_dict()
        assert result.hands[0].pressure_kpa is None


def test_a_crops_peaks_are_in_the_pixels_of_the_picture_given(estimator):
    pixels = toy.pressed_crop(np.random.default_rng(0), fingers=[2])
    (peak,) = estimator.estimate_crop(Frame.rgb(cv2.resize(pixels, (896, 224)))).peaks
    assert (peak.x, peak.y) == (pytest.approx(448, abs=8), pytest.approx(55, abs=3))


def test_frames_without_a_time_are_a_thirtieth_of_a_second_apart(estimator):
    frames = [Frame.rgb(BLANK, capture_time_ns=time_ns) for time_ns in (None, None, 10**9, None)]
    times_ns = [result.capture_time_ns for result in estimator.stream(frames)]
    assert times_ns == [0, 33_333_333, 10**9, 1_033_333_333]


def test_a_bare_array_is_refused_because_its_channel_order_is_unknown(estimator):
    for call in (estimator.estimate, estimator.estimate_crop, lambda a: [*estimator.stream([a])]):
        with pytest.raises(InvalidFrameError, match=r"Frame\.bgr"):
            call(BLANK)


def test_eight_clients_at_once_each_get_what_they_would_alone(estimator, local):
    takes = [
        [Frame.rgb(pixels) for pixels in shared.clip_pixels(clip, start, start + 8)]
        for clip, start in itertools.product(["air", "desk_cam1"], [0, 20, 40, 60])
    ]

    def work(runner, frames):
        return [summary(r) for r in (*runner.stream(frames), runner.estimate(frames[-1]))]

    alone = [work(local, frames) for frames in takes]
    assert all(line["hands"] or line["end_of_stream"] for results in alone for line, _ in results)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, [estimator] * 8, takes)) == alone


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
def test_raw_frames_past_grpcs_default_limit_work(estimator, hand, size):
    frame = Frame.rgb(cv2.resize(hand, size))
    for result in (estimator.estimate(frame), *estimator.stream([frame])):
        assert (result.width, result.height, len(result.hands)) == (*size, 1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("size", [(9000, 9000), (60_000, 60_000), (40_000, 1)])
def test_a_small_file_that_declares_a_huge_picture_is_refused(estimator, size):
    with pytest.raises(InvalidFrameError, match="too large"):
        estimator.estimate(Frame.encoded(png_declaring(*size)))
    assert estimator.estimate(Frame.rgb(BLANK)).hands == ()


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 32_000, 3), (999, 2, 3)])
def test_a_tiny_frame_has_no_hands(estimator, shape):
    assert estimator.estimate(Frame.rgb(np.full(shape, 200, np.uint8))).hands == ()
