"""Rounds a convolution's weights so that its output, rather than each weight, changes least.

Weights are rounded one input at a time, and those still in float make up for each error as far
as the inputs' covariance allows: the method of GPTQ (Frantar et al., ICLR 2023).
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pvpp_export.graphs.graph import Node
from pvpp_export.quantize.schemes import MIN_HALF_SCALE, Scheme
from pvpp_export.quantize.statistics import Moments

# Added to the covariance's diagonal, so that correlations in little footage aren't trusted fully.
_DAMPING = 0.02
_BLOCK = 64
_LARGEST_STEP = 127
_LARGEST_PAIR = 128  # 255 × 128 is the most that fits in 16 bits.


@dataclass(frozen=True)
class RoundedWeights:
    """Weights as `steps` × `scale` (one for each output channel), and the bias that suits them."""

    steps: NDArray[np.int8]
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]


def round_weights(convolution: Node, moments: Moments, scheme: Scheme) -> RoundedWeights:
    """Round to whole steps within the range that `scheme` allows."""
    weight = torch.tensor(convolution.constant(1))
    groups, size = moments.mean.shape
    rows = weight.reshape(groups, -1, size)
    partners = _partners(weight).reshape(rows.shape) if scheme.paired_weights else None
    reach = rows.abs() if partners is None else torch.maximum(rows.abs(), (rows + partners).abs())
    reach = reach.amax(dim=2, keepdim=True)
    # A dead channel needs a scale too, and one so small that its bias overflows int32 won't do.
    scale = reach.clamp(min=max(float(reach.max()) * 1e-3, 1e-12)) / _LARGEST_STEP
    if scheme.half:
        scale = scale.clamp(min=MIN_HALF_SCALE).half().float()
    limits = torch.full((2, *rows.shape), float(_LARGEST_STEP))
    if partners is not None:
        signs = torch.tensor([-1, 1]).view(2, 1, 1, 1)
        own, other = ((signs * each / scale).clamp(min=0) for each in (rows, partners))
        # Each of a pair gets half of the room that they leave. Their two limits add up to 128.
        limits = (_LARGEST_PAIR / 2 + ((own - other) / 2).round()).clamp(max=_LARGEST_STEP)
    steps = _round_in_turn(rows / scale, moments.covariance, limits)
    bias = ((rows - steps * scale) @ moments.mean[:, :, None]).flatten().numpy()
    return RoundedWeights(
        steps=steps.reshape(weight.shape).to(torch.int8).numpy(),
        scale=scale.flatten().numpy(),
        bias=bias + convolution.constant(2) if len(convolution.inputs) > 2 else bias,
    )


def _partners(weight: Tensor) -> Tensor:
    """Return the weight whose product x86 adds to each one's: that of the neighbouring channel.

    With an odd count of channels, kernels pair them in other ways, so each is taken as its own.
    """
    return weight if weight.shape[1] % 2 else weight[:, torch.arange(weight.shape[1]) ^ 1]


def _round_in_turn(rows: Tensor, covariance: Tensor, limits: Tensor) -> Tensor:
    """Round `rows`, groups × outputs × K, for inputs with `covariance`, groups × K × K.

    `limits` holds how far each step may go below zero, and above.
    """
    size = rows.shape[2]
    variance = covariance.diagonal(dim1=1, dim2=2)
    # The strongest inputs go first, while there are still many others to make up for them.
    order = variance.argsort(dim=1, descending=True, stable=True)
    damping = _DAMPING * variance.mean(dim=1).clamp(min=1e-6)
    damped = covariance.double() + damping[:, None, None] * torch.eye(size)
    damped = damped.take_along_dim(order[:, :, None], 1).take_along_dim(order[:, None, :], 2)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(damped))
    factor = torch.linalg.cholesky(inverse, upper=True)
    spill = (factor / factor.diagonal(dim1=1, dim2=2)[:, :, None]).float()

    columns, least, most = (
        each.take_along_dim(order[:, None, :], 2).mT.contiguous()
        for each in (rows, -limits[0], limits[1])
    )
    errors = torch.empty_like(columns)
    for start in range(0, size, _BLOCK):
        stop = min(start + _BLOCK, size)
        for k in range(start, stop):
            rounded = columns[:, k].round().clamp(least[:, k], most[:, k])
            errors[:, k] = columns[:, k] - rounded
            columns[:, k] = rounded
            columns[:, k + 1 : stop] -= spill[:, k, k + 1 : stop, None] * errors[:, k, None]
        columns[:, stop:] -= spill[:, start:stop, stop:].mT @ errors[:, start:stop]
    return columns.mT.take_along_dim(order.argsort(dim=1)[:, None, :], 2)
