"""Runs a network in torch behind the runtime's interface, for teachers and for validation."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray

from pvpp.paper import CROP_SIZE
from pvpp_export.graphs.lean import LeanNetwork
from pvpp_export.weights.network import Network
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.signatures import Outputs
from pvpp_train.devices import Worker


class TorchRunner(Runner):
    """A copy of `network` as it is now. Unless `exact`, it runs in mixed precision."""

    def __init__(self, network: Network, worker: Worker, *, exact: bool = False) -> None:
        super().__init__((CROP_SIZE, CROP_SIZE, 3), ["logits", "contact"])
        self._lean = LeanNetwork(network).eval().to(worker.device)
        self._device = worker.device
        self._precision = nullcontext if exact else worker.autocast

    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        with torch.no_grad(), self._precision():
            answers = self._lean(torch.from_numpy(batch).to(self._device))
        named = dict(zip(self.output_names, answers, strict=True))
        return {name: named[name].float().contiguous().cpu().numpy() for name in outputs}

    def _release(self) -> None:
        del self._lean
