"""The mediapipe package's hand tracker. As a program, it serves campaign.py from its own Python.

It reads a frame's place in FRAMES.npy from each line, and prints the hand's landmarks as JSON.
"""

import io
import json
import sys
import zipfile
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def landmarker(models: Path, hands: int) -> vision.HandLandmarker:
    task = io.BytesIO()
    with zipfile.ZipFile(task, "w") as archive:
        archive.write(models / "palm_detection_full.tflite", "hand_detector.tflite")
        archive.write(models / "hand_landmark_full.tflite", "hand_landmarks_detector.tflite")
    options = vision.HandLandmarkerOptions(
        BaseOptions(model_asset_buffer=task.getvalue()),
        running_mode=vision.RunningMode.VIDEO,
        num_hands=hands,
        min_hand_detection_confidence=0.2,
    )
    return vision.HandLandmarker.create_from_options(options)


def main(models: str, frames_path: str) -> None:
    frames = np.load(frames_path)
    height, width = frames.shape[1:3]
    with landmarker(Path(models), hands=1) as tracker:  # The authors follow one hand.
        for number, line in enumerate(sys.stdin):
            picture = mediapipe.Image(mediapipe.ImageFormat.SRGB, frames[int(line)])
            hands = tracker.detect_for_video(picture, 33 * number).hand_landmarks
            points = [(point.x * width, point.y * height) for hand in hands for point in hand]
            print(json.dumps(points), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
