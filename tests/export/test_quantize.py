from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pvpp_export.errors import GateError
from pvpp_export.gate import Gate
from pvpp_export.graphs.graph import Node
from pvpp_export.graphs.half import to_half
from pvpp_export.holdout import Split, hold_back
from pvpp_export.quantize import Quantizer, calibrate
from pvpp_export.quantize.rounding import round_weights
from pvpp_export.quantize.statistics import Moments
from pvpp_export.targets import CPU
from pvpp_export.variants import reduced_variants
from pvpp_runtime.bundle.manifest import DISTILLED_FLOOR, Floor
from tests.support import toy, toy_export


def pass_int8(graph, backend, floor):
    crops = [frame.crops[0].pixels for frame in toy.frames(16, seed=1)]
    gate = Gate(graph, toy.frames(12), floor, backend)
    return gate.pass_int8(Quantizer(calibrate(graph, crops, backend), CPU.scheme), backend)


def test_a_sturdy_network_passes_with_every_layer_in_int8(any_backend):
    verdict = pass_int8(toy_export.network(), any_backend, Floor())
    assert verdict.float_layers == ()
    assert 0.95 <= verdict.agreement.volumetric_iou < 1


def test_only_the_layer_that_hurts_is_kept_in_float(any_backend):
    verdict = pass_int8(toy_export.network(fragile=True), any_backend, Floor())
    assert verdict.float_layers == ("second",)
    assert verdict.agreement.contact_iou >= 0.95


def test_a_floor_out_of_reach_fails_with_the_remedies(backend):
    with pytest.raises(GateError, match=r"volumetric IoU is 0\.9.*more footage.*--fp16"):
        pass_int8(toy_export.network(), backend, Floor(volumetric_iou=1))


def test_a_target_that_fails_the_gate_takes_no_other_with_it(backend):
    coarse = replace(CPU, name="coarse", scheme=replace(CPU.scheme, label="it", headroom=200))
    split = Split([frame.crops[0].pixels for frame in toy.frames(16, seed=1)], toy.frames(12))
    arguments = toy_export.network(), "int8", split, Floor(), backend
    (_, int8), (refusal,) = reduced_variants(*arguments, targets=(coarse, CPU))
    assert (int8.precision, int8.targets) == ("int8", (CPU,))
    assert str(refusal).startswith("INT8 for it doesn't agree")
    with pytest.raises(GateError):
        reduced_variants(*arguments, targets=(coarse,))


def test_hands_that_never_touch_cannot_pass_the_gate(backend):
    with pytest.raises(GateError, match=r"too little contact.*0 of 30.*Record"):
        Gate(toy_export.network(), toy.frames(30, fingers=()), Floor(), backend)


@pytest.mark.parametrize("groups", [1, 4])
def test_rounding_for_the_output_beats_rounding_each_weight(groups):
    torch.manual_seed(0)
    inputs = torch.randn(groups, 96, 8) @ torch.randn(groups, 8, 999) + 2
    inputs += 0.1 * torch.randn_like(inputs)
    weight = torch.randn(groups, 16, 96)
    moments = Moments(inputs.mean(dim=2), torch.stack([group.cov() for group in inputs]))
    node = Node("Conv", ("x", weight.reshape(-1, 96, 1, 1).numpy()), "y", {"group": groups})
    rounded = round_weights(node, moments, CPU.scheme)
    scale = torch.from_numpy(rounded.scale).view(groups, 16, 1)
    ours = torch.from_numpy(rounded.steps).view_as(weight) * scale
    error = (ours - weight) @ inputs + torch.from_numpy(rounded.bias).view_as(scale)
    nearest = ((weight / scale).round() * scale - weight) @ inputs
    pairs = rounded.steps.astype(int).reshape(-1, 2)
    assert (
        255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15
    )
    assert np.abs(rounded.steps).max() > 100
    assert error.square().mean() < nearest.var(dim=2).mean() / 4


@given(st.integers(40, 800))
def test_held_back_frames_come_in_stretches_apart_from_the_calibrations(count):
    shown, hidden = hold_back(range(count))
    assert 0.25 < len(hidden) / count < 0.35
    assert len(shown) / count > 0.55
    assert np.abs(np.subtract.outer(shown, hidden)).min() > 1
    assert np.sum(np.diff(hidden) > 1) < count / 60


def test_a_channel_that_the_footage_never_excites_gets_a_range_from_varied_views(backend):
    grey = np.full((448, 448, 3), 128, np.uint8)
    split = Split([grey] * 16, toy.frames(3)).widened()
    narrow, wide = (
        calibrate(toy_export.network(), split.calibration, backend, varied).statistics.ranges
        for varied in ((), split.varied)
    )
    assert not narrow["stem_relu"].high.any()
    assert wide["stem_relu"].high.all()
    for plain, relit in zip(toy.frames(3), split.held_back, strict=True):
        assert np.abs(relit.crops[0].pixels.astype(int) - plain.crops[0].pixels).mean() > 2


def test_values_that_a_gpu_would_overflow_on_fail_the_gate(backend):
    gate = Gate(toy_export.network(), toy.frames(12), Floor(), backend)
    gate.check_range(to_half(toy_export.network()))
    with pytest.raises(GateError, match=r"logits.* too large for FP16.*--fp32"):
        gate.check_range(to_half(toy_export.network(gain=8000)))


def test_a_students_int8_is_held_to_its_own_fp32_and_not_only_to_its_teacher(toy_export, backend):
    teacher, student, spoiled = (toy_export.network(gain=gain) for gain in (8, 8, 6.5))
    assert (
        not Gate(teacher, toy.frames(12), DISTILLED_FLOOR, backend)
        .judge(spoiled, backend, "")
        .shortfalls
    )
    verdict = Gate(teacher, toy.frames(12), DISTILLED_FLOOR, backend, student).judge(
        spoiled, backend, ""
    )
    assert verdict.shortfalls
    assert all(text.startswith("against the student's fp32") for text in verdict.shortfalls)
