"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from pvpp_export.weights.network import Network
from pvpp_runtime.commands.terminal import track
from pvpp_train.batches import Batch, Batches, Pools
from pvpp_train.devices import Worker
from pvpp_train.errors import TrainingError
from pvpp_train.losses import Objective
from pvpp_train.muon import MuonWithAdam
from pvpp_train.progress import Row, RunFolder, describe_row
from pvpp_train.recipe import Recipe

_log = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 30
_LOSS_POINTS = 100
_VALIDATIONS = 10

Validate = Callable[[Network], Row]


def settings_of(recipe: Recipe, worker: Worker) -> dict[str, str]:
    """Return what must be the same for a run to resume, apart from its inputs."""
    return {name: str(value) for name, value in vars(recipe).items()} | {
        "processes": str(worker.count)
    }


class Trainer:
    """Trains `network` in place, from wherever an earlier run in `folder` stopped.

    `inputs` names the data and the starting weights, so that another run's state is refused.
    """

    def __init__(
        self,
        network: Network,
        pools: Pools,
        recipe: Recipe,
        worker: Worker,
        folder: RunFolder,
        inputs: Mapping[str, str],
    ) -> None:
        self._network, self._recipe, self._worker, self._folder = network, recipe, worker, folder
        self._settings = {**inputs, **settings_of(recipe, worker)}
        seed = recipe.seed, worker.rank
        self._batches = Batches(pools, recipe.augmentation, recipe.batch, network.input_size, seed)
        adversarial = recipe.domain_weight > 0 and len(pools.weak) > 0
        self._objective = Objective(
            network,
            adversarial=adversarial,
            contact_weight=recipe.contact_weight,
            peaks=recipe.peak_weight > 0,
            heights=recipe.height_weight > 0,
        )
        self._objective.to(worker.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimizer: Any = (
            MuonWithAdam(self._objective)
            if recipe.optimizer == "muon"
            else torch.optim.Adam(self._objective.parameters(), fused=True)
        )
        self._scaler = torch.GradScaler(worker.device.type, enabled=worker.precision == torch.half)
        self._parts: dict[str, Any] = {
            "objective": self._objective,
            "optimizer": self._optimizer,
            "scaler": self._scaler,
        }
        self._done = 0
        self._history: list[Row] = []
        if state := folder.resume(self._settings):
            for name, part in self._parts.items():
                if state[name]:
                    part.load_state_dict(state[name])
            self._done, self._history = state["done"], state["history"]
            _log.info("Resuming at step %d", self._done)

    def run(self, validate: Validate | None = None) -> Row:
        """Train to the last step, and return what was measured at it."""
        worker, steps = self._worker, self._recipe.steps
        remaining = range(self._done, steps)
        loader = DataLoader(self._batches, None, sampler=remaining, num_workers=worker.loaders)
        label = f"Training on {worker.device} in {str(worker.precision).removeprefix('torch.')}"
        saved_at, recent = time.monotonic(), []
        with worker.joined(), _explaining_lack_of_memory():
            model: nn.Module = self._objective
            if worker.count > 1:
                model = DistributedDataParallel(model)
            for batch in track(loader, label) if worker.leads else loader:
                recent.append(self._step(model, batch))
                if self._reached(_LOSS_POINTS):
                    self._record(recent, validate)
                    recent.clear()
                due = self._done == steps or time.monotonic() - saved_at > _SAVE_EVERY_SECONDS
                if worker.leads and due:
                    self._save()
                    saved_at = time.monotonic()
        self._network.eval()
        return self._history[-1]

    def _step(self, model: nn.Module, batch: Batch) -> dict[str, Tensor]:
        recipe, progress = self._recipe, self._done / self._recipe.steps
        torch.manual_seed(hash((recipe.seed, self._worker.rank, self._done)))
        self._objective.train()
        for layer in self._network.modules() if recipe.freeze_statistics else ():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.eval()
        for group in self._optimizer.param_groups:
            group["lr"] = recipe.rate_at(progress)
        with self._worker.autocast():
            losses = model(Batch(*(part.to(self._worker.device) for part in batch)), progress)
        weights = {
            "pressure": 1,
            "peak": recipe.peak_weight,
            "height": recipe.height_weight,
            "label": recipe.label_weight,
            "domain": recipe.domain_weight,
        }
        total: Any = sum(weights[name] * loss for name, loss in losses.items())
        self._objective.zero_grad()
        self._scaler.scale(total).backward()
        if isinstance(self._optimizer, MuonWithAdam):
            self._optimizer.take_gradients()
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._done += 1
        return {name: loss.detach() for name, loss in losses.items()}

    def _reached(self, points: int) -> bool:
        """Say whether the last step passed one of `points` marks, spread evenly over the run."""
        steps = self._recipe.steps
        return self._done * points // steps > (self._done - 1) * points // steps

    def _record(self, recent: list[dict[str, Tensor]], validate: Validate | None) -> None:
        row = {
            f"{name}_loss": float(torch.stack([losses[name] for losses in recent]).mean())
            for name in recent[0]
        }
        if not all(map(math.isfinite, row.values())):
            raise TrainingError(
                f"The loss isn't finite at step {self._done}. Remove {self._folder.state} if it "
                "is there, and try a lower --learning-rate."
            )
        if self._worker.leads and self._reached(_VALIDATIONS):
            row |= validate(self._network) if validate else {}
            _log.info("Step %d: %s", self._done, describe_row(row))
        self._history.append({"step": self._done, **row})

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        if self._history:  # First, since a run that resumes at its last step draws nothing.
            self._folder.draw(self._history)
        self._folder.save(self._settings, {**state, "done": self._done, "history": self._history})


@contextmanager
def _explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise TrainingError("The GPU is out of memory. Try a smaller --batch.") from error
