"""The forecaster's training loop."""

import logging
import math
import time
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pvpp.forecast import HORIZONS
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.steps.forecast.coding import BETWEEN_KNOTS, KNOTS, STEPS
from pvpp_runtime.steps.forecast.model import SHAPES, Prediction, predict
from pvpp_train.devices import Worker
from pvpp_train.errors import TrainingError
from pvpp_train.forecast.codebook import Codebook
from pvpp_train.forecast.windows import Moments, Windows
from pvpp_train.progress import Row, RunFolder

_log = logging.getLogger(__name__)

_BATCH = 384
_CODEBOOK_WINDOWS = 8000
_PEAK_RATE, _WARM_UP_SHARE, _WEIGHT_DECAY = 1.5e-3, 0.03, 0.1
_LOSS_WEIGHTS = {"joints": 10.0, "contact": 1.0, "landing": 3.0, "codes": 0.03}
# The near steps are those that can be foreseen, and that an input device needs.
_STEP_WEIGHTS = torch.where(torch.arange(STEPS) < HORIZONS[0], 1.0, 0.2)
_KNOT_WEIGHTS = _STEP_WEIGHTS @ torch.from_numpy(BETWEEN_KNOTS).float()
_SAVE_EVERY_SECONDS = 30
_POINTS = 20


def train_forecaster(
    moments: Moments, steps: int, seed: int, folder: RunFolder, settings: Mapping[str, str]
) -> dict[str, Tensor]:
    """Return the weights. It goes on from wherever a run with the same `settings` stopped."""
    codebook = Codebook.fit(moments.draw(_CODEBOOK_WINDOWS, np.random.default_rng(seed)), seed)
    state = folder.resume(settings)
    weights = state["weights"] if state else _new_weights(seed)
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=_WEIGHT_DECAY, fused=True)
    history: list[Row] = state["history"] if state else []
    if state:
        optimizer.load_state_dict(state["optimizer"])
    frozen = {"codebook": codebook.codes}
    saved_at, recent, cpu = time.monotonic(), [], Worker(torch.device("cpu"))
    for step in track(range(state["done"] if state else 0, steps), "Training the forecaster"):
        progress = (step + 1) / steps
        optimizer.param_groups[0]["lr"] = _PEAK_RATE * min(
            progress / _WARM_UP_SHARE, 1.01 - progress
        )
        windows = moments.draw(_BATCH, np.random.default_rng([seed, step]))
        with cpu.autocast():
            answer = predict(weights | frozen, windows.features)
        losses = _losses(Prediction(*(part.float() for part in answer)), windows, codebook)
        optimizer.zero_grad()
        torch.autograd.backward([_LOSS_WEIGHTS[name] * loss for name, loss in losses.items()])
        optimizer.step()
        recent.append([loss.item() for loss in losses.values()])
        if (step + 1) * _POINTS // steps > step * _POINTS // steps:
            row = dict(zip(losses, np.mean(recent, axis=0).tolist(), strict=True))
            if not all(map(math.isfinite, row.values())):
                raise TrainingError(f"The loss isn't finite at step {step + 1}.")
            _log.info("Step %d: %s", step + 1, ", ".join(f"{k} {v:.4f}" for k, v in row.items()))
            history.append({"step": step + 1, **row})
            recent.clear()
        if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
            parts = {"weights": weights, "optimizer": optimizer.state_dict(), "history": history}
            folder.save(settings, {**parts, "done": step + 1})
            saved_at = time.monotonic()
    folder.draw(history)
    return {name: tensor.detach() for name, tensor in (weights | frozen).items()}


def _new_weights(seed: int) -> dict[str, Tensor]:
    """The answer's layer starts at zero, so an untrained forecaster holds still."""
    generator = torch.Generator().manual_seed(seed)
    gains = {name: name.endswith("weight") and "answer" not in name for name in SHAPES}
    return {
        name: (
            torch.randn(shape, generator=generator) * gains[name] / math.sqrt(2 * shape[0])
        ).requires_grad_()
        for name, shape in SHAPES.items()
        if name != "codebook"
    }


def _losses(answer: Prediction, windows: Windows, codebook: Codebook) -> dict[str, Tensor]:
    weights = (windows.known * _STEP_WEIGHTS)[:, :, None]
    at_knots = (windows.known[:, KNOTS - 1] * _KNOT_WEIGHTS)[:, :, None]
    across, down = (answer.moves - windows.moves).unbind(dim=3)
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "joints": ((across**2 + down**2 + 1e-6).sqrt() * at_knots).mean() / at_knots.mean(),
        "contact": entropy(answer.contact_logits, windows.contacts, weights),
        "landing": entropy(answer.landing_logits, windows.landings),
        "codes": functional.cross_entropy(answer.code_logits.mT, codebook.indices(windows)),
    }
