"""The paper's three losses: L = Lp + 0.01 Lw + 0.001 Ld, and ours for peaks and heights."""

import math
from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.nn import functional

from pvpp.paper import BIN_PRESSURE_KPA, FIRST_CONTACT_BIN, RGB_MEAN, RGB_STD
from pvpp_bench.data.actions import UNKNOWN
from pvpp_export.weights.network import LabelHead, Network
from pvpp_runtime.steps.contact import LOG_ODDS_PER_MARGIN
from pvpp_train.batches import Batch
from pvpp_train.examples import HEIGHT_EDGES_MM, UNKNOWN_HEIGHT

_BINS = torch.arange(len(BIN_PRESSURE_KPA))
SOFT_TARGETS = torch.exp(-(_BINS[:, None] - _BINS).abs().float())
"""Row k is the target for true bin k. It isn't normalized."""

_PALM = 5
_PEAK_REACH, _PEAK_SLACK = 6, 3  # In cells of a 112×112 map, where a fingertip is about 8 wide.


def pressure_loss(logits: Tensor, maps: Tensor, contact_weight: float = 1) -> Tensor:
    """Cross entropy of N×9×S×S logits, with true bins or with a teacher's probabilities."""
    side = logits.shape[-1]
    if maps.is_floating_point():
        # Times the weight that an empty pixel has, so that the losses keep their balance.
        targets = SOFT_TARGETS[0].sum() * functional.interpolate(
            maps, side, mode="bilinear", align_corners=True
        )
    else:
        bins = _bins_at(maps, side)
        weighted = SOFT_TARGETS * torch.where(_BINS > 0, contact_weight, 1)[:, None]
        targets = functional.embedding(bins, weighted.to(maps.device)).permute(0, 3, 1, 2)
    return functional.cross_entropy(logits.float().contiguous(), targets.contiguous())


def peak_loss(logits: Tensor, maps: Tensor) -> Tensor:
    """Binary cross entropy of the map's peaks: one in each true patch, and none anywhere else.

    Lp weighs a touch by its area, which a light tap or a low camera makes small. This counts
    touches, and makes a peak's height a probability.
    """
    logits = logits.float()
    margin = logits[:, FIRST_CONTACT_BIN:].amax(dim=1) - logits[:, :FIRST_CONTACT_BIN].amax(dim=1)
    with torch.no_grad():
        bins = _bins_at(maps.argmax(dim=1) if maps.is_floating_point() else maps, margin.shape[-1])
        pressed = (bins >= FIRST_CONTACT_BIN).float()
        height = margin + 1e-3 * torch.rand_like(margin)  # Half precision leaves ties.

        def peaks(allowed: Tensor) -> Tensor:
            heights = height.where(allowed, -torch.inf)
            return allowed & (heights == _dilated(heights, _PEAK_REACH))

        true, false = peaks(pressed > 0), peaks(_dilated(pressed, _PEAK_SLACK) == 0)
    log_odds = LOG_ODDS_PER_MARGIN * torch.cat([-margin[true], margin[false]])
    return functional.softplus(log_odds).sum() / len(margin)


def height_loss(logits: Tensor, heights: Tensor) -> Tensor:
    """Cross entropy of each pixel's height above the surface.

    A touch is one bit for each fingertip. Heights teach the same cues from every pixel of a hand.
    """
    losses = functional.cross_entropy(
        logits.float().contiguous(), heights.long(), ignore_index=UNKNOWN_HEIGHT, reduction="none"
    )
    return losses.mean()


def _bins_at(maps: Tensor, side: int) -> Tensor:
    cells = torch.linspace(0, maps.shape[-1] - 1, side, device=maps.device).round().long()
    return maps[:, cells][:, :, cells].long()


def _dilated(maps: Tensor, reach: int) -> Tensor:
    padded = functional.pad(maps, (reach,) * 4, value=-torch.inf)
    return padded.unfold(1, 2 * reach + 1, 1).amax(dim=3).unfold(2, 2 * reach + 1, 1).amax(dim=3)


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross entropy over the labels that are known. The palm is never in contact."""
    palm = torch.zeros_like(labels[:, :1])
    targets = torch.cat([labels[:, :_PALM], palm, labels[:, _PALM:]], dim=1)[:, : logits.shape[1]]
    known = (targets != UNKNOWN).float()
    total = functional.binary_cross_entropy_with_logits(
        logits.float(), targets * known, known, reduction="sum"
    )
    return total / known.sum().clamp(min=1)


def reverse_gradient(features: Tensor, progress: float) -> Tensor:
    """Pass `features` on, and send their gradient back negated, ever more strongly."""
    strength = 2 / (1 + math.exp(-10 * progress)) - 1
    return features.detach() - strength * (features - features.detach())


class Objective(nn.Module):
    """A network with what only training needs. It maps a batch to each of its losses."""

    def __init__(
        self,
        network: Network,
        *,
        adversarial: bool,
        contact_weight: float = 1,
        peaks: bool = False,
        heights: bool = False,
    ) -> None:
        super().__init__()
        self.network, self._contact_weight, self._peaks = network, contact_weight, peaks
        self.discriminator = LabelHead(network.bottleneck_channels, 2) if adversarial else None
        channels = network.segmentation_head[0].state_dict()["weight"].shape[1]
        self.height_head = nn.Conv2d(channels, len(HEIGHT_EDGES_MM) + 2, 1) if heights else None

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
                decoded = network.decoder(features)
                logits = network.segmentation_head(decoded)
                if self.height_head:
                    losses["height"].append(height_loss(self.height_head(decoded), batch.heights))
                losses["pressure"].append(pressure_loss(logits, batch.maps, self._contact_weight))
                if self._peaks:
                    losses["peak"].append(peak_loss(logits, batch.maps))
            losses["label"].append(
                label_loss(network.bottleneck_logits_model(features[-1]), labels)
            )
            if self.discriminator:
                guesses = self.discriminator(reverse_gradient(features[-1], progress)).float()
                domains = torch.full((len(guesses),), is_weak, device=device)
                losses["domain"].append(functional.cross_entropy(guesses, domains))
        return {name: torch.stack(terms).sum() for name, terms in losses.items()}
