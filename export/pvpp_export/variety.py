"""Shows a crop as other people, lights and cameras might have.

Half a minute at one desk barely excites many of a pretrained network's channels. They are then
clipped at other desks, and a gate that judges at the same desk can't tell.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.paper import CROP_SIZE

Crop = NDArray[np.uint8]

_CENTRE = ((CROP_SIZE - 1) / 2,) * 2
_LUMA = np.array([0.299, 0.587, 0.114])


def relit(crop: Crop, rng: np.random.Generator) -> Crop:
    """Change exposure, contrast, saturation and white balance."""
    gamma, gain, saturation = 2 ** (rng.uniform(-1, 1, 3) * (0.8, 0.5, 1))
    balance = 2 ** rng.uniform(-0.3, 0.3, (3, 1))
    curve = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    mixing = gain * balance * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
    return np.asarray(cv2.transform(curve[crop], mixing), np.uint8)


def elsewhere(crop: Crop, rng: np.random.Generator) -> Crop:
    """Turn and relight it, blur or sharpen it, and put clutter and noise into it."""
    turn = cv2.getRotationMatrix2D(_CENTRE, rng.uniform(0, 360), 2 ** rng.uniform(-0.4, 0.3))
    view = cv2.warpAffine(crop, turn, (CROP_SIZE, CROP_SIZE), borderMode=cv2.BORDER_REFLECT)
    view = relit(_cluttered(np.asarray(view, np.uint8), rng), rng)
    blurred = cv2.GaussianBlur(view, (0, 0), rng.uniform(1, 3)).astype(np.float32)
    focused = blurred + rng.uniform(0, 2) * (view - blurred)
    noise = rng.normal(0, 10 * rng.random() ** 2, view.shape)
    return np.asarray((focused + noise).clip(0, 255), np.uint8)


def _cluttered(crop: Crop, rng: np.random.Generator) -> Crop:
    """Draw blocks, discs, lines and print of any colour, away from the middle where the hand is."""
    drawn = crop.copy()
    for _ in range(rng.integers(60)):
        colour = rng.choice([rng.uniform(0, 255, 3), np.full(3, rng.uniform(0, 255))]).tolist()
        start, size = rng.integers(CROP_SIZE, size=2), int(2 ** rng.uniform(2, 7))
        end = (start + rng.integers(-size, size, 2)).tolist()
        match rng.integers(4):
            case 0:
                cv2.rectangle(drawn, start.tolist(), end, colour, cv2.FILLED)
            case 1:
                cv2.circle(drawn, end, size // 2, colour, cv2.FILLED, cv2.LINE_AA)
            case 2:
                cv2.line(drawn, start.tolist(), end, colour, 1 + size // 32, cv2.LINE_AA)
            case _:
                text = rng.integers(33, 127, 6, np.uint8).tobytes().decode()
                cv2.putText(drawn, text, end, cv2.FONT_HERSHEY_SIMPLEX, size / 64, colour, 2)
    distance = np.hypot(*(np.indices(crop.shape[:2]) - _CENTRE[0]))
    return np.where(distance[..., None] < rng.uniform(0.2, 0.45) * CROP_SIZE, crop, drawn)
