"""Says whether simulated scenes make a fair test.

It counts the frames in contact and hovering, and the hands that the tracker finds. Then it tries
thresholds on fingertip colour, with every advantage: the true fingertips, and the best measure and
threshold for these very frames.

python bench/scripts/check_scenes.py SCENES
"""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp_bench.data import find_recordings
from pvpp_bench.data.files import TrueHand
from pvpp_bench.data.labelled import true_hand
from pvpp_export.weights.hand_models import open_hand_models
from pvpp_runtime.parts.skeleton import FINGERTIPS, KNUCKLES, palm_size
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.steps.decode import decode

NEAR_MM = 5


def fingertip_colours(rgb: NDArray[np.uint8], hand: TrueHand) -> NDArray[np.float64]:
    """Return each tip's Lab: as it is, less the knuckles', and less the median tip's."""
    landmarks = np.array(hand.landmarks)
    side = max(round(0.12 * palm_size(landmarks)), 2)
    patches = [cv2.getRectSubPix(rgb, (side, side), point) for point in landmarks.tolist()]
    lab = np.array([cv2.cvtColor(patch, cv2.COLOR_RGB2Lab).mean(axis=(0, 1)) for patch in patches])
    tips = lab[FINGERTIPS]
    return np.hstack([tips, tips - lab[KNUCKLES].mean(axis=0), tips - np.median(tips, axis=0)])


def best_accuracy(scores: NDArray[np.float64], touching: NDArray[np.bool_]) -> float:
    """Return that of the best rule "touching if the score is over a threshold"."""
    in_order = touching[scores.argsort()]
    return float((np.cumsum(~in_order) + touching.sum() - np.cumsum(in_order)).max() / len(scores))


def main() -> None:
    counts: Counter[str] = Counter()
    scores, touching = [], []
    recordings = find_recordings(Path(sys.argv[1]))
    with open_hand_models() as models:
        for recording in recordings:
            truth, crops = recording.truth(), crop_stream(models, recording.frames())
            assert truth, f"{recording.folder} isn't simulated"
            for frame, cropped, hands in zip(recording.frames(), crops, truth.frames, strict=True):
                found = [true_hand(crop.hand.landmarks, hands) for crop in cropped.crops]
                touching.append(any(hand.touches for hand in hands))
                lowest = min(min(hand.heights_mm) for hand in hands)
                counts.update(
                    tracked=all(hand in found for hand in hands),
                    near=not touching[-1] and lowest <= NEAR_MM,
                )
                colours = np.vstack([fingertip_colours(decode(frame).pixels, h) for h in hands])
                scores.append([*colours.max(axis=0), *-colours.min(axis=0)])
    frames, contact = len(touching), sum(touching)
    colour = max(best_accuracy(column, np.array(touching)) for column in np.array(scores).T)
    print(f"{len(recordings)} scenes, {frames} frames, {contact / frames:.1%} in contact")
    print(f"{counts['near'] / (frames - contact):.1%} of the rest hover within {NEAR_MM} mm")
    print(f"The tracker finds every hand in {counts['tracked'] / frames:.1%} of the frames")
    print(f"The best threshold on fingertip colour has a contact accuracy of {colour:.1%}")


if __name__ == "__main__":
    main()
