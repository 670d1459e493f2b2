"""The paper's three losses: L = Lp + 0.01 Lw + 0.001 Ld."""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.nn import functional

from pvpp.paper import BIN_PRESSURE_KPA, RGB_MEAN, RGB_STD
from pvpp_bench.data.actions import UNKNOWN
from pvpp_export.weights.network import LabelHead, Network
from pvpp_train.batches import Batch

_BINS = torch.arange(len(BIN_PRESSURE_KPA))
SOFT_TARGETS = torch.exp(-(_BINS[:, None] - _BINS).abs().float())
"""Row k is the target for true bin k. It isn't normalized."""

_PALM = 5


def pressure_loss(logits: Tensor, maps: Tensor, contact_weight: float = 1) -> Tensor:
    """Cross entropy of N×9×S×S logits, with true bins or with a teacher's probabilities."""
    side = logits.shape[-1]
    if maps.is_floating_point():
        # Times the weight that an empty pixel has, so that the losses keep their balance.
        targets = SOFT_TARGETS[0].sum() * functional.interpolate(
            maps, side, mode="bilinear", align_corners=True
        )
    else:
        cells = torch.linspace(0, maps.shape[-1] - 1, side, device=maps.device).round().long()
        bins = maps[:, cells][:, :, cells].long()
        weighted = SOFT_TARGETS * torch.where(_BINS > 0, contact_weight, 1)[:, None]
        targets = functional.embedding(bins, weighted.to(maps.device)).permute(0, 3, 1, 2)
    return functional.cross_entropy(logits.float().contiguous(), targets.contiguous())


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross entropy over the labels that are known. The palm is never in contact."""
    palm = torch.zeros_like(labels[:, :1])
    targets = torch.cat([labels[:, :_PALM], palm, labels[:, _PALM:]], dim=1)[:, : logits.shape[1]]
    known = (targets != UNKNOWN).float()
    total = functional.binary_cross_entropy_with_logits(
        logits.float(), targets * known, known, reduction="sum"
    )
    return total / known.sum()


def reverse_gradient(features: Tensor, progress: float) -> Tensor:
    """Pass `features` on, and send their gradient back negated, ever more strongly."""
    strength = 2 / (1 + math.exp(-10 * progress)) - 1
    return features.detach() - strength * (features - features.detach())


class Objective(nn.Module):
    """A network with what only training needs. It maps a batch to each of its losses."""

    def __init__(self, network: Network, *, adversarial: bool, contact_weight: float = 1) -> None:
        super().__init__()
        self.network, self._contact_weight = network, contact_weight
        self.discriminator = LabelHead(network.bottleneck_channels, 2) if adversarial else None

    def forward(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """As in the authors' code, the domains go through apart, so that batch norm never mixes
        them, and each adds its own mean to Lw and to Ld."""
        network, device, mapped = self.network, batch.pixels.device, len(batch.maps)
        mean, std = (255 * torch.tensor(values, device=device) for values in (RGB_MEAN, RGB_STD))
        losses: defaultdict[str, list[Tensor]] = defaultdict(list)
        parts = (torch.split(each, mapped) for each in (batch.pixels, batch.labels))
        for is_weak, (pixels, labels) in enumerate(zip(*parts, strict=True)):
            features = network.encode(((pixels - mean) / std).permute(0, 3, 1, 2))
            if not is_weak:
                logits = network.decode(features)
                losses["pressure"].append(pressure_loss(logits, batch.maps, self._contact_weight))
            losses["label"].append(
                label_loss(network.bottleneck_logits_model(features[-1]), labels)
            )
            if self.discriminator:
                guesses = self.discriminator(reverse_gradient(features[-1], progress)).float()
                domains = torch.full((len(guesses),), is_weak, device=device)
                losses["domain"].append(functional.cross_entropy(guesses, domains))
        return {name: torch.stack(terms).sum() for name, terms in losses.items()}
