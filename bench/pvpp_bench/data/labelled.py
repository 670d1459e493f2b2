"""Crops a recording with the runtime's own code, and puts its labels onto the crops."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Box
from pvpp.paper import CROP_SIZE
from pvpp_bench.data import actions
from pvpp_bench.data.actions import Label
from pvpp_bench.data.files import TRUTH_NAME, DatasetError, Matrix, TrueHand, TrueTouch
from pvpp_bench.data.recording import Recording
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.steps.crop import CroppedFrame, HandCrop
from pvpp_runtime.steps.hands import HandModels

_MIN_SUMMED_KPA = 500  # Over a crop. Under it, the paper takes the prompt as not yet followed.
_SAME_HAND_PALMS = 0.6


@dataclass(frozen=True, eq=False)
class LabelledCrop:
    crop: HandCrop
    label: Label
    pressure_kpa: NDArray[np.float32] | None
    """448×448, or None if the label is weak."""


def labelled_frames(
    models: HandModels, recording: Recording, every: int = 1
) -> Iterator[list[LabelledCrop]]:
    return map(labeller(recording, every), crop_stream(models, recording.frames(every)))


def labeller(recording: Recording, every: int = 1) -> Callable[[CroppedFrame], list[LabelledCrop]]:
    """Return what gives a frame's labelled hands: none if there's no hand, or no sensor pose."""
    meta, truth = recording.meta(), None if recording.is_weak else recording.truth()
    prompted = recording.prompted_label()
    if truth and len(truth.frames) < meta.num_frames:
        raise DatasetError(f"{recording.folder / TRUTH_NAME} has too few frames.")
    poses = (meta.camera_calibrations or {}).get(recording.camera, {})
    if not recording.is_weak and not poses:
        raise DatasetError(
            f"{recording.folder} isn't weak, but has no camera_calibrations for its sensor."
        )

    def label_frame(frame: CroppedFrame) -> list[LabelledCrop]:
        number = frame.number * every
        if truth:
            labels = {c: _true_label(c, truth.frames[number]) for c in frame.crops}
        else:  # The prompt is for one hand: the one that fills most of the picture.
            labels = dict.fromkeys(sorted(frame.crops, key=_area)[-1:], prompted)
        known = {crop: label for crop, label in labels.items() if label is not None}
        pose = poses.get(str(number))
        if recording.is_weak:
            return [LabelledCrop(crop, label, None) for crop, label in known.items()]
        if not (known and pose and pose.homography):
            return []
        cells = recording.pressure_kpa(number)
        maps = {crop: onto_crop(cells, pose.homography, crop.box) for crop in known}
        return [LabelledCrop(crop, _as_sensed(known[crop], kpa), kpa) for crop, kpa in maps.items()]

    return label_frame


def true_hand(landmarks: NDArray[np.float32], hands: Sequence[TrueHand]) -> TrueHand | None:
    """Return the one of `hands` that the tracker's `landmarks` lie on, if any."""
    errors = [
        np.linalg.norm(landmarks - points, axis=1).mean() / palm_size(points)
        for points in (np.array(hand.landmarks) for hand in hands)
    ]
    return hands[int(np.argmin(errors))] if errors and min(errors) < _SAME_HAND_PALMS else None


def _as_sensed(label: Label, kpa: NDArray[np.float32]) -> Label:
    """A recording without labels gets no empty ones, which alone would teach "never a touch"."""
    return label if label is actions.NO_LABEL or kpa.sum() >= _MIN_SUMMED_KPA else label * 0


def _true_label(crop: HandCrop, hands: Sequence[TrueHand]) -> Label | None:
    hand = true_hand(crop.hand.landmarks, hands)
    return label_of_touches(hand.touches) if hand else None


def label_of_touches(touches: Sequence[TrueTouch]) -> Label:
    force_n = sum(touch.force_n for touch in touches)
    high = force_n**2 > actions.LOW_FORCE_N * actions.HIGH_FORCE_N
    return actions.label([touch.finger for touch in touches], high)


def _area(crop: HandCrop) -> int:
    return crop.box.width * crop.box.height


def onto_crop(cells: NDArray[np.float32], homography: Matrix, box: Box) -> NDArray[np.float32]:
    scale = CROP_SIZE / np.array([box.width, box.height])
    frame_to_crop = np.diag([*scale, 1])
    frame_to_crop[:2, 2] = (0.5 - np.array(box[:2])) * scale - 0.5
    warped = cv2.warpPerspective(cells, frame_to_crop @ homography, (CROP_SIZE, CROP_SIZE))
    return np.asarray(warped, np.float32)
