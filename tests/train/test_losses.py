import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from pvpp_export.weights.compact import CompactNetwork
from pvpp_runtime.bundle.bins import to_bins
from pvpp_train.augment import STRONG_AUGMENTATION, Augmentation
from pvpp_train.batches import Batch
from pvpp_train.examples import Example
from pvpp_train.losses import Objective, label_loss, peak_loss, pressure_loss, reverse_gradient
from pvpp_train.muon import MuonWithAdam
from pvpp_train.recipe import PAPER


@pytest.mark.parametrize("true_bin", [0, 4, 8])
def test_the_pressure_loss_is_cross_entropy_with_an_unnormalized_soft_target(true_bin):
    logits = torch.linspace(-2, 1, 9)
    expected = -sum(math.exp(-abs(b - true_bin)) * math.log(logits.softmax(0)[b]) for b in range(9))
    maps = torch.full((2, 448, 448), true_bin, dtype=torch.uint8)
    everywhere = logits.view(1, 9, 1, 1).expand(2, 9, 112, 112)
    assert float(pressure_loss(everywhere, maps)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("side", [4, 36])
def test_the_peak_loss_counts_a_touch_once_whatever_its_area(side):
    maps = torch.zeros((1, 448, 448), dtype=torch.uint8)
    maps[0, 200 : 200 + side, 200 : 200 + side] = 4
    logits = torch.zeros(1, 9, 112, 112)
    logits[:, 0] = 9
    logits[0, 4, 50:59, 50:59] = 9 - 0.1 * torch.arange(9) - 0.1 * torch.arange(9)[:, None]
    logits[0, 4].masked_fill_(maps[0, 2::4, 2::4] == 0, 0)
    assert float(peak_loss(logits, maps)) == pytest.approx(math.log(2), abs=0.01)
    logits[0, 7, 10, 10] = 9.25  # A false peak, with log odds of 1.
    expected = math.log(2) + math.log(1 + math.e)
    assert float(peak_loss(logits, maps)) == pytest.approx(expected, abs=0.01)


def test_muon_moves_a_kernel_equally_in_every_direction_and_adam_moves_the_rest():
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 16, 3).to(memory_format=torch.channels_last)
    optimizer, before = MuonWithAdam(layer), [p.detach().clone() for p in layer.parameters()]
    (layer(torch.randn(9, 16, 8, 8)) * torch.logspace(0, 1.3, 16)[:, None, None]).sum().backward()
    layer.weight.grad += torch.randn_like(layer.weight) * layer.weight.grad.std() / 5
    optimizer.take_gradients()
    optimizer.step()
    kernel, bias = (now.detach() - old for now, old in zip(layer.parameters(), before, strict=True))
    assert (
        torch.linalg.cond(layer.weight.grad.flatten(1))
        > 10
        > 2
        > torch.linalg.cond(kernel.flatten(1))
    )
    assert bias.tolist() == pytest.approx([-1e-3] * 16, rel=1e-3)


def test_the_label_loss_passes_over_unknown_labels_and_keeps_the_palm_off():
    logits = torch.tensor([[0.0, 1, 0, 0, 0, 2, 9]], requires_grad=True)
    loss = label_loss(logits, torch.tensor([[0.0, 1, 0, 0, 0, -1]]))
    expected = (4 * math.log(2) + math.log(1 + math.exp(-1)) + math.log(1 + math.exp(2))) / 6
    loss.backward()
    assert (loss.item(), logits.grad[0, 6]) == (pytest.approx(expected), 0)


@pytest.mark.parametrize(("progress", "strength"), [(0, 0), (0.1, 0.4621), (1, 0.9999)])
def test_the_reversal_changes_nothing_forwards_and_ramps_up_backwards(progress, strength):
    features = torch.tensor(3.0, requires_grad=True)
    (passed := reverse_gradient(features, progress)).backward()
    assert (passed.item(), features.grad.item()) == (3, pytest.approx(-strength, abs=1e-4))


