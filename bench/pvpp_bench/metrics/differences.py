"""Judges each precision against the reference, and finds where the lowest differs most."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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


def judge(
    networks: Mapping[str, Runner], reference: Runner, frames: Sequence[CroppedFrame]
) -> tuple[dict[str, Agreement], list[Difference]]:
    """`networks` has the lowest precision first."""

    def answers(network: Runner, label: str) -> list[agreement.FramePredictions]:
        return [agreement.predict(network, frame) for frame in track(frames, label)]

    expected = answers(reference, "Running the reference")
    agreements: dict[str, Agreement] = {}
    worst: list[Difference] = []
    for name, network in networks.items():
        actual = expected if network is reference else answers(network, f"Judging {name}")
        if not agreements:
            differences = (
                Difference(name, frame.number, crop.pixels, right.bins, ours.bins)
                for frame, *pair in zip(frames, expected, actual, strict=True)
                for crop, right, ours in zip(frame.crops, *pair, strict=True)
            )
            worst = heapq.nlargest(_WORST_COUNT, differences, key=lambda each: each.summed_kpa)
        agreements[name] = agreement.compare(expected, actual)
    return agreements, [each for each in worst if each.summed_kpa]
