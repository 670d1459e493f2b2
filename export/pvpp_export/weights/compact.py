"""The small network of the demo and of distilled students.

It is made of what runs best in INT8 on CPUs and fuses in TensorRT: dense convolutions with batch
norm and ReLU, residual adds, and nearest upsampling. MobileNetV3 is no faster on a CPU, and its
depthwise layers, gates and hard activations each break a run of fused kernels on a GPU.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import timm
from torch import Tensor, nn
from torch.nn import functional

from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE
from pvpp_export.weights.network import Network

COMPACT = "compact"

_WIDTHS = (64, 64, 32, 16, 16)  # Of the decoder, from the coarsest map to its output.


class CompactNetwork(Network):
    """Three stages of ResNet-18 on a crop of half the size, and a thin decoder. S is 112."""

    input_size = CROP_SIZE // 2

    def __init__(self, *, force_label: bool = True, imagenet: bool = False) -> None:
        encoder: Any = timm.create_model(
            "resnet18.a1_in1k", pretrained=imagenet, features_only=True, out_indices=(0, 1, 2, 3)
        )
        del encoder.layer1[1]  # It costs as much as any other block, and widens the view the least.
        channels = encoder.feature_info.channels()
        head = nn.Sequential(nn.Conv2d(_WIDTHS[-1], len(BIN_PRESSURE_KPA), kernel_size=1))
        super().__init__(COMPACT, encoder, _Decoder(channels), head, channels[-1], force_label)

    def encode(self, normalized: Tensor) -> list[Tensor]:
        shrinking = max(normalized.shape[-1] // self.input_size, 1)
        return super().encode(functional.avg_pool2d(normalized, shrinking))


class _Decoder(nn.Module):
    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.sideways = nn.ModuleList(
            nn.Conv2d(count, width, kernel_size=1)
            for count, width in zip(reversed(channels), _WIDTHS, strict=False)
        )
        self.upward = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, narrower, kernel_size=3, padding=1, bias=False),
                nn.BatchNorm2d(narrower),
                nn.ReLU(inplace=True),
            )
            for width, narrower in itertools.pairwise(_WIDTHS)
        )

    def forward(self, features: list[Tensor]) -> Tensor:
        merged: Tensor = self.upward[0](self.sideways[0](features[-1]))
        for level in range(1, len(features)):
            coarser = functional.interpolate(merged, scale_factor=2.0)
            merged = self.upward[level](self.sideways[level](features[-1 - level]) + coarser)
        return merged
