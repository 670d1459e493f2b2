"""Distillation: a small network learns what a teacher says about unlabelled footage."""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from pvpp_bench.data.actions import NO_LABEL
from pvpp_bench.data.footage import Footage
from pvpp_bench.data.sampling import evenly, thin
from pvpp_bench.metrics import agreement
from pvpp_bench.metrics.agreement import MIN_FRAMES_WITH_CONTACT, FramePredictions
from pvpp_export.weights.checkpoint import Checkpoint, save_checkpoint
from pvpp_export.weights.hand_models import open_hand_models
from pvpp_export.weights.network import Network
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.manifest import DISTILLED_FLOOR, Agreement, Floor
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.sources.guided import WHAT_TO_RECORD
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.hands import HandModels
from pvpp_train.augment import Augmentation
from pvpp_train.batches import Pool, Pools
from pvpp_train.devices import Worker
from pvpp_train.errors import TrainingError
from pvpp_train.examples import Example, to_odds
from pvpp_train.inference import TorchRunner
from pvpp_train.progress import Row, RunFolder
from pvpp_train.recipe import Recipe
from pvpp_train.store import Store
from pvpp_train.trainer import Trainer, settings_of

_log = logging.getLogger(__name__)

# The teacher is slow, so it labels each of a few thousand views once, and they vary widely.
_TEACHER_VIEWS = Augmentation(warp_chance=1, degrees=30, scale=0.2, shift=0.08)

_MAX_FRAMES = 2500  # At 0.6 MB a hand.
_MAX_JUDGED_FRAMES = 300
_VIEWS_PER_PART = 200
_VIEWS_PER_BATCH = 2


@dataclass(frozen=True)
class DistillSettings:
    teacher: Checkpoint
    footage: Sequence[Footage]
    views: int
    hold_out: float
    """The share at the end of each video that is only judged on."""
    floor: Floor = DISTILLED_FLOOR
    """The least agreement with the teacher at which the student is written."""
    glass: bool = False


def distill(
    student: Network, settings: DistillSettings, recipe: Recipe, output: Path, crops: Path | None
) -> None:
    """Train `student`, and write it to `output` along with its teacher.

    Raises `TrainingError` if it doesn't reach the floor. It is then left in the run's folder.
    """
    worker, folder, teacher = Worker.from_environment(), RunFolder.beside(output), settings.teacher
    folder.resume(settings_of(recipe, worker))  # A clash shows now, not after the labelling.
    store = Store(crops or folder.crops)
    with open_hand_models(settings.glass) as models:
        shown, held_out = _divide(models, settings.footage, settings.hold_out)
    with TorchRunner(teacher.network, worker, exact=True) as exact:
        _check_contact(exact, shown)
        references = _predictions(exact, held_out if worker.leads else [])
        # What is held out may be too little to judge by, and a student that saw nothing must fail.
        is_enough = sum(map(agreement.shows_contact, references)) >= MIN_FRAMES_WITH_CONTACT
        judged = held_out if is_enough or not worker.leads else evenly(shown, _MAX_JUDGED_FRAMES)
        expected = references if judged is held_out else _predictions(exact, judged)
    pixels = [crop.pixels for frame in shown for crop in frame.crops]
    footage = hashlib.sha256(repr([(f.number, len(f.crops)) for f in shown]).encode())
    footage.update(repr([part.fingerprint for part in settings.footage]).encode())
    inputs = {"teacher": teacher.weights.sha256, "footage": footage.hexdigest()}
    parts = {
        f"{inputs} seed {recipe.seed} views {start}-{views.stop}": views
        for start in range(0, settings.views, _VIEWS_PER_PART)
        for views in [range(start, min(start + _VIEWS_PER_PART, settings.views))]
    }
    with FileLock(store.path.with_suffix(".lock")), TorchRunner(teacher.network, worker) as runner:
        for part, views in track(parts.items(), f"Labelling {settings.views} views"):
            store.ensure(part, partial(_teach, runner, pixels, views, recipe.seed))
    del shown, pixels

    def judge(
        network: Network, frames: Sequence[CroppedFrame], truth: list[FramePredictions]
    ) -> Agreement:
        with TorchRunner(network, worker, exact=True) as runner:
            return agreement.compare(truth, (agreement.predict(runner, f) for f in frames))

    def validate(network: Network) -> Row:
        figures = judge(network, held_out, references).model_dump(
            include=set(Floor.model_fields), exclude_none=True
        )
        return {f"held_out_{name}": value for name, value in figures.items()}

    pools = Pools(Pool([(store, store.ids(parts))]))
    inputs |= {"views": str(settings.views), "encoder": student.encoder_name}
    Trainer(student, pools, recipe, worker, folder, inputs).run(validate)
    if worker.leads:
        shortfalls = agreement.shortfalls(judge(student, judged, expected), settings.floor)
        path = folder.path / "rejected.safetensors" if shortfalls else output
        save_checkpoint(path, student, simulated=teacher.weights.simulated, teacher=teacher)
        folder.finish()
        if shortfalls:
            raise TrainingError(
                f"The student doesn't agree with its teacher: {'; '.join(shortfalls)}. Distil for "
                f"more --steps, or on more footage. It is kept as {path}, not as {output}."
            )
        _log.info("Wrote %s. The curves are in %s", output, folder.path)


