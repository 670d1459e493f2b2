"""Judges the forecaster beside two baselines: holding still, and constant velocity."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from pvpp import Forecast, Hint, Intent
from pvpp.frame import FRAME_INTERVAL_NS
from pvpp.results import FINGERS
from pvpp_bench.data.files import DatasetError
from pvpp_bench.data.footage import Footage
from pvpp_bench.data.tracks import Track, divide_by_origin, tracked, true_tracks
from pvpp_bench.metrics.scores import ratio
from pvpp_runtime.commands.terminal import track as with_progress
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.forecast.coding import Joints, as_complex, as_points
from pvpp_runtime.steps.forecast.history import resample
from pvpp_runtime.steps.forecast.model import LANDING_STEPS, Forecaster
from pvpp_runtime.steps.forecast.stream import HandForecaster, require_forecaster

STEPS = Intent().steps

_VELOCITY_STEPS = 3  # From one step alone, a tracker's jitter would make the baseline a straw man.
_LEAD_STEPS = 2
_ON_TIME_STEPS = 0.1
_LONGEST_TAP_STEPS = 9


class Baselines(BaseModel):
    model: float
    still: float
    constant_velocity: float


class Hints(BaseModel):
    taps: int
    foreseen: float | None
    """The share of taps with a hint for their own finger, at least 66 ms ahead."""
    hints: int
    false: float | None
    """The share of hints whose finger didn't land within 267 ms."""


class ForecastScores(BaseModel):
    """Over 16 steps. Errors are in palm sizes."""

    forecasts: int
    mpjpe: Baselines
    pa_mpjpe: Baselines
    contact_f1: Baselines | None
    hints: Hints


class ForecastReport(ForecastScores):
    truth: str
    """Where both the past and the future came from: "simulator" or "tracker"."""
    notice: str
    through_tracker: ForecastScores | None
    """For simulated recordings, the same from their pictures."""


def judge_forecaster(estimator: LocalEstimator, footage: Sequence[Footage]) -> ForecastReport:
    """Raises `DatasetError` if no hand in `footage` stays long enough to judge by."""
    forecaster = require_forecaster(estimator.models.forecaster)
    simulated, others = divide_by_origin(footage)
    true = [each for recording in simulated for each in true_tracks(recording)]
    if simulated and others:
        raise DatasetError(
            "Judge forecasts on simulated recordings, or on other footage, but not on both."
        )
    seen = score_forecasts(
        forecaster, [each for part in footage for each in tracked(estimator, part)]
    )
    if not (scores := score_forecasts(forecaster, true) if true else seen):
        raise DatasetError(
            "To judge forecasts, a hand must stay in view for a second, at 10 FPS or more. Give "
            "such a video with --data."
        )
    return ForecastReport(
        **dict(scores),
        truth="simulator" if true else "tracker",
        notice=forecaster.notice,
        through_tracker=seen if true else None,
    )


def score_forecasts(forecaster: Forecaster, tracks: Sequence[Track]) -> ForecastScores | None:
    """Forecast from every moment of `tracks`. Returns None if none is long enough to judge by."""
    sums: Counter[tuple[str, str]] = Counter()
    for track in with_progress(tracks, "Forecasting"):
        followed, hinted = HandForecaster(), np.zeros(track.contacts.shape, bool)
        # Only the frames themselves are read: a row between two of them would show the future.
        frames = track.frames or (
            FRAME_INTERVAL_NS * np.arange(len(track.joints)),
            track.joints,
            track.contacts,
        )
        for time_ns, joints, pressing in zip(*frames, strict=True):
            followed.add(int(time_ns), as_points(joints), tuple(pressing.tolist()))
            forecast, landing = followed.forecast(forecaster, track.side, Intent())
            step = math.ceil(time_ns / FRAME_INTERVAL_NS - _ON_TIME_STEPS)
            hinted[step : step + 1, _fingers(followed.hints(0, forecast, landing))] = True
            if _VELOCITY_STEPS <= step < len(track.joints) - STEPS:
                _add_forecast(sums, frames, time_ns, forecast)
        sums.update(_count_hints(track.contacts, hinted))
    if not (count := sums["model", "forecasts"]):
        return None

    def baselines(part: str, whole: str) -> Baselines:
        names = Baselines.model_fields
        return Baselines(
            **{name: ratio(sums[name, part], sums[name, whole]) or 0 for name in names}
        )

    return ForecastScores(
        forecasts=count,
        mpjpe=baselines("error", "forecasts"),
        pa_mpjpe=baselines("aligned error", "forecasts"),
        contact_f1=baselines("matched", "contacts") if sums["still", "contacts"] else None,
        hints=Hints(
            taps=sums["hints", "taps"],
            foreseen=ratio(sums["hints", "foreseen"], sums["hints", "taps"]),
            hints=sums["hints", "given"],
            false=ratio(sums["hints", "false"], sums["hints", "given"]),
        ),
    )


