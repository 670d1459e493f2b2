"""The accuracy gate: a graph goes into a bundle only if it agrees with fp32 on unseen frames."""

import bisect
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pvpp_bench.data.sampling import evenly
from pvpp_bench.metrics import agreement
from pvpp_export.errors import GateError
from pvpp_export.graphs.graph import Graph
from pvpp_export.graphs.overflow import first_overflow
from pvpp_export.quantize import Quantizer
from pvpp_export.quantize.layers import Layer
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.bundle.manifest import Agreement, Floor
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.sources.guided import WHAT_TO_RECORD
from pvpp_runtime.steps.crop import CroppedFrame

_log = logging.getLogger(__name__)

_MAX_FLOAT_SHARE = 0.5  # Of the multiply-adds. Past it, a graph is INT8 only in name.
_FEW_FRAMES = 4


@dataclass(frozen=True)
class Verdict:
    graph: Graph
    agreement: Agreement
    """With the reference: fp32, or a student's teacher."""
    fp32_agreement: Agreement | None
    """For a student, with its own fp32."""
    shortfalls: list[str]
    float_layers: tuple[str, ...] = ()


class Gate:
    """Judges graphs against `reference`, and a student's against its own fp32 `student` too.

    Raises `GateError` if `frames` show too little contact.
    """

    def __init__(
        self,
        reference: Graph,
        frames: Sequence[CroppedFrame],
        floor: Floor,
        backend: CpuBackend,
        student: Graph | None = None,
    ) -> None:
        self._frames = frames
        self._floor = floor
        self._backend = backend
        self._references = self._predictions(reference, backend, "Running fp32 on held-back frames")
        self._student = (
            self._predictions(student, backend, "Running the student") if student else None
        )
        self._pressed = [
            frame
            for frame, predictions in zip(frames, self._references, strict=True)
            if agreement.shows_contact(predictions)
        ]
        where = "the part of the footage that is held back from calibration"
        if lacking := agreement.too_little_contact(len(self._pressed), len(frames), where):
            raise GateError(f"{lacking} {WHAT_TO_RECORD}")

    def judge(
        self, graph: Graph, backend: CpuBackend, name: str, float_layers: Sequence[Layer] = ()
    ) -> Verdict:
        predictions = self._predictions(graph, backend, f"Judging {name}")
        measured = agreement.compare(self._references, predictions)
        own = agreement.compare(self._student, predictions) if self._student else None
        shortfalls = agreement.all_shortfalls(measured, self._floor, own)
        return Verdict(graph, measured, own, shortfalls, tuple(each.name for each in float_layers))

    def pass_float(self, graph: Graph, name: str, remedy: str) -> Verdict:
        verdict = self.judge(graph, self._backend, name)
        if verdict.shortfalls:
            raise GateError(f"{name} doesn't agree: {'; '.join(verdict.shortfalls)}. {remedy}")
        return verdict

    def pass_int8(self, quantizer: Quantizer, backend: CpuBackend) -> Verdict:
        """Move the most harmful layers to float, until the graph passes."""
        label = f"INT8 for {quantizer.scheme.label}"
        verdict = self.judge(quantizer.graph(quantizer.layers), backend, label)
        if not verdict.shortfalls:
            return verdict
        _log.info("With every layer in INT8, %s.", "; ".join(verdict.shortfalls))
        ranked = self._rank(quantizer, backend)

        @cache
        def with_float(count: int) -> Verdict:
            name = f"{label} with {count} of {len(ranked)} layers in float"
            return self.judge(quantizer.graph(ranked[count:]), backend, name, ranked[:count])

        costs = np.cumsum([layer.multiply_adds for layer in ranked])
        most = max(int(np.searchsorted(costs, _MAX_FLOAT_SHARE * costs[-1], side="right")), 1)
        if shortfalls := with_float(most).shortfalls:
            raise GateError(
                f"{label} doesn't agree, even with its {most} worst layers in float: "
                f"{'; '.join(shortfalls)}. Calibrate on more footage, and more varied, or export "
                "at a higher precision with --fp16."
            )
        fewest = bisect.bisect_left(
            range(most), True, lo=1, key=lambda count: not with_float(count).shortfalls
        )
        return with_float(fewest)

    def check_range(self, graph: Graph) -> None:
        """Refuse a graph with FP16 tensors that a GPU would overflow in."""
        if tensor := first_overflow(graph, self._pressed_crops()):
            raise GateError(
                f"{tensor} grows too large for FP16. Export with --fp32, or --target cpu."
            )

    def _pressed_crops(self) -> NDArray[np.uint8]:
        return np.stack([frame.crops[0].pixels for frame in evenly(self._pressed, _FEW_FRAMES)])

    def _rank(self, quantizer: Quantizer, backend: CpuBackend) -> list[Layer]:
        """Order the layers by the harm that each does in INT8 when it is the only one."""
        crops = self._pressed_crops()
        reference = _bin_probabilities(quantizer.graph([]), backend, crops)
        harm = {
            layer: np.abs(
                _bin_probabilities(quantizer.graph([layer]), backend, crops) - reference
            ).sum()
            for layer in track(quantizer.layers, "Finding the layers that hurt most")
        }
        return sorted(harm, key=lambda layer: -harm[layer])

    def _predictions(
        self, graph: Graph, backend: CpuBackend, label: str
    ) -> list[agreement.FramePredictions]:
        with backend.open(graph.to_bytes()) as network:
            return [agreement.predict(network, frame) for frame in track(self._frames, label)]


def _bin_probabilities(
    graph: Graph, backend: CpuBackend, crops: NDArray[np.uint8]
) -> NDArray[np.float32]:
    with backend.open(graph.to_bytes()) as network:
        logits = network.run(crops)["logits"]
    odds: NDArray[np.float32] = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
