"""Decides which graphs a bundle holds, and puts each lower precision through the gate."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from pvpp_bench.agreement import METRIC_NAMES
from pvpp_export.footage import Division
from pvpp_export.gate import Gate, Verdict
from pvpp_export.graph import Graph
from pvpp_export.half import to_half
from pvpp_export.hand_models import HandGraphs
from pvpp_export.quantize import CPU, TENSORRT, Quantizer, calibrate
from pvpp_export.simulator import Simulator
from pvpp_export.upsampling import with_bins
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.manifest import Floor, Precision, Role, Target

_log = logging.getLogger(__name__)

_EVERYWHERE: tuple[Target, ...] = ("cpu", "tensorrt")


@dataclass(frozen=True)
class Variant:
    """A graph on its way into a bundle, and the fp32 graph that it stands for."""

    role: Role
    precision: Precision
    targets: tuple[Target, ...]
    graph: Graph
    fp32: Graph
    verdict: Verdict | None = None


def hand_variants(hands: HandGraphs) -> Iterator[Variant]:
    graphs: dict[Role, Graph] = {"palm": hands.palm, "landmarks": hands.landmarks}
    for role, graph in graphs.items():
        yield Variant(role, "fp32", ("cpu",), graph, graph)
        yield Variant(role, "fp16", ("tensorrt",), to_half(graph), graph)


def reference_variant(fp32: Graph, role: Role = "pressure") -> Variant:
    graph = with_bins(fp32)
    return Variant(role, "fp32", _EVERYWHERE, graph, graph)


def reduced_variants(
    fp32: Graph,
    precision: Precision,
    division: Division,
    floor: Floor,
    backend: CpuBackend,
    teacher: Graph | None = None,
) -> Iterator[Variant]:
    """Yield FP16 and, if `precision` is INT8, a graph for CPUs and one for TensorRT.

    They are judged against `teacher` if there is one, and otherwise against `fp32`.

    Raises:
        GateError: one of them doesn't reach `floor`, or the footage can't show that it does.
    """
    gate = Gate(teacher or fp32, division.held_back, floor, backend)
    reference = "the teacher" if teacher else "fp32"
    if teacher:
        _report("fp32", _EVERYWHERE, gate.pass_student(fp32), reference)

    def passed(name: Precision, targets: tuple[Target, ...], verdict: Verdict) -> Variant:
        graph = verdict.graph
        if "tensorrt" in targets:
            gate.check_range(graph)
            graph = with_bins(graph)
        _report(name, targets, verdict, reference)
        return Variant("pressure", name, targets, graph, fp32, verdict)

    yield passed("fp16", _EVERYWHERE, gate.pass_half(to_half(fp32)))
    if precision == "int8":
        calibrated = calibrate(fp32, division.calibration, backend)
        yield passed("int8", ("cpu",), gate.pass_int8(Quantizer(calibrated, CPU), backend))
        yield passed(
            "int8", ("tensorrt",), gate.pass_int8(Quantizer(calibrated, TENSORRT), Simulator())
        )


def _report(
    precision: Precision, targets: tuple[Target, ...], verdict: Verdict, reference: str
) -> None:
    measured = verdict.agreement
    figures = ", ".join(f"{METRIC_NAMES[m]} {getattr(measured, m):.4f}" for m in Floor.model_fields)
    name = f"{precision} for {' and '.join(targets)}"
    _log.info(
        "%s, against %s on %d held-back frames: %s", name, reference, measured.frames, figures
    )
    if verdict.float_layers:
        _log.info("Kept in float: %s", ", ".join(verdict.float_layers))