def _fingers(hints: Sequence[Hint]) -> list[int]:
    return [FINGERS.index(hint.finger) for hint in hints]


def _add_forecast(
    sums: Counter[tuple[str, str]],
    frames: tuple[NDArray[np.int64], Joints, NDArray[np.bool_]],
    now_ns: int,
    forecast: Forecast,
) -> None:
    times, poses, contacts = frames
    moments = now_ns + FRAME_INTERVAL_NS * np.r_[-_VELOCITY_STEPS, 0 : STEPS + 1]
    near = np.s_[max(times.searchsorted(moments[0]) - 1, 0) : times.searchsorted(moments[-1]) + 1]
    (earlier, joints), truth = np.split(resample(times[near], poses[near], moments), [2])
    pressed = resample(times[near], contacts[near].astype(float), moments) > 0.5
    touching, held, size = pressed[2:], pressed[[1] * STEPS], palm_size(as_points(joints))
    steps, velocity = np.arange(1, STEPS + 1)[:, None], (joints - earlier) / _VELOCITY_STEPS
    for name, guess, guessed in (
        ("model", as_complex(forecast.landmarks), forecast.contact > 0.5),
        ("still", joints + 0 * steps, held),
        ("constant_velocity", joints + steps * velocity, held),
    ):
        counts = {
            "forecasts": 1,
            "error": np.abs(guess - truth).mean() / size,
            "aligned error": np.abs(procrustes(guess, truth) - truth).mean() / size,
            "matched": 2 * int((guessed & touching).sum()),
            "contacts": int(guessed.sum() + touching.sum()),
        }
        sums.update({(name, key): value for key, value in counts.items()})


def procrustes(poses: Joints, targets: Joints) -> Joints:
    """Move, turn and scale each pose onto its target, by least squares."""
    poses, middles = (
        poses - poses.mean(axis=-1, keepdims=True),
        targets.mean(axis=-1, keepdims=True),
    )
    power = (np.abs(poses) ** 2).sum(axis=-1, keepdims=True) + 1e-12
    aligned: Joints = (
        middles + poses * (poses.conj() * (targets - middles)).sum(axis=-1, keepdims=True) / power
    )
    return aligned


def _count_hints(
    contacts: NDArray[np.bool_], hinted: NDArray[np.bool_]
) -> Counter[tuple[str, str]]:
    """What a track's start or end leaves undecided isn't counted."""
    counts: Counter[tuple[str, str]] = Counter()
    # As with touches, a flicker of one frame is no landing, and no lift.
    edged = np.pad(contacts, ((2, 1), (0, 0)), mode="edge")
    landed = ~edged[:-3] & ~edged[1:-2] & contacts & edged[3:]
    for step, finger in np.argwhere(landed).tolist():
        if (
            step >= LANDING_STEPS
            and not contacts[step : step + _LONGEST_TAP_STEPS + 1, finger].all()
        ):
            counts["hints", "taps"] += 1
            counts["hints", "foreseen"] += bool(
                hinted[step - LANDING_STEPS : step - _LEAD_STEPS + 1, finger].any()
            )
    for step, finger in np.argwhere(hinted[:-LANDING_STEPS]).tolist():
        counts["hints", "given"] += 1
        counts["hints", "false"] += not landed[step + 1 : step + 1 + LANDING_STEPS, finger].any()
    return counts
