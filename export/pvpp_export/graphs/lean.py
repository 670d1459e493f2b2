"""The network rearranged for inference. Each rewrite is exact, up to float rounding."""

import copy
import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from pvpp.paper import CROP_SIZE, RGB_MEAN, RGB_STD
from pvpp_export.graphs.graph import BATCH, OPSET, Graph
from pvpp_export.weights.network import Network, PressureNetwork

_FINGERS = [0, 1, 2, 3, 4]
_HIGH_FORCE = 6
_MID_GREY = 128

PIXEL_STEP = 2.0**-7
"""The first convolution reads (pixel − 128) × this step, which is exact in INT8 and in FP16."""


class LeanNetwork(nn.Module):
    """Maps N×448×448×3 uint8 RGB to N×9×112×112 bin logits and N×6 (or 5) label probabilities.

    The last ×4 upsampling is left out: the runtime does it only where there is pressure.
    """

    @torch.no_grad()
    def __init__(self, network: Network) -> None:
        super().__init__()
        network = copy.deepcopy(network).cpu().eval()
        _rewrite_blocks(network)
        self.encoder = network.encoder
        self.decoder = (
            _EarlyHeadPyramid(network)
            if isinstance(network, PressureNetwork)
            else nn.Sequential(network.decoder, network.segmentation_head)
        )
        self.label_head = network.bottleneck_logits_model
        labels = [*_FINGERS, _HIGH_FORCE] if network.force_label else _FINGERS
        last: Any = self.label_head.mlp[-1]
        last.weight, last.bias = nn.Parameter(last.weight[labels]), nn.Parameter(last.bias[labels])
        stem = next(layer for layer in self.encoder.modules() if isinstance(layer, nn.Conv2d))
        self.centring = _Centring(network.input_size, _absorb_normalization(stem))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(self.centring(crops))
        return self.decoder(features), self.label_head(features[-1]).sigmoid()


def trace(network: Network) -> Graph:
    """Return the fp32 graph of `network`, from `crops` to `logits` and `contact`."""
    example = torch.zeros(2, CROP_SIZE, CROP_SIZE, 3, dtype=torch.uint8)
    # The exporter remarks on its own internals, which users can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            LeanNetwork(network).eval(),
            (example,),
            input_names=["crops"],
            output_names=["logits", "contact"],
            dynamic_shapes=({0: torch.export.Dim(BATCH)},),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    return Graph.from_onnx(program.model_proto)


class _Centring(nn.Module):
    """Shrinks crops to `size`, pads them, and centres their pixels for the first convolution.

    It works on whole rows: over an axis of three channels, a CPU's vectors stay almost empty.
    """

    averaging: Tensor
    mean_row: Tensor
    offset_row: Tensor

    def __init__(self, size: int, padding: int) -> None:
        super().__init__()
        self.size, self.padding, self.shrinking = size, padding, CROP_SIZE // size
        mean = 255 * torch.tensor(RGB_MEAN)
        self.register_buffer("averaging", torch.eye(3).repeat(self.shrinking, 1) / self.shrinking)
        self.register_buffer("mean_row", mean.repeat(size))
        self.register_buffer("offset_row", (mean - _MID_GREY).repeat(size + 2 * padding))

    def forward(self, crops: Tensor) -> Tensor:
        size, edge, rows = self.size, self.padding, crops.float()
        if self.shrinking > 1:
            rows = rows.reshape(-1, size, self.shrinking, 3 * CROP_SIZE).mean(dim=2)
            rows = rows.reshape(-1, size * size, 3 * self.shrinking) @ self.averaging
        # The paper pads with zeros after normalizing, which is to pad with the mean colour.
        rows = rows.reshape(-1, size, 3 * size) - self.mean_row
        rows = functional.pad(rows, (3 * edge, 3 * edge, edge, edge))
        centred = (rows + self.offset_row) * PIXEL_STEP
        return centred.reshape(-1, size + 2 * edge, size + 2 * edge, 3).permute(0, 3, 1, 2)


class _EarlyHeadPyramid(nn.Module):
    """The paper's decoder, with the class head moved ahead of its last upsampling."""

    def __init__(self, network: PressureNetwork) -> None:
        super().__init__()
        pyramid: Any = network.decoder
        self.pyramid = pyramid
        self.fine_head = network.segmentation_head[0]
        self.coarse_head = copy.deepcopy(self.fine_head)
        self.coarse_head.register_parameter("bias", None)
        for branch in pyramid.seg_blocks[:-1]:
            branch.block[-1].upsample = False

    def forward(self, features: list[Tensor]) -> Tensor:
        c2, c3, c4, c5 = features[-4:]
        p5 = self.pyramid.p5(c5)
        p4 = self.pyramid.p4(p5, c4)
        p3 = self.pyramid.p3(p4, c3)
        p2 = self.pyramid.p2(p3, c2)
        s5, s4, s3, s2 = (
            branch(level)
            for branch, level in zip(self.pyramid.seg_blocks, (p5, p4, p3, p2), strict=True)
        )
        # The head and the upsampling are both linear, so 9 channels go up instead of 3 × 128.
        coarse = functional.interpolate(
            self.coarse_head(s5 + s4 + s3), scale_factor=2.0, mode="bilinear", align_corners=True
        )
        logits: Tensor = self.fine_head(s2) + coarse
        return logits


class _EarlyGateBottleneck(nn.Module):
    """A squeeze-excite block that pools before its last convolution, on half the channels."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.conv1 = fuse_conv_bn_eval(block.conv1, block.bn1)
        self.conv2 = fuse_conv_bn_eval(block.conv2, block.bn2)
        self.conv3 = fuse_conv_bn_eval(block.conv3, block.bn3)
        self.skip = fuse_conv_bn_eval(*block.downsample) if block.downsample else nn.Identity()
        self.excite = block.se_module.fc2
        first = block.se_module.fc1
        self.squeeze = nn.Conv2d(self.conv3.in_channels, first.out_channels, kernel_size=1)
        mixing = first.weight.flatten(1)
        self.squeeze.weight.data = torch.einsum("oc,cihw->oihw", mixing, self.conv3.weight)
        self.squeeze.bias = nn.Parameter(mixing @ self.conv3.bias + first.bias)

    def forward(self, x: Tensor) -> Tensor:
        inner = self.conv2(self.conv1(x).relu()).relu()
        gate = self.excite(self.squeeze(inner.mean(dim=(2, 3), keepdim=True)).relu()).sigmoid()
        return functional.relu(self.conv3(inner) * gate + self.skip(x))


def _rewrite_blocks(module: nn.Module) -> None:
    for name, child in module.named_children():
        if hasattr(child, "se_module"):
            setattr(module, name, _EarlyGateBottleneck(child))
        else:
            _rewrite_blocks(child)


def _absorb_normalization(stem: nn.Conv2d) -> int:
    """Make `stem` take centred pixels that are already padded, and return that padding.

    Normalized colours fall between the steps of any 8-bit scale; pixels lose nothing.
    """
    mean, std = (255 * torch.tensor(values).view(1, 3, 1, 1) for values in (RGB_MEAN, RGB_STD))
    shift = (stem.weight * (_MID_GREY - mean) / std).sum(dim=(1, 2, 3))
    stem.bias = nn.Parameter(shift if stem.bias is None else shift + stem.bias)
    stem.weight.div_(std * PIXEL_STEP)
    padding, stem.padding = int(stem.padding[0]), (0, 0)
    return padding
