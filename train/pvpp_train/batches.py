"""Draws the batch for each step. It depends on the step alone, so a run resumes exactly."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from pvpp_train.augment import Augmentation
from pvpp_train.store import Ids, Store


class Batch(NamedTuple):
    pixels: Tensor
    """N×S×S×3 uint8. The crops with a map come first, and the weakly labelled ones follow."""
    labels: Tensor
    maps: Tensor
    """M×448×448 true bins, or a teacher's M×9×112×112 probabilities."""


@dataclass(frozen=True, eq=False)
class Pools:
    """The examples to learn from. A batch takes as many from `weak`, if any, as from `mapped`."""

    store: Store
    mapped: Ids
    weak: Ids


@dataclass(frozen=True, eq=False)
class Batches(Dataset[Batch]):
    pools: Pools
    augmentation: Augmentation
    crops_per_pool: int
    crop_size: int
    seed: tuple[int, ...]

    def __getitem__(self, step: int) -> Batch:
        rng, count = np.random.default_rng([*self.seed, step]), self.crops_per_pool
        pools = [pool for pool in (self.pools.mapped, self.pools.weak) if len(pool)]
        drawn = self.pools.store.read(np.concatenate([rng.choice(pool, count) for pool in pools]))
        examples = [self.augmentation.apply(example, rng, self.crop_size) for example in drawn]
        maps = torch.from_numpy(
            np.array([e.bins if e.odds is None else e.odds for e in examples[:count]])
        )
        return Batch(
            pixels=torch.from_numpy(np.stack([example.pixels for example in examples])),
            labels=torch.from_numpy(np.stack([example.label for example in examples])),
            maps=maps.permute(0, 3, 1, 2) if maps.is_floating_point() else maps,
        )
