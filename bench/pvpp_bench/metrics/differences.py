"""Judges each precision against the reference, and finds where the lowest differs most."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pvpp.paper import BIN_PRESSURE_KPA
from pvpp_bench.metrics import agreement
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.manifest import Agreement
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.steps.crop import CroppedFrame

_WORST_COUNT = 6


@dataclass(frozen=True, eq=False)
class Difference:
    """One crop, and the maps that the reference and `precision` make of it."""

    precision: str
    frame_number: int
    pixels: NDArray[np.uint8]
    expected_bins: NDArray[np.uint8]
    actual_bins: NDArray[np.uint8]

    @property
    def summed_kpa(self) -> float:
        differs = self.expected_bins != self.actual_bins
        expected, actual = self.expected_bins[differs], self.actual_bins[differs]
        return float(np.abs(BIN_PRESSURE_KPA[expected] - BIN_PRESSURE_KPA[actual]).sum())


class Judgement(NamedTuple):
    agreements: dict[str, Agreement]
    with_student: dict[str, Agreement]
    worst: list[Difference]


def judge(
    networks: Mapping[str, Runner],
    reference: Runner,
    student: Runner | None,
    frames: Sequence[CroppedFrame],
) -> Judgement:
    """`networks` has the lowest precision first. Beside a teacher, `student` is in fp32."""
    names = {reference: "the reference", **{network: name for name, network in networks.items()}}

    @cache
    def predictions(network: Runner) -> list[agreement.FramePredictions]:
        label = f"Running {names.get(network, 'the student in fp32')}"
        return [agreement.predict(network, frame) for frame in track(frames, label)]

    def against(other: Runner) -> dict[str, Agreement]:
        return {
            name: agreement.compare(predictions(other), predictions(each))
            for name, each in networks.items()
        }

    name, lowest = next(iter(networks.items()))
    differences = (
        Difference(name, frame.number, crop.pixels, right.bins, ours.bins)
        for frame, *pair in zip(frames, predictions(reference), predictions(lowest), strict=True)
        for crop, right, ours in zip(frame.crops, *pair, strict=True)
    )
    worst = heapq.nlargest(_WORST_COUNT, differences, key=lambda each: each.summed_kpa)
    return Judgement(
        against(reference),
        against(student) if student else {},
        [each for each in worst if each.summed_kpa],
    )
