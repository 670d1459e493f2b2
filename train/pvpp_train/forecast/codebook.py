"""A residual-quantized codebook of trajectories."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from pvpp_runtime.steps.forecast.model import CODE_WIDTH, CODES, STAGES
from pvpp_train.forecast.windows import Windows

_CONTACT_WEIGHT = 1.2


@dataclass(frozen=True)
class Codebook:
    """Each stage has codes for what the stages before it leave over."""

    projection: Tensor
    """From a trajectory to its `CODE_WIDTH` principal components."""
    codes: Tensor

    @classmethod
    def fit(cls, windows: Windows, seed: int) -> Codebook:
        trajectories = _trajectories(windows)
        _, axes = torch.linalg.eigh(trajectories.T.cov())
        projection = axes[:, -CODE_WIDTH:]
        projection = projection / (trajectories @ projection).std()
        rest, stages = (trajectories @ projection).numpy(), []
        for _ in range(STAGES):
            codes, nearest = kmeans2(rest, CODES, 20, minit="++", seed=seed)
            rest = rest - codes[nearest]
            stages.append(codes)
        return cls(projection, torch.from_numpy(np.stack(stages)))

    def indices(self, windows: Windows) -> Tensor:
        """Return N×STAGES."""
        rest, chosen = _trajectories(windows) @ self.projection, []
        for codes in self.codes:
            chosen.append(torch.cdist(rest, codes).argmin(dim=1))
            rest = rest - codes[chosen[-1]]
        return torch.stack(chosen, dim=1)


def _trajectories(windows: Windows) -> Tensor:
    moves = (10 * windows.moves).asinh()
    return torch.cat([moves.flatten(1), _CONTACT_WEIGHT * windows.contacts.flatten(1)], dim=1)
