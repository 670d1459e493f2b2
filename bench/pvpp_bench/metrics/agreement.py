"""The paper's metrics and peak F1, with fp32 in the place of the truth."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp import Contact
from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE
from pvpp_bench.metrics.scores import Tally, ratio
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.manifest import DEFAULT_FLOOR, Agreement, Floor
from pvpp_runtime.steps.crop import CroppedFrame, HandCrop
from pvpp_runtime.steps.network import NetworkOutput, run_network
from pvpp_runtime.steps.peaks import hand_with_peaks

PEAK_TOLERANCE_CROP_PIXELS = 8
MIN_FRAMES_WITH_CONTACT = 10
"""On fewer, agreement says nothing: two empty maps always agree."""

METRIC_NAMES = {
    "contact_accuracy": "contact agreement",
    "contact_iou": "contact IoU",
    "volumetric_iou": "volumetric IoU",
    "label_agreement": "label agreement",
    "peak_f1": "peak F1",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """What one graph made of one crop. `peaks` is N×2, in crop pixels."""

    bins: NDArray[np.uint8]
    contact: Contact
    peaks: NDArray[np.float64]

    @classmethod
    def of(cls, crop: HandCrop, output: NetworkOutput) -> Prediction:
        in_frame = np.array(
            [(peak.x, peak.y) for peak in hand_with_peaks(crop, output).peaks]
        ).reshape(-1, 2)
        in_crop = (in_frame - crop.box[:2]) * CROP_SIZE / (crop.box.width, crop.box.height)
        return cls(output.bins, output.contact, in_crop)


FramePredictions = Sequence[Prediction]


def predict(network: Runner, frame: CroppedFrame) -> FramePredictions:
    """Run `network` on a frame's crops, as the pipeline does."""
    outputs = run_network(network, [crop.pixels for crop in frame.crops])
    return [Prediction.of(*pair) for pair in zip(frame.crops, outputs, strict=True)]


def shows_contact(frame: FramePredictions) -> bool:
    return any(len(hand.peaks) for hand in frame)


def compare(
    references: Iterable[FramePredictions], candidates: Iterable[FramePredictions]
) -> Agreement:
    """Return the agreement over all frames. As in the paper, sums come before ratios."""
    tally, counts = Tally(), Counter[str]()
    for reference, candidate in zip(references, candidates, strict=True):
        tally.add(
            [BIN_PRESSURE_KPA[hand.bins] for hand in reference], [hand.bins for hand in candidate]
        )
        counts["frames_with_contact"] += shows_contact(reference)
        for expected, actual in zip(reference, candidate, strict=True):
            labels = zip(astuple(expected.contact), astuple(actual.contact), strict=True)
            same = [(a > 0.5) == (b > 0.5) for a, b in labels if a is not None]
            counts.update(
                same_labels=sum(same),
                labels=len(same),
                matched_peaks=2 * _matches(expected.peaks, actual.peaks),
                peaks=len(expected.peaks) + len(actual.peaks),
            )
    return Agreement(
        **tally.scores().model_dump(exclude={"frames_with_contact"}),
        label_agreement=ratio(counts["same_labels"], counts["labels"]),
        peak_f1=ratio(counts["matched_peaks"], counts["peaks"]),
        frames_with_contact=counts["frames_with_contact"],
    )


def shortfalls(agreement: Agreement, floor: Floor) -> list[str]:
    """Describe each metric that is under the floor. None means that it passes."""
    return [
        f"{METRIC_NAMES[metric]} is {value:.4f}, under the floor of {least:g}"
        for metric, least in floor
        if (value := getattr(agreement, metric) or 0) < least
    ]


def all_shortfalls(
    agreement: Agreement, floor: Floor, with_own_fp32: Agreement | None
) -> list[str]:
    """A student's floor against its teacher is low, so quantizing it is held to the usual one."""
    if not with_own_fp32:
        return shortfalls(agreement, floor)
    return [
        *(f"against the teacher, {text}" for text in shortfalls(agreement, floor)),
        *(
            f"against the student's fp32, {text}"
            for text in shortfalls(with_own_fp32, DEFAULT_FLOOR)
        ),
    ]


def too_little_contact(frames_with_contact: int, frames: int, where: str) -> str | None:
    """Say why the footage can't be judged by, or return None if it can."""
    if frames_with_contact >= MIN_FRAMES_WITH_CONTACT:
        return None
    seen = f"{frames_with_contact} of {frames} frames with a hand" if frames else "no hand at all"
    return (
        f"fp32 saw too little contact to judge by, in {where}: {seen}, where "
        f"{MIN_FRAMES_WITH_CONTACT} frames with contact are needed."
    )


def _matches(expected: NDArray[np.float64], actual: NDArray[np.float64]) -> int:
    """Pair peaks one to one, the closest first."""
    distances = np.linalg.norm(expected[:, None] - actual[None], axis=2)
    count = 0
    while distances.size and distances.min() <= PEAK_TOLERANCE_CROP_PIXELS:
        row, column = np.unravel_index(distances.argmin(), distances.shape)
        distances[row] = distances[:, column] = np.inf
        count += 1
    return count
