"""Pictures for the toy network, which takes redness for pressure."""

import numpy as np

import pvpp
from pvpp_runtime.steps.crop import CroppedFrame, HandCrop
from pvpp_runtime.steps.hands import TrackedHand


def open_hand():
    """Landmarks of a hand that points up in a 448×448 frame, its fingertips 60 pixels apart."""
    fingers = [(104 + 60 * f, 260 - 50 * joint) for f in range(5) for joint in range(4)]
    return np.float32([(224, 400), *fingers])


def pressed_crop(rng, fingers=(1, 3)):
    """Grey, with a red spot on each of `fingers` of `open_hand`."""
    pixels = rng.normal(128, 2, (448, 448, 3))
    rows, columns = np.mgrid[:448, :448] + 0.5
    for finger in fingers:
        x, y = open_hand()[4 * finger + 4] + rng.uniform(-3, 3, 2)
        spot = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 300)
        pixels[..., 0] += rng.uniform(70, 110) * spot
    return pixels.clip(0, 255).round().astype(np.uint8)


def frames(count, seed=0, fingers=(1, 3)):
    rng = np.random.default_rng(seed)
    hand, box = TrackedHand(0, open_hand(), 0, 1.0), pvpp.Box(0, 0, 448, 448)
    return [
        CroppedFrame(number, 0, 448, 448, (HandCrop(hand, box, pressed_crop(rng, fingers), ()),))
        for number in range(count)
    ]
