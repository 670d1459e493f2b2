import json

import numpy as np
import pytest

import pvpp_runtime
from pvpp import Frame
from pvpp_runtime.pipeline import crop_stream
from tests.support import shared


@pytest.fixture(scope="module")
def models(any_backend, toy_bundle):
    with pvpp_runtime.load(toy_bundle, backend=any_backend.name, precision="int8") as estimator:
        yield estimator.models.hands


def track(models, pictures):
    frames = crop_stream(models, map(Frame.rgb, pictures))
    return [[crop.hand for crop in frame.crops] for frame in frames]


@pytest.mark.parametrize(
    "clip",
    [
        pytest.param("desk_cam0", marks=pytest.mark.slow),
        "desk_cam1",
        pytest.param("air", marks=pytest.mark.slow),
    ],
)
def test_landmarks_follow_the_mediapipe_packages(models, clip):
    theirs = json.loads(shared.data("golden/mediapipe_hands.json").read_text())[clip]
    ours = track(models, shared.clip_pixels(clip))
    close = []
    for hands, expected in zip(ours, theirs, strict=True):
        for hand in expected:
            points = np.array(hand["landmarks"])
            distance = min((np.hypot(*(h.landmarks - points).T).mean() for h in hands), default=1e9)
            close.append(distance < 0.02 * 1.5 * np.ptp(points, axis=0).max())
    assert np.mean(close) >= 0.97
    assert {(hand.id, hand.side) for hands in ours for hand in hands} == {(0, "right")}


@pytest.mark.parametrize("entry", [20, 21, 22, 23])
def test_a_second_hand_is_found_within_five_frames_and_ids_never_swap(models, entry):
    stop = 100 if entry == 21 else 40
    pairs = zip(*(shared.clip_pixels(name, 0, stop) for name in ("desk_cam1", "air")), strict=True)
    pictures = (np.hstack([a, b[:, ::-1] * (n >= entry)]) for n, (a, b) in enumerate(pairs))
    for number, hands in enumerate(track(models, pictures)):
        seen = [(hand.id, hand.side, bool(hand.landmarks[0, 0] > 720)) for hand in hands]
        both = [(0, "right", False), (1, "left", True)]
        assert seen in ([both[:1]] if number < entry else [both[:1], both])
        assert seen == both or number < entry + 5


@pytest.mark.parametrize(("hidden_frames", "id_after"), [(3, 0), (30, 1)])
def test_a_hand_keeps_its_id_through_a_blink_but_not_a_long_absence(
    models, hidden_frames, id_after
):
    (picture,) = shared.clip_pixels("air", 0, 1)
    tracked = track(models, [picture] * 2 + [picture * 0] * hidden_frames + [picture])
    assert [[hand.id for hand in hands] for hands in tracked] == (
        [[0]] * 2 + [[]] * hidden_frames + [[id_after]]
    )


def test_of_three_hands_two_are_reported(models):
    picture = shared.clip_pixels("air", 0, 1)[0][:, 500:1000]
    assert [len(hands) for hands in track(models, [np.hstack([picture] * 3)] * 6)] == [2] * 6


def test_a_forearm_in_a_wide_picture_is_not_a_second_hand(models):
    for picture in shared.clip_pixels("desk_cam1", 0, 120):
        (hands,) = track(models, [np.pad(picture, [(0, 0), (0, 1280), (0, 0)])])
        assert len(hands) <= 1
