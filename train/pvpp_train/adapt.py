"""Fits a checkpoint to one desk's prompted recordings, and judges it on takes held out of that."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pvpp_bench.data import Recording
from pvpp_bench.data.actions import NO_LABEL, is_in_turn, shows_touch
from pvpp_export.weights.checkpoint import Checkpoint
from pvpp_export.weights.compact import COMPACT
from pvpp_train.errors import TrainingError
from pvpp_train.fit import Data, Outcome, fit
from pvpp_train.recipe import ADAPTING_COMPACT, ADAPTING_LARGE

_MIN_GAIN, _MIN_SHARE_OF_GAP = 0.01, 0.2  # Less is within the noise of a few takes.

_HELD_OUT = slice(1, None, 4)
_FRAMES_PER_SECOND = 10  # Those in between are near copies.


def hold_out(recordings: Sequence[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Return the takes to fit, and those to judge by: a quarter of the presses and of the hovers.

    Takes that are added later leave the earlier ones on their side.
    """
    labels = {r: r.prompted_label() for r in recordings if not is_in_turn(r.folder.name)}
    pressing = [
        r for r, label in labels.items() if shows_touch(NO_LABEL if label is None else label)
    ]
    hovering = [r for r in labels if r not in pressing]
    if not (pressing[_HELD_OUT] and hovering[_HELD_OUT]):
        raise TrainingError(
            f"There are {len(pressing)} takes of presses and {len(hovering)} of hovering. Adapting "
            "needs two of each at the least, so record the other prompts too."
        )
    held_out = pressing[_HELD_OUT] + hovering[_HELD_OUT]
    return [r for r in recordings if r not in held_out], held_out


def adapt(
    start: Checkpoint, recordings: Sequence[Recording], output: Path, steps: int | None, glass: bool
) -> Outcome:
    """Write the fitted weights to `output`, whether they are better or not."""
    training, held_out = hold_out(recordings)
    times = max((each.meta().timesteps for each in training), key=len)
    fps = (len(times) - 1) / max(times[-1] - times[0], 1e-3)
    data = Data(training, held_out, max(round(fps / _FRAMES_PER_SECOND), 1), glass=glass)
    recipe = ADAPTING_COMPACT if start.network.encoder_name == COMPACT else ADAPTING_LARGE
    outcome = fit(start, data, replace(recipe, steps=steps or recipe.steps), output)
    if "finger_recall" not in outcome.after:
        raise TrainingError("No hand was found in the held-out takes of presses. Record again.")
    return outcome


def is_better(outcome: Outcome) -> bool:
    """Say whether the finger F1 has closed a fifth of its gap to 1."""
    before, after = (scores["finger_f1"] for scores in outcome)
    return after - before >= max(_MIN_GAIN, _MIN_SHARE_OF_GAP * (1 - before))
