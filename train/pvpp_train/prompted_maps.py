"""Makes a pressure map for a frame that has only a prompt.

The prompt says which fingers press, and the tracker says where their tips are.
"""

import numpy as np
from numpy.typing import NDArray

from pvpp.results import FINGERS
from pvpp_bench.data import LabelledCrop
from pvpp_bench.data.actions import HIGH_FORCE_N, LOW_FORCE_N
from pvpp_runtime.bundle.bins import LOGITS_SIZE, contact_margin, to_bins
from pvpp_runtime.parts.skeleton import FINGERTIPS, REACH_PALMS, palm_size
from pvpp_train.examples import to_odds
from pvpp_train.losses import SOFT_TARGETS

_ODDS_OF_BIN = (SOFT_TARGETS / SOFT_TARGETS.sum(dim=1, keepdim=True)).numpy().astype(np.float16)

_PALM_MM = 85
_PAD_RADIUS_MM = 6.5
_LANDMARK_ERROR_MM = 6
_SURE_MARGIN = 0.75  # A patch that the network is less sure of is too small.


def prompted_odds(
    item: LabelledCrop, logits: NDArray[np.float32], in_turn: bool
) -> NDArray[np.float16] | None:
    """Return 112×112×9 probabilities in which exactly the prompted fingers press.

    A press that the network's `logits` clearly show keeps its own probabilities, so that pressure
    isn't forgotten. Any other gets a patch of the prompted force. If the fingers press
    `in_turn`, the network has to say which one does, and there is no map unless it sees one.
    """
    box, landmarks = item.crop.box, item.crop.hand.landmarks
    across, down = np.meshgrid(*(np.linspace(box[i], box[i + 2], LOGITS_SIZE) for i in (0, 1)))
    mm_per_pixel = _PALM_MM / palm_size(landmarks)

    def distances_mm(x: float, y: float) -> NDArray[np.float64]:
        return np.asarray(mm_per_pixel * np.hypot(across - x, down - y))

    to_tips = np.stack([distances_mm(x, y) for x, y in landmarks[FINGERTIPS]])
    owner = np.where(to_tips.min(axis=0) < REACH_PALMS * _PALM_MM, to_tips.argmin(axis=0), -1)
    margin = contact_margin(logits)
    fingers = np.flatnonzero(item.label[: len(FINGERS)] == 1).tolist()
    if in_turn:
        fingers = np.unique(owner[(margin > 0) & (owner >= 0)]).tolist()
        if len(fingers) != 1:
            return None
    odds, own = np.tile(_ODDS_OF_BIN[0], (LOGITS_SIZE, LOGITS_SIZE, 1)), to_odds(logits)
    for finger in fingers:
        likeliest = (margin - (to_tips[finger] / _LANDMARK_ERROR_MM) ** 2 / 2).argmax()
        to_centre = distances_mm(across.flat[likeliest], down.flat[likeliest])
        if margin.flat[likeliest] > _SURE_MARGIN:
            around = to_centre < 2 * _PAD_RADIUS_MM
            odds[around] = own[around]
        else:
            force_n = (HIGH_FORCE_N if item.label[-1] == 1 else LOW_FORCE_N) / len(fingers) ** 0.5
            bins = to_bins(_hertz_kpa(to_centre, force_n))
            odds[bins > 0] = _ODDS_OF_BIN[bins[bins > 0]]
    return odds


def _hertz_kpa(distances_mm: NDArray[np.float64], force_n: float) -> NDArray[np.float32]:
    dome = np.sqrt((1 - (distances_mm / _PAD_RADIUS_MM) ** 2).clip(min=0))
    return np.asarray(1.5e3 * force_n / (np.pi * _PAD_RADIUS_MM**2) * dome, np.float32)
