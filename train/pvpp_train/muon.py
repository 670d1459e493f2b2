"""Muon (Jordan et al., 2024) for a network's convolutions, and Adam for the rest of it.

torch's Muon takes only matrices, so this hands it a flat view of each kernel.
"""

from typing import Any

import torch
from torch import Tensor, nn

_MIN_CHANNELS = 16  # Muon is for hidden layers: not for the stem, or the class head.


class MuonWithAdam:
    """The model's kernels must be in channels-last order, and stay where they are."""

    def __init__(self, model: nn.Module) -> None:
        hidden = {p: p.ndim == 4 and min(p.shape[:2]) >= _MIN_CHANNELS for p in model.parameters()}
        self._views = {p: _flat(p.detach()) for p, is_hidden in hidden.items() if is_hidden}
        self._optimizers: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon(
                self._views.values(), weight_decay=0.05, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.Adam((p for p, is_hidden in hidden.items() if not is_hidden), fused=True),
        )

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for each in self._optimizers for group in each.param_groups]

    def step(self) -> None:
        for each in self._optimizers:
            each.step()

    def take_gradients(self) -> None:
        """Call this after each backward pass."""
        for kernel, view in self._views.items():
            view.grad = None if kernel.grad is None else _flat(kernel.grad)

    def state_dict(self) -> dict[str, Any]:
        return {type(each).__name__: each.state_dict() for each in self._optimizers}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for each in self._optimizers:
            each.load_state_dict(state[type(each).__name__])


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
