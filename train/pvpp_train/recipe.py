"""The settings of a run."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from pvpp_train.augment import Augmentation

Schedule = Literal["step", "cosine"]
Optimizer = Literal["adam", "muon"]

_WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's."""

    steps: int = 21_400
    batch: int = 14
    """Crops of each kind, fully and weakly labelled, in each process."""
    learning_rate: float = 1e-3
    schedule: Schedule = "step"
    optimizer: Optimizer = "adam"
    contact_weight: float = 1
    """Of a pixel with pressure, where an empty one has 1."""
    peak_weight: float = 0
    height_weight: float = 0
    label_weight: float = 0.01
    domain_weight: float = 0.001
    augmentation: Augmentation = field(default_factory=Augmentation)
    freeze_statistics: bool = False
    """Whether batch norms keep the statistics that they came with."""
    seed: int = 0

    def rate_at(self, progress: float) -> float:
        if self.schedule == "step":
            return self.learning_rate if progress < 1 / 3 else self.learning_rate / 10
        warmed = min(0.05 + progress / _WARM_UP_SHARE, 1)
        return self.learning_rate * warmed * (1 + math.cos(math.pi * progress)) / 2


PEAK_WEIGHT = 0.1
"""For going on from weights that were trained with the peak loss."""

PAPER = Recipe()
FINE_TUNING = Recipe(steps=1000, learning_rate=1e-4)
DISTILLING = Recipe(
    steps=3000,
    batch=8,
    learning_rate=2e-3,
    schedule="cosine",
    # A student sees each view many times, changed so little that the teacher's answer still holds.
    augmentation=Augmentation(flip=False, warp_chance=1, colour=0.2),
)
ADAPTING_COMPACT = Recipe(
    steps=2200,
    batch=32,
    learning_rate=5e-4,
    schedule="cosine",
    optimizer="muon",
    peak_weight=PEAK_WEIGHT,
    augmentation=Augmentation(
        warp_chance=1, degrees=25, scale=0.2, colour=0.15, stretch=0.25, window=0.5
    ),
)
ADAPTING_LARGE = replace(ADAPTING_COMPACT, steps=300, batch=8, learning_rate=1e-4, optimizer="adam")
