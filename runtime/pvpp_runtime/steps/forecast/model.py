"""The forecaster's three parts, after LatentAct: a codebook, an indexer and a predictor.

`predict` uses only what numpy and torch have in common, so training runs this code too.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pvpp import BundleError
from pvpp.results import FINGERS
from pvpp_runtime.steps.forecast.coding import KNOTS, STEPS
from pvpp_runtime.storage.npz import read_arrays

FORMAT_VERSION = 1
FEATURES = 640
STAGES, CODES, CODE_WIDTH = 4, 32, 32
LANDING_STEPS = 8
"""A hint is for a finger that lands within so many steps."""

_WIDTH = 448
_PATH_VALUES, _CONTACT_VALUES = len(KNOTS) * 42, STEPS * len(FINGERS)
_PATH_UNIT = 0.1

_LAYERS = {
    "reader": (FEATURES, _WIDTH),
    "indexer.1": (_WIDTH, _WIDTH),
    "indexer.2": (_WIDTH, _WIDTH),
    "indexer.codes": (_WIDTH, STAGES * CODES),
    "predictor.codes": (CODE_WIDTH, _WIDTH),
    "predictor.1": (_WIDTH, _WIDTH),
    "predictor.2": (_WIDTH, _WIDTH),
    "predictor.answer": (_WIDTH, _PATH_VALUES + _CONTACT_VALUES + len(FINGERS)),
}
SHAPES = {
    "codebook": (STAGES, CODES, CODE_WIDTH),
    **{f"{name}.weight": shape for name, shape in _LAYERS.items()},
    **{f"{name}.bias": shape[1:] for name, shape in _LAYERS.items()},
}


class Prediction(NamedTuple):
    moves: Any
    """N×KNOTS×21×2: each joint's way from where it is now, in the hand's space."""
    contact_logits: Any
    """N×STEPS×5."""
    landing_logits: Any
    """N×5: that a finger lands within `LANDING_STEPS`."""
    code_logits: Any
    """N×STAGES×CODES."""


def predict(weights: Mapping[str, Any], features: Any) -> Prediction:
    def layer(name: str, values: Any) -> Any:
        return values @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def block(name: str, values: Any) -> Any:
        return values + layer(f"{name}.2", layer(f"{name}.1", values).clip(0, None))

    count = len(features)
    read = block("indexer", layer("reader", features).clip(0, None))
    code_logits = layer("indexer.codes", read).reshape(count, STAGES, CODES)
    # Codes are mixed by their chances. One drawn at random would be plausible, but further off.
    odds = np.e ** code_logits.clip(-30, 30)
    chances = (odds / odds.sum(2)[:, :, None]).reshape(count, -1)
    code = chances @ weights["codebook"].reshape(-1, CODE_WIDTH)
    answer = layer("predictor.answer", block("predictor", read + layer("predictor.codes", code)))
    return Prediction(
        _PATH_UNIT * answer[:, :_PATH_VALUES].reshape(count, -1, 21, 2),
        answer[:, _PATH_VALUES : -len(FINGERS)].reshape(count, STEPS, -1),
        answer[:, -len(FINGERS) :],
        code_logits,
    )


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Trained weights. Their file is an .npz of float16 arrays."""

    weights: dict[str, NDArray[np.float32]]
    simulated: bool
    """Whether they learnt from simulation alone."""

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Forecaster:
        """Raises `BundleError` for any other file."""
        try:
            arrays = read_arrays(data)
            if arrays["format_version"] > FORMAT_VERSION:
                raise BundleError(f"{name} is from a newer pvpp. Upgrade this one.")
            weights = {key: arrays[key].astype(np.float32) for key in SHAPES}
            simulated = bool(arrays["simulated"])
            if not all(w.shape == SHAPES[k] and np.isfinite(w).all() for k, w in weights.items()):
                raise ValueError("its weights don't fit")
        except (KeyError, TypeError, ValueError) as error:
            raise BundleError(
                f"{name} is no forecaster from `pvpp-train forecast`: {error}."
            ) from error
        return cls(weights, simulated)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        halves: dict[str, Any] = {key: w.astype(np.float16) for key, w in self.weights.items()}
        np.savez(file, format_version=FORMAT_VERSION, simulated=self.simulated, **halves)
        return file.getvalue()

    @property
    def notice(self) -> str:
        return "The forecaster was trained on simulated motion." if self.simulated else ""

    def __call__(self, features: NDArray[np.float32]) -> Prediction:
        return predict(self.weights, features)
