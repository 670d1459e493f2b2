"""The paper's metrics of pressure maps against others, true ones or fp32's."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from pvpp import Contact
from pvpp.paper import BIN_PRESSURE_KPA, CONTACT_KPA, FIRST_CONTACT_BIN
from pvpp.results import FINGERS
from pvpp_bench.data.actions import UNKNOWN, Label

_LABELS = (*FINGERS, "high_force", "any_finger")


class Scores(BaseModel):
    """A ratio is None if there was nothing to compare."""

    contact_accuracy: float | None
    contact_iou: float | None
    volumetric_iou: float | None
    weak_contact_accuracy: float | None
    """On the frames that have only a prompt for a label."""
    frames: int
    frames_with_contact: int
    details: dict[str, dict[str, float]] = {}
    """The other figures of the paper's evaluator, for "full" and for "weak" labels."""

    def ratios(self) -> dict[str, float]:
        return {name: value for name, value in self if isinstance(value, float)}


class Tally:
    """Sums over frames. As in the paper, sums come before ratios."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)

    def add(
        self, true_kpa: Sequence[NDArray[np.float32]], bins: Sequence[NDArray[np.uint8]]
    ) -> None:
        """Count a frame from the true and the estimated map of each of its hands."""
        touching = any(kpa.max() > CONTACT_KPA for kpa in true_kpa)
        self._add_frame("full", touching, bins)
        for truth, estimate in zip(true_kpa, bins, strict=True):
            pressed = (truth > 0) | (estimate > 0)
            pair = truth[pressed], BIN_PRESSURE_KPA[estimate[pressed]]
            for name, kpa in zip(("true", "estimated"), pair, strict=True):
                self._sums[f"{name}_pixels"] += int((kpa > CONTACT_KPA).sum())
            for name, kpa in (("lower", np.minimum(*pair)), ("higher", np.maximum(*pair))):
                self._sums[f"{name}_pixels"] += int((kpa > CONTACT_KPA).sum())
                self._sums[f"{name}_kpa"] += float(kpa.sum(dtype=np.float64))

    def add_weak(self, touching: bool, bins: Sequence[NDArray[np.uint8]]) -> None:
        self._add_frame("weak", touching, bins)

    def add_label(self, kind: str, label: Label, contact: Contact) -> None:
        """Count one hand's estimated labels against those known. `kind` is "full" or "weak"."""
        fingers = [getattr(contact, finger) for finger in FINGERS]
        estimates = *fingers, contact.high_force, max(fingers)
        truths = *label, label[: len(FINGERS)].max()
        for name, truth, estimate in zip(_LABELS, truths, estimates, strict=True):
            if truth != UNKNOWN and estimate is not None:
                self._sums[f"{kind}_{name}"] += 1
                self._sums[f"{kind}_{name}_right"] += bool((estimate > 0.5) == (truth > 0.5))

    def scores(self) -> Scores:
        sums = self._sums
        return Scores(
            contact_accuracy=ratio(sums["full_right"], sums["full"]),
            contact_iou=ratio(sums["lower_pixels"], sums["higher_pixels"]),
            volumetric_iou=ratio(sums["lower_kpa"], sums["higher_kpa"]),
            weak_contact_accuracy=ratio(sums["weak_right"], sums["weak"]),
            frames=round(sums["full"] + sums["weak"]),
            frames_with_contact=round(sums["full_touching"] + sums["weak_touching"]),
            details={kind: self._details(kind) for kind in ("full", "weak") if sums[kind]},
        )

    def _details(self, kind: str) -> dict[str, float]:
        sums = self._sums
        found, seen, touching = (sums[f"{kind}_{name}"] for name in ("found", "seen", "touching"))
        figures = {
            "frame_precision": ratio(found, seen),
            "frame_recall": ratio(found, touching),
            "frame_f1": ratio(2 * found, seen + touching),
        }
        if kind == "full":
            figures["pixel_precision"] = ratio(sums["lower_pixels"], sums["estimated_pixels"])
            figures["pixel_recall"] = ratio(sums["lower_pixels"], sums["true_pixels"])
        for name in _LABELS:
            right, known = sums[f"{kind}_{name}_right"], sums[f"{kind}_{name}"]
            figures[f"{name}_label_accuracy"] = ratio(right, known)
        return {name: value for name, value in figures.items() if value is not None}

    def _add_frame(self, kind: str, touching: bool, bins: Sequence[NDArray[np.uint8]]) -> None:
        seen = any(estimate.max() >= FIRST_CONTACT_BIN for estimate in bins)
        self._sums[kind] += 1
        self._sums[f"{kind}_right"] += seen == touching
        self._sums[f"{kind}_touching"] += touching
        self._sums[f"{kind}_seen"] += seen
        self._sums[f"{kind}_found"] += seen and touching


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def score_name(key: str) -> str:
    return key.replace("_", " ").replace("iou", "IoU").replace("f1", "F1")
