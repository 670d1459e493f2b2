"""Decides which graphs a bundle holds, and puts each lower precision through the gate."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from pvpp_bench.metrics.agreement import METRIC_NAMES
from pvpp_export.errors import GateError
from pvpp_export.gate import Gate, Verdict
from pvpp_export.graphs.graph import Graph
from pvpp_export.graphs.half import to_half
from pvpp_export.graphs.simulator import Simulator
from pvpp_export.graphs.upsampling import with_bins
from pvpp_export.holdout import Split
from pvpp_export.quantize import Quantizer, calibrate
from pvpp_export.targets import TARGETS, Target
from pvpp_export.weights.hand_models import HandGraphs
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.bundle.manifest import Floor, Precision, Role

_log = logging.getLogger(__name__)

_DISTIL_AGAIN = "Distil it again on footage like this, or for more --steps, or lower the floor."
_USE_FP32 = "Export with --fp32."


@dataclass(frozen=True)
class Variant:
    """A graph on its way into a bundle, and the fp32 graph that it stands for."""

    role: Role
    precision: Precision
    targets: tuple[Target, ...]
    graph: Graph
    fp32: Graph
    verdict: Verdict | None = None


def hand_variants(hands: HandGraphs, targets: tuple[Target, ...] = TARGETS) -> Iterator[Variant]:
    graphs: dict[Role, Graph] = {"palm": hands.palm, "landmarks": hands.landmarks}
    for role, graph in graphs.items():
        for target in targets:
            converted = to_half(graph) if target.hand_precision == "fp16" else graph
            yield Variant(role, target.hand_precision, (target,), converted, graph)


def reference_variant(
    fp32: Graph, role: Role = "pressure", targets: tuple[Target, ...] = TARGETS
) -> Variant:
    graph = with_bins(fp32)
    return Variant(role, "fp32", targets, graph, graph)


def reduced_variants(
    fp32: Graph,
    precision: Precision,
    split: Split,
    floor: Floor,
    backend: CpuBackend,
    teacher: Graph | None = None,
    targets: tuple[Target, ...] = TARGETS,
) -> tuple[list[Variant], list[GateError]]:
    """Return the graphs below fp32, down to `precision`, and why any target has no INT8.

    They are judged against `fp32`, and against `teacher` if there is one.

    Raises:
        GateError: a precision reaches `floor` for no target, or the footage can't show it.
    """
    gate = Gate(teacher or fp32, split.held_back, floor, backend, fp32 if teacher else None)
    reference = "the teacher" if teacher else "fp32"
    if teacher:
        _report("fp32", targets, gate.pass_float(fp32, "The student", _DISTIL_AGAIN), reference)

    def passed(name: Precision, targets: tuple[Target, ...], verdict: Verdict) -> Variant:
        graph = verdict.graph
        if any(target.is_gpu for target in targets):
            gate.check_range(graph)
            graph = with_bins(graph)
        _report(name, targets, verdict, reference)
        return Variant("pressure", name, targets, graph, fp32, verdict)

    variants, refusals = [], []
    if precision != "fp32":
        variants.append(passed("fp16", targets, gate.pass_float(to_half(fp32), "FP16", _USE_FP32)))
    if precision == "int8":
        calibrated = calibrate(fp32, split.calibration, backend, split.varied)
        for target in targets:
            judge = Simulator() if target.is_gpu else backend
            try:
                verdict = gate.pass_int8(Quantizer(calibrated, target.scheme), judge)
                variants.append(passed("int8", (target,), verdict))
            except GateError as error:
                refusals.append(error)
        if len(refusals) == len(targets):
            raise refusals[0]
    return variants, refusals


def _report(
    precision: Precision, targets: tuple[Target, ...], verdict: Verdict, reference: str
) -> None:
    name = f"{precision} for {' and '.join(target.name for target in targets)}"
    own = None if precision == "fp32" else verdict.fp32_agreement
    for other, measured in ((reference, verdict.agreement), ("its own fp32", own)):
        if measured:
            figures = (f"{METRIC_NAMES[m]} {getattr(measured, m):.4f}" for m in Floor.model_fields)
            _log.info(
                "%s, against %s on %d held-back frames: %s",
                name,
                other,
                measured.frames,
                ", ".join(figures),
            )
    if verdict.float_layers:
        _log.info("Kept in float: %s", ", ".join(verdict.float_layers))
