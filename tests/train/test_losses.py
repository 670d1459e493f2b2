import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pvpp_export.weights.compact import CompactNetwork
from pvpp_runtime.bundle.bins import to_bins
from pvpp_train.augment import Augmentation
from pvpp_train.batches import Batch
from pvpp_train.examples import Example
from pvpp_train.losses import Objective, label_loss, pressure_loss, reverse_gradient
from pvpp_train.recipe import PAPER


@pytest.mark.parametrize("true_bin", [0, 4, 8])
def test_the_pressure_loss_is_cross_entropy_with_an_unnormalized_soft_target(true_bin):
    logits = torch.linspace(-2, 1, 9)
    expected = -sum(math.exp(-abs(b - true_bin)) * math.log(logits.softmax(0)[b]) for b in range(9))
    maps = torch.full((2, 448, 448), true_bin, dtype=torch.uint8)
    everywhere = logits.view(1, 9, 1, 1).expand(2, 9, 112, 112)
    assert float(pressure_loss(everywhere, maps)) == pytest.approx(expected, rel=1e-4)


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
        objective(Batch(pixels[part], labels[part], maps), 0)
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
