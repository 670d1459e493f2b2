import io
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from pvpp import BundleError
from pvpp_bench.data.tracks import Track, tracks_of
from pvpp_bench.metrics import forecasts as forecasting
from pvpp_runtime.parts import hand_model
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.forecast.coding import as_complex, as_points
from pvpp_runtime.steps.forecast.model import SHAPES, Forecaster

HAND = as_complex(hand_model().landmarks[:, :2])
STILL = Forecaster({name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}, True)


def test_the_baselines_errors_on_a_steady_glide_are_what_arithmetic_gives():
    glide = Track("right", HAND + 2 * np.arange(40)[:, None], np.zeros((40, 5), bool))
    scores = forecasting.score_forecasts(STILL, [glide])
    lag = 2 * 8.5 / palm_size(as_points(HAND))  # The mean of steps 1 to 16 is 8.5.
    expected = {"model": lag, "still": lag, "constant_velocity": 0}
    assert dict(scores.mpjpe) == pytest.approx(expected, abs=1e-4)
    assert dict(scores.pa_mpjpe) == pytest.approx(dict.fromkeys(expected, 0), abs=1e-4)
    assert (scores.forecasts, scores.contact_f1) == (40 - 16 - 3, None)
    assert (
        forecasting.score_forecasts(
            STILL, [replace(glide, joints=glide.joints[:19], contacts=glide.contacts[:19])]
        )
        is None
    )


def test_alignment_undoes_a_turn_and_a_scale_but_not_a_mirror():
    assert forecasting.procrustes((2 + 1j) * HAND + 7j, HAND) == pytest.approx(HAND, abs=1e-3)
    assert np.abs(forecasting.procrustes(HAND.conj(), HAND) - HAND).mean() > 10


@pytest.mark.parametrize(
    ("step", "finger", "foreseen", "false"),
    [(18, 1, 1, 0), (12, 1, 1, 0), (19, 1, 0, 0), (11, 1, 0, 1), (18, 2, 0, 1), (21, 1, 0, 1)],
)
def test_a_hint_counts_if_it_names_the_finger_two_to_eight_frames_ahead(
    step, finger, foreseen, false
):
    contacts, hinted = np.zeros((2, 60, 5), bool)
    contacts[20:25, 1] = contacts[35:55, 3] = hinted[step, finger] = True
    counts = {
        name: count for (_, name), count in forecasting._count_hints(contacts, hinted).items()
    }
    assert counts == {"taps": 1, "foreseen": foreseen, "given": 1, "false": false}


def npz(**arrays):
    np.savez(
        file := io.BytesIO(), **{"format_version": 1, "simulated": True, **STILL.weights, **arrays}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (lambda: b"<html>", "no forecaster"),
        (lambda: npz()[:-100], "no forecaster"),
        (lambda: npz(codebook=np.zeros(3)), "don't fit"),
        (lambda: npz(codebook=np.full(SHAPES["codebook"], np.nan)), "don't fit"),
        (lambda: npz(codebook=np.array([print])), "no forecaster"),
        (lambda: npz(more=np.zeros(2**22)), "too large"),
        (lambda: npz(format_version=2), "newer pvpp"),
    ],
)
def test_another_file_is_no_forecaster(content, complaint):
    with pytest.raises(BundleError, match=complaint):
        Forecaster.from_bytes(content(), "file")


def test_at_a_low_frame_rate_no_forecast_starts_between_frames():
    """At 10 FPS, a hand jumps once. A row between two frames would give the jump away."""
    hands = (
        [
            SimpleNamespace(
                id=0, side="right", landmarks=as_points(HAND + 90 * (n > 9)), pressing=[False] * 5
            )
        ]
        for n in range(20)
    )
    results = [
        SimpleNamespace(capture_time_ns=n * 10**8, hands=each) for n, each in enumerate(hands)
    ]
    assert forecasting.score_forecasts(STILL, tracks_of(results)).forecasts == 13