def _predictions(teacher: Runner, frames: Sequence[CroppedFrame]) -> list[FramePredictions]:
    return [agreement.predict(teacher, frame) for frame in track(frames, "Running the teacher")]


def _divide(
    models: HandModels, footage: Sequence[Footage], hold_out: float
) -> tuple[list[CroppedFrame], list[CroppedFrame]]:
    """Return frames with hands to learn from, and those from the end of each take."""

    def marked() -> Iterator[tuple[CroppedFrame, bool]]:
        for take in itertools.chain.from_iterable(part.takes() for part in footage):
            frames = thin(crop_stream(models, take.frames), _MAX_FRAMES)
            end = len(frames) - int(hold_out * len(frames) + 0.01)
            yield from ((frame, index >= end) for index, frame in enumerate(frames) if frame.crops)

    sampled = thin(marked(), _MAX_FRAMES)
    held_out = evenly([frame for frame, is_held in sampled if is_held], _MAX_JUDGED_FRAMES)
    return [frame for frame, is_held in sampled if not is_held], held_out


def _check_contact(teacher: Runner, frames: Sequence[CroppedFrame]) -> None:
    tried = evenly(frames, _MAX_JUDGED_FRAMES)
    shuffled = (tried[index] for index in np.random.default_rng(0).permutation(len(tried)))
    pressed = (f for f in shuffled if agreement.shows_contact(agreement.predict(teacher, f)))
    found = len(list(itertools.islice(pressed, MIN_FRAMES_WITH_CONTACT)))
    if found < MIN_FRAMES_WITH_CONTACT:
        raise TrainingError(
            f"The teacher sees contact in only {found} of {len(tried)} frames with a hand, which "
            f"is too little to learn from. {WHAT_TO_RECORD}"
        )


def _teach(
    teacher: Runner, crops: Sequence[NDArray[np.uint8]], views: range, seed: int
) -> Iterator[Example]:
    """Yield the numbered views with the teacher's answers. Each pass shows every crop once."""
    order = np.random.default_rng(seed).permutation(len(crops))

    def view(number: int) -> NDArray[np.uint8]:
        plain = Example(crops[order[number % len(crops)]], NO_LABEL)
        return _TEACHER_VIEWS.apply(plain, np.random.default_rng([seed, number])).pixels

    for start in range(0, len(views), _VIEWS_PER_BATCH):
        batch = np.stack([view(number) for number in views[start : start + _VIEWS_PER_BATCH]])
        logits, labels = teacher.run(batch).values()
        for pixels, label, chances in zip(batch, labels, map(to_odds, logits), strict=True):
            yield Example(pixels, np.concatenate([label, NO_LABEL[len(label) :]]), odds=chances)
