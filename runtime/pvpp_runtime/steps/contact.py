"""Reads each finger's contact probability from the map, for weights that are trained for it.

A label head has to work out which finger is which from the crop alone. The tracker knows better.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Contact
from pvpp.results import FINGERS
from pvpp_runtime.bundle.bins import contact_margin
from pvpp_runtime.parts.skeleton import FINGERTIPS, REACH_PALMS, distances_between, palm_size
from pvpp_runtime.steps.crop import HandCrop

LOG_ODDS_PER_MARGIN = 4
"""At a peak of the contact margin, training makes this many times it the log odds of a touch."""

_PEAK_WINDOW = np.ones((5, 5), np.uint8)
_EMPTY_MARGIN = -2.0  # What the paper's soft targets give a cell with no pressure.


def contact_at_fingertips(labels: Contact, logits: NDArray[np.float32], crop: HandCrop) -> Contact:
    """Return `labels`, with each finger's from the highest peak that is nearest to its tip."""
    margin = contact_margin(logits)
    rows, columns = np.nonzero(
        (margin == cv2.dilate(margin, _PEAK_WINDOW)) & (margin > _EMPTY_MARGIN)
    )
    box, landmarks = crop.box, crop.hand.landmarks
    points = (
        np.column_stack([columns, rows]) / (len(margin) - 1) * (box.width, box.height) + box[:2]
    )
    tips = np.concatenate([hand[FINGERTIPS] for hand in (landmarks, *crop.other_hands)])
    distances = distances_between(points, tips)
    near = distances.min(axis=1) < REACH_PALMS * palm_size(landmarks)
    best = np.full(len(tips), _EMPTY_MARGIN)
    np.maximum.at(best, distances.argmin(axis=1)[near], margin[rows, columns][near])
    # Single precision, as on the wire, so that local and remote results are equal.
    chances = (1 / (1 + np.exp(-LOG_ODDS_PER_MARGIN * best))).astype(np.float32)
    return replace(labels, **dict(zip(FINGERS, chances.tolist(), strict=False)))
