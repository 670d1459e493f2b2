"""Draws the batch for each step. It depends on the step alone, so a run resumes exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from pvpp_runtime.bundle.bins import LOGITS_SIZE
from pvpp_train.augment import Augmentation
from pvpp_train.examples import UNKNOWN_HEIGHT, Example
from pvpp_train.store import Ids, Store


class Batch(NamedTuple):
    pixels: Tensor
    """N×S×S×3 uint8. The crops with a map come first, and the weakly labelled ones follow."""
    labels: Tensor
    maps: Tensor
    """M×448×448 true bins, or a teacher's M×9×112×112 probabilities."""
    heights: Tensor
    """M×112×112 classes of height, where the simulator knows them."""


@dataclass(frozen=True, eq=False)
class Pool:
    """Examples from one store or several. One that is listed twice is drawn twice as often."""

    members: Sequence[tuple[Store, Ids]] = ()

    def __len__(self) -> int:
        return sum(len(ids) for _, ids in self.members)

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Example]:
        chosen = rng.integers(len(self), size=count)
        for store, ids in self.members:
            yield from store.read(ids[chosen[(chosen >= 0) & (chosen < len(ids))]])
            chosen = chosen - len(ids)


class Pools(NamedTuple):
    """The examples to learn from. A batch takes as many from `weak`, if any, as from `mapped`."""

    mapped: Pool
    weak: Pool = Pool()


@dataclass(frozen=True, eq=False)
class Batches(Dataset[Batch]):
    pools: Pools
    augmentation: Augmentation
    crops_per_pool: int
    crop_size: int
    seed: tuple[int, ...]

    def __getitem__(self, step: int) -> Batch:
        rng, count = np.random.default_rng([*self.seed, step]), self.crops_per_pool
        drawn = [example for pool in self.pools if pool for example in pool.draw(count, rng)]
        examples = [self.augmentation.apply(example, rng, self.crop_size) for example in drawn]
        maps = torch.from_numpy(
            np.array([e.bins if e.odds is None else e.odds for e in examples[:count]])
        )
        side = round(LOGITS_SIZE * self.augmentation.window)
        unknown = np.full((side, side), UNKNOWN_HEIGHT, np.uint8)
        heights = [unknown if e.heights is None else e.heights for e in examples[:count]]
        return Batch(
            pixels=torch.from_numpy(np.stack([example.pixels for example in examples])),
            labels=torch.from_numpy(np.stack([example.label for example in examples])),
            maps=maps.permute(0, 3, 1, 2) if maps.is_floating_point() else maps,
            heights=torch.from_numpy(np.stack(heights)),
        )
