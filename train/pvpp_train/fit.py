"""Fitting: the paper's recipe, on fully and weakly labelled recordings."""

import hashlib
import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from pvpp_bench.data import Recording, labelled_frames
from pvpp_bench.data.actions import Label, is_in_turn, label
from pvpp_bench.data.footage import Footage, frames_of
from pvpp_bench.data.sampling import evenly
from pvpp_bench.metrics.agreement import MIN_FRAMES_WITH_CONTACT
from pvpp_bench.metrics.scores import score_name
from pvpp_export.weights.checkpoint import Checkpoint, save_checkpoint
from pvpp_export.weights.hand_models import open_hand_models
from pvpp_export.weights.network import Network
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.bins import LOGITS_SIZE, to_bins
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.steps.crop import HandCrop
from pvpp_runtime.steps.hands import HandModels
from pvpp_train.batches import Pool, Pools
from pvpp_train.devices import Worker
from pvpp_train.errors import TrainingError
from pvpp_train.examples import Example, fingertips_in_crop
from pvpp_train.inference import TorchRunner
from pvpp_train.progress import Row, RunFolder, describe_row
from pvpp_train.prompted_maps import prompted_odds
from pvpp_train.recipe import Recipe
from pvpp_train.store import SIMULATED, Store
from pvpp_train.trainer import Trainer, settings_of
from pvpp_train.validation import validate

_log = logging.getLogger(__name__)

_CROPS_VERSION = 2  # Crops that were kept under another number are made again.
_MAX_VALIDATED_CROPS = 1000
_NO_TOUCH_SHARE = 0.06
_HIGHER_IS_BETTER = ("finger_f1", "volumetric_iou")


@dataclass(frozen=True)
class Data:
    training: Sequence[Recording]
    validation: Sequence[Recording] = ()
    every: int = 1
    """One frame in so many is used."""
    crops: Path | None = None
    """Where to keep the crops for other runs. Otherwise they are deleted at the end."""
    glass: bool = False
    drawn: Sequence[Store] = ()
    """Crops that the simulator drew directly."""
    no_touch: Sequence[Footage] = ()
    """Footage in which no finger touches anything."""

    @property
    def has_maps(self) -> bool:
        return bool(self.full or self.drawn)

    @property
    def full(self) -> list[Recording]:
        return [recording for recording in self.training if not recording.is_weak]

    @property
    def weak(self) -> list[Recording]:
        return [recording for recording in self.training if recording.is_weak]

    def check(self, *, from_checkpoint: bool) -> None:
        if not self.has_maps and not from_checkpoint:
            raise TrainingError(
                "Weak labels say which fingers press, but not where or how hard. Start from "
                "--checkpoint, or add fully labelled data, as from `pvpp-train simulate`."
            )
        if self.no_touch and not self.has_maps:
            raise TrainingError(
                "--no-touch needs fully labelled data beside it. With weak labels alone, record "
                "the prompts that ask for no contact."
            )
        for recording in (*self.training, *self.validation):
            recording.prompted_label()
        if both := set(self.training) & set(self.validation):
            raise TrainingError(
                f"{both.pop().folder} is both trained on and validated on, which would flatter "
                "the result. Keep the two in folders apart."
            )


class Outcome(NamedTuple):
    """The scores on the validation data. `before` is empty for a new network."""

    before: Row
    after: Row


def fit(start: Checkpoint | Network, data: Data, recipe: Recipe, output: Path) -> Outcome:
    """Train a checkpoint further, or a new network, and write the result to `output`.

    With weak labels alone, maps are made from the prompts and the checkpoint's own maps.
    """
    checkpoint = start if isinstance(start, Checkpoint) else None
    network = start.network if isinstance(start, Checkpoint) else start
    if checkpoint and checkpoint.teacher:
        _log.info("The result learns from your labels, so it is saved without the teacher.")
    worker, folder = Worker.from_environment(), RunFolder.beside(output)
    if not data.has_maps:
        recipe = replace(recipe, domain_weight=0, freeze_statistics=True)
    folder.resume(settings_of(recipe, worker))  # A clash shows now, not after the cropping.
    store = Store(data.crops or folder.crops)
    with FileLock(store.path.with_suffix(".lock")), open_hand_models(data.glass) as models:
        cropping = _Cropping(store, models, data.every, worker)
        if data.has_maps:
            pools, parts = _with_a_sensor(cropping, data, recipe)
        else:
            assert checkpoint
            pools, parts = _without_a_sensor(cropping, data, checkpoint)
        labelled = [r for r in data.validation if not (r.is_weak and is_in_turn(r.folder.name))]
        judged = store.ids(cropping.parts(labelled, "validation"))
    _log.info("%d crops with a map, and %d with a weak label", len(pools.mapped), len(pools.weak))
    inputs = {
        "data": hashlib.sha256(repr(parts).encode()).hexdigest(),
        "checkpoint": checkpoint.weights.sha256 if checkpoint else network.encoder_name,
    }
    score = partial(validate, store, evenly(judged.tolist(), _MAX_VALIDATED_CROPS), worker)
    before = score(network) if checkpoint and worker.leads else {}
    if before:
        _log.info("Before: %s", describe_row(before))
    after = Trainer(network, pools, recipe, worker, folder, inputs).run(score)
    if worse := [name for name in _HIGHER_IS_BETTER if after.get(name, 1) < before.get(name, 0)]:
        _log.warning("Training made %s worse.", " and ".join(map(score_name, worse)))
    if worker.leads:
        simulated = all(recording.is_simulated for recording in data.full)
        save_checkpoint(
            output,
            network,
            simulated=simulated and (not checkpoint or checkpoint.weights.simulated),
            contact_from_map=recipe.peak_weight > 0,
        )
        folder.finish()
        _log.info("Wrote %s. The curves are in %s", output, folder.path)
    return Outcome(before, after)


