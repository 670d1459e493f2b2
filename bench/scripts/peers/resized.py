"""Frames of any size, and with two hands, from a clip of one."""

import itertools

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.decode import as_rgb, decode


def resized(
    video: str, width: int, height: int, count: int, hands: int = 1
) -> list[NDArray[np.uint8]]:
    """Scale the clip to fit, with its mirror image beside it for two hands, and fill the rest."""
    frames = []
    for image in map(decode, itertools.islice(open_source(video).frames(), count)):
        pixels = as_rgb(image.pixels, image)
        pixels = np.hstack([pixels, pixels[:, ::-1]][:hands])
        scale = min(width / pixels.shape[1], height / pixels.shape[0])
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
        below, beside = height - pixels.shape[0], width - pixels.shape[1]
        frames.append(cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE))
    return frames
