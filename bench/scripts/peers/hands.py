"""Times pvpp's hand tracker and the mediapipe package in turn, and compares their landmarks.

mediapipe replaces OpenCV and reports its use to Google, so give it an environment of its own with
pvpp[runtime], and no network:

    unshare -n python bench/scripts/peers/hands.py BUNDLE VIDEO...

It takes MediaPipe's original models from the cache that pvpp-export filled.
"""

import time

import mediapipe
import numpy as np
from landmarker import landmarker

import pvpp_runtime
from pvpp.paper import CROP_MARGIN
from pvpp_runtime.backends import Path
from pvpp_runtime.commands.program import Program
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.hands import HandModels, HandTracker
from pvpp_runtime.storage.files import cache_folder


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


def main(bundle: Path, videos: list[str]) -> None:
    with pvpp_runtime.load(bundle) as estimator:
        for video in videos:
            print(compare(estimator.models.hands, video))


if __name__ == "__main__":
    Program(main)()