def test_each_domain_has_its_own_batch_statistics_and_adds_its_own_mean():
    torch.manual_seed(0)
    objective = Objective(CompactNetwork(), adversarial=False)
    objective.network.bottleneck_logits_model.mlp[3].p = 0  # Its dropout.
    pixels = torch.randint(256, (4, 224, 224, 3), dtype=torch.uint8)
    pixels[2:] //= 4
    labels, maps = torch.eye(4, 6), torch.zeros((2, 448, 448), dtype=torch.uint8)
    both, full, weak = (
        objective(Batch(pixels[part], labels[part], maps, maps), 0)
        for part in (slice(4), slice(2), slice(2, 4))
    )
    assert both["pressure"].item() == pytest.approx(full["pressure"].item())
    assert both["label"].item() == pytest.approx((full["label"] + weak["label"]).item())


def test_a_fifth_of_the_crops_are_warped():
    bins = np.tri(448, dtype=np.uint8)
    example = Example(np.zeros((8, 8, 3), np.uint8), np.zeros(6, np.float32), bins)
    rng, augmentation = np.random.default_rng(0), Augmentation(flip=False)
    warped = [(augmentation.apply(example, rng, 8).bins != bins).any() for _ in range(300)]
    assert np.mean(warped) == pytest.approx(0.2, abs=0.06)


def test_the_papers_rate_drops_tenfold_after_a_third():
    assert [PAPER.rate_at(progress) for progress in (0, 0.33, 0.34)] == [1e-3, 1e-3, 1e-4]


def test_pressure_falls_into_the_bin_of_its_lower_edge():
    kpa = np.float32([0, 0.49, 0.5, 1, 3.9, 4, 63, 64, 900])
    assert to_bins(kpa).tolist() == [0, 0, 1, 2, 3, 4, 7, 8, 8]


@given(st.integers(0, 10**6))
def test_augmentation_moves_a_picture_and_its_maps_as_one(seed):
    bins = np.zeros((448, 448), np.uint8)
    bins[100:140, 280:320] = 5
    odds = np.eye(9, dtype=np.float16)[bins[2::4, 2::4]]
    example = Example(np.dstack([50 + 30 * bins] * 3), np.zeros(6, np.float32), bins, odds)
    changed = Augmentation(warp_chance=1).apply(example, np.random.default_rng(seed), 224)
    grey = changed.pixels.mean(axis=2)
    marks = grey > (grey.max() + np.median(grey)) / 2, changed.bins == 5, changed.odds[..., 5] > 0.5
    centres = [(np.argwhere(mark).mean(axis=0) + 0.5) / len(mark) for mark in marks]
    assert np.ptp(centres, axis=0).max() < 2.5 / 448


@given(st.integers(0, 10**6))
def test_a_window_keeps_its_picture_bins_and_heights_together_and_drops_the_label(seed):
    marked = np.zeros((112, 112), np.uint8)
    marked[50:62, 60:72] = 5
    pixels, bins = (cv2.resize(marked, (side, side), interpolation=0) for side in (224, 448))
    tips = np.full((5, 2), (66 / 112, 0.5), np.float32)
    example = Example(np.dstack([50 + 30 * pixels] * 3), np.ones(6), bins, None, tips, marked)
    changed = replace(STRONG_AUGMENTATION, window=0.5).apply(
        example, np.random.default_rng(seed), 224
    )
    assert (changed.pixels.shape, changed.label.max()) == ((112, 112, 3), -1)
    assume((changed.bins == 5).sum() > 1200)
    grey = changed.pixels.mean(axis=2)
    marks = grey > (grey.max() + np.median(grey)) / 2, changed.bins == 5, changed.heights == 5
    centres = [(np.argwhere(mark).mean(axis=0) + 0.5) / len(mark) for mark in marks]
    assert np.ptp(centres, axis=0).max() < 0.02