@dataclass(frozen=True)
class _Cropping:
    store: Store
    models: HandModels
    every: int
    worker: Worker

    def parts(
        self, recordings: Sequence[Recording], kind: str, mapper: Checkpoint | None = None
    ) -> list[str]:
        """Store each recording's crops, with maps from `mapper` if given, and name the parts."""
        parts = []
        with ExitStack() as stack:
            runner = (
                stack.enter_context(TorchRunner(mapper.network, self.worker)) if mapper else None
            )
            for recording in track(recordings, f"Cropping {kind} recordings") if recordings else ():
                parts.append(
                    repr(
                        (
                            recording.fingerprint,
                            self.every,
                            mapper and mapper.weights,
                            _CROPS_VERSION,
                        )
                    )
                    + " on glass" * self.models.glass
                )
                self.store.ensure(parts[-1], partial(self._examples, recording, runner))
        return parts

    def untouched_parts(self, footage: Sequence[Footage]) -> list[str]:
        """Store the crops of footage with no touch, with empty maps, and name the parts."""
        parts = [
            repr(("no touch", each.fingerprint, self.every, self.models.glass)) for each in footage
        ]
        for part, each in zip(parts, footage, strict=True):
            self.store.ensure(part, partial(self._untouched, each))
        return parts

    def _untouched(self, footage: Footage) -> Iterator[Example]:
        empty = np.zeros((LOGITS_SIZE, LOGITS_SIZE), np.uint8)
        for take in footage.takes():
            for frame in crop_stream(self.models, frames_of(take, self.every)):
                yield from (_example(crop, label((), False), empty) for crop in frame.crops)

    def _examples(self, recording: Recording, mapper: Runner | None) -> Iterator[Example]:
        in_turn = is_in_turn(recording.folder.name)
        for item in itertools.chain.from_iterable(
            labelled_frames(self.models, recording, self.every)
        ):
            if item.pressure_kpa is not None:
                yield _example(item.crop, item.label, to_bins(item.pressure_kpa))
            elif mapper:
                (logits,) = mapper.run(item.crop.pixels[None])["logits"]
                yield replace(
                    _example(item.crop, item.label), odds=prompted_odds(item, logits, in_turn)
                )
            else:
                yield _example(item.crop, item.label)


def _example(crop: HandCrop, contact: Label, bins: NDArray[np.uint8] | None = None) -> Example:
    fingertips = fingertips_in_crop(crop.hand.landmarks, crop.box)
    return Example(crop.pixels, contact, bins, fingertips=fingertips)


def _with_a_sensor(cropping: _Cropping, data: Data, recipe: Recipe) -> tuple[Pools, list[str]]:
    store, full = cropping.store, cropping.parts(data.full, "fully labelled")
    sources = [(store, full), *((each, _drawn_parts(each)) for each in data.drawn)]
    if not any(len(each.ids(parts, pressed=True)) for each, parts in sources):
        raise TrainingError("No fully labelled frame shows a hand that presses.")
    members = [(each, each.ids(parts)) for each, parts in sources]
    if untouched := cropping.untouched_parts(data.no_touch):
        if not len(ids := store.ids(untouched)):
            raise TrainingError("No hand was found in the footage of --no-touch.")
        # Any more, and a network learns that a real hand never touches.
        count = math.ceil(_NO_TOUCH_SHARE * len(Pool(members)))
        members.append((store, np.resize(np.random.default_rng(0).permutation(ids), count)))
    # With neither of their losses, weak frames would still shift the batch norms' statistics.
    useful = data.weak if recipe.label_weight or recipe.domain_weight else []
    weak = cropping.parts(useful, "weakly labelled")
    if weak and not len(store.ids(weak)):
        raise TrainingError("No hand was found in the weakly labelled recordings.")
    named = [part for _, parts in sources for part in parts]
    return Pools(Pool(members), Pool([(store, store.ids(weak))])), named + untouched + weak


def _drawn_parts(store: Store) -> list[str]:
    if not (parts := [part for part in store.parts() if part.startswith(SIMULATED)]):
        raise TrainingError(f"{store.path} holds no crops from `pvpp-train simulate`.")
    return parts


def _without_a_sensor(
    cropping: _Cropping, data: Data, checkpoint: Checkpoint
) -> tuple[Pools, list[str]]:
    store, parts = cropping.store, cropping.parts(data.weak, "weakly labelled", checkpoint)
    pressed, mapped = store.ids(parts, pressed=True), store.ids(parts, mapped=True)
    if len(pressed) < MIN_FRAMES_WITH_CONTACT:
        raise TrainingError(
            f"A hand presses in only {len(pressed)} frames of the recordings, so training would "
            "make the network forget pressure. Record the prompts that ask for presses too."
        )
    # However few the presses are, they make up half of the maps.
    empty = np.setdiff1d(mapped, pressed)
    balanced = np.concatenate([empty, np.resize(pressed, max(len(pressed), len(empty)))])
    return Pools(Pool([(store, balanced)])), parts
