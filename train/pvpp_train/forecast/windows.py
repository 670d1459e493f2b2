"""Draws moments from tracks, each with its past and its future, and with a tracker's faults."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pvpp.forecast import ACTIONS, HORIZONS
from pvpp_bench.data.tracks import Track
from pvpp_runtime.parts.skeleton import FINGERTIPS
from pvpp_runtime.steps.forecast import coding
from pvpp_runtime.steps.forecast.coding import (
    KNOTS,
    LAGS,
    STEPS,
    Conditions,
    Floats,
    HandSpace,
    Joints,
)
from pvpp_runtime.steps.forecast.history import between_rows
from pvpp_runtime.steps.forecast.model import LANDING_STEPS
from pvpp_train.errors import TrainingError

_OFFSETS = np.r_[-LAGS, 1 : STEPS + 1]
_WITH_JOINTS = np.r_[: len(LAGS), len(LAGS) + KNOTS - 1]
_LEAST_FUTURE = 8
_TOLD_SHARE = 0.12  # Of the moments that get each condition.
_NOISY_SHARE = 0.5
_LEAST_JITTER, _MOST_JITTER = 0.002, 0.025  # In palm sizes.


class Windows(NamedTuple):
    features: Tensor
    moves: Tensor
    """N×KNOTS×21×2."""
    contacts: Tensor
    """N×STEPS×5."""
    landings: Tensor
    """N×5."""
    known: Tensor
    """N×STEPS: 0 past the end of a track."""


class Moments:
    """Raises `TrainingError` if `tracks` are all too short."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        tracks = [track for track in tracks if len(track.joints) > _LEAST_FUTURE]
        if not tracks:
            raise TrainingError(
                "No hand is followed for a third of a second. Give video of at least 10 FPS, or "
                "--simulate."
            )
        lengths = np.array([len(track.joints) for track in tracks])
        self._joints = np.concatenate([track.joints for track in tracks])
        self._contacts = np.concatenate([track.contacts for track in tracks])
        self._last = (lengths.cumsum() - 1).repeat(lengths)
        self._first = self._last + 1 - lengths.repeat(lengths)
        self._left = np.repeat([track.side == "left" for track in tracks], lengths)
        actions = [ACTIONS.index(track.action) if track.action else -1 for track in tracks]
        self._action = np.repeat(actions, lengths)
        self._usable = np.flatnonzero(self._last - np.arange(lengths.sum()) >= _LEAST_FUTURE)

    def draw(self, count: int, rng: Generator) -> Windows:
        now, every = rng.choice(self._usable, count), np.arange(count)
        first, last = self._first[now, None], self._last[now, None]
        wanted = (
            now[:, None]
            + rng.uniform(0, 1, (count, 1))
            + _OFFSETS * rng.lognormal(0, 0.1, (count, 1))
        )
        places = wanted.clip(first, last)
        joints = _as_tracked(between_rows(self._joints, places[:, _WITH_JOINTS]), places, rng)
        touching = self._contacts[places.round().astype(np.intp)]
        past, future = np.split(joints, [len(LAGS)], axis=1)
        pressed, pressing = np.split(touching, [len(LAGS)], axis=1)
        known = (wanted <= last)[:, len(LAGS) :]

        lands = pressing & ~np.concatenate([pressed[:, :1], pressing[:, :-1]], axis=1)
        step, finger = np.divmod(lands.reshape(count, -1).argmax(axis=1), len(FINGERTIPS))
        goal_step, told = rng.choice(HORIZONS, count), rng.random((3, count)) < _TOLD_SHARE
        landed = places[every, len(LAGS) + step].round().astype(np.intp)
        target = self._joints[landed, np.take(FINGERTIPS, finger)]
        given = Conditions(
            np.where(told[0], self._action[now], -1),
            np.where(told[1] & lands.any(axis=(1, 2)), target, np.nan),
            np.where(
                (told[2] & known[every, goal_step - 1])[:, None],
                future[every, KNOTS.searchsorted(goal_step)],
                np.nan,
            ),
            goal_step,
        )
        space = HandSpace.of(past[:, 0], self._left[now])
        slips = rng.random(pressed.shape) < 0.03 * (rng.random((count, 1, 1)) < _NOISY_SHARE / 2)
        arrays = (
            coding.features(space, past, (pressed ^ slips).astype(np.float32), given),
            coding.as_points(space.inward(future) - space.inward(past[:, :1])),
            pressing,
            lands[:, :LANDING_STEPS].any(axis=1),
            known,
        )
        return Windows(*(torch.from_numpy(array).float() for array in arrays))


def _as_tracked(joints: Joints, places: Floats, rng: Generator) -> Joints:
    """Give some hands a tracker's faults: each joint is a little off, and the past jitters."""
    count, past = len(joints), len(LAGS)

    def noise(*shape: int) -> Joints:
        return rng.standard_normal((count, *shape, 2), np.float32).view(np.complex64)[..., 0]

    size = np.abs(HandSpace.of(joints[:, 0], np.zeros(count, bool)).unit)
    size *= rng.random((count, 1, 1)) < _NOISY_SHARE
    joints += 0.04 * size * noise(1, 21)
    jitter = size * _LEAST_JITTER * (_MOST_JITTER / _LEAST_JITTER) ** rng.random((count, 1, 1))
    shaken = joints[:, :past] + jitter * (noise(past, 21) + 0.5 * noise(past, 1))
    # Before a track's first frame, the runtime repeats that frame, jitter and all.
    distinct = (places[:, :past] > places[:, past - 1 : past]).sum(axis=1, keepdims=True)
    joints[:, :past] = shaken[np.arange(count)[:, None], np.minimum(np.arange(past), distinct)]
    return joints
