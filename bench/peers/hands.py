"""Times pvpp's hand tracker and the mediapipe package in turn, and compares their landmarks.

mediapipe replaces OpenCV and reports its use to Google, so give it an environment of its own with
pvpp[runtime], and no network:

    unshare -n python bench/peers/hands.py BUNDLE VIDEO...

It takes MediaPipe's original models from the cache that pvpp-export filled.
"""

from __future__ import annotations

import argparse
import time

import mediapipe
import numpy as np
from landmarker import landmarker

import pvpp_runtime
from pvpp.paper import CROP_MARGIN
from pvpp_runtime.decoding import decode
from pvpp_runtime.files import cache_folder
from pvpp_runtime.hands import HandModels, HandTracker
from pvpp_runtime.sources import open_source


def compare(models: HandModels, video: str) -> str:
    tracker, seconds, errors = HandTracker(models), [], []
    (take,) = open_source(video).takes()
    with landmarker(cache_folder("mediapipe"), hands=2) as peer:
        for frame in take.frames:
            image, time_ns = decode(frame), frame.capture_time_ns
            start = time.perf_counter()
            ours = tracker.update(image, time_ns)
            between = time.perf_counter()
            picture = mediapipe.Image(mediapipe.ImageFormat.SRGB, image.pixels)
            theirs = peer.detect_for_video(picture, time_ns // 1_000_000)
            seconds.append((between - start, time.perf_counter() - between))
            for hand in theirs.hand_landmarks:
                points = np.array([(p.x * image.width, p.y * image.height) for p in hand])
                distances = [np.linalg.norm(h.landmarks - points, axis=1).mean() for h in ours]
                side = CROP_MARGIN * np.ptp(points, axis=0).max()
                errors.append(min(distances, default=np.inf) / side)
    ours_ms, theirs_ms = 1000 * np.mean(seconds, axis=0)
    return (
        f"{video}: pvpp {ours_ms:.2f} ms, mediapipe {theirs_ms:.2f} ms a frame "
        f"({ours_ms / theirs_ms:.2f}); within 2% of the crop: {np.mean(np.less(errors, 0.02)):.1%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("videos", nargs="+")
    arguments = parser.parse_args()
    with pvpp_runtime.load(arguments.bundle) as estimator:
        for video in arguments.videos:
            print(compare(estimator.hand_models, video))


if __name__ == "__main__":
    main()
