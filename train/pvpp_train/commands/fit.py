"""`pvpp-train fit`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pvpp_bench.data import Recording, find_recordings
from pvpp_bench.data.footage import open_footage
from pvpp_bench.data.recording import find_splits
from pvpp_runtime.commands.options import GlassOption
from pvpp_runtime.sources import CameraSettings
from pvpp_train.augment import PAPER_AUGMENTATION, STRONG_AUGMENTATION
from pvpp_train.commands import options
from pvpp_train.recipe import FINE_TUNING, PAPER, PEAK_WEIGHT, Optimizer, Recipe, Schedule
from pvpp_train.store import STORE_SUFFIX, Store


def fit(
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA...",
            help="Folders of labelled recordings, or .db files of simulated crops.",
        ),
    ],
    output: options.OutputOption = Path("fitted.safetensors"),
    checkpoint: Annotated[
        str | None, Option(metavar="paper|demo|PATH", help="Weights to go on from.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="For a new network: compact, or else the paper's encoder."),
    ] = None,
    imagenet: options.ImageNetOption = True,
    validate: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Recordings to judge by. Can be repeated.")
    ] = None,
    steps: Annotated[
        int | None,
        Option(min=1, help=f"{PAPER.steps}, or {FINE_TUNING.steps} from a checkpoint."),
    ] = None,
    batch: options.BatchOption = PAPER.batch,
    learning_rate: Annotated[
        float | None,
        Option(
            min=0, help=f"{PAPER.learning_rate}, or {FINE_TUNING.learning_rate} from a checkpoint."
        ),
    ] = None,
    schedule: Annotated[
        Schedule,
        Option(
            metavar="step|cosine",
            help="The paper's drop after a third, or one that suits short runs.",
        ),
    ] = PAPER.schedule,
    optimizer: Annotated[
        Optimizer, Option(help="The paper's, or one that learns more in a short run.")
    ] = PAPER.optimizer,
    contact_weight: Annotated[
        float, Option(min=0.1, help="Of pixels with pressure. About 3 speeds a short run up.")
    ] = PAPER.contact_weight,
    peak_weight: Annotated[
        float | None,
        Option(
            min=0,
            help=f"Of the peak loss, which makes light touches count. 0, or {PEAK_WEIGHT} from a "
            "checkpoint that had it.",
        ),
    ] = None,
    height_weight: Annotated[
        float,
        Option(min=0, help="Of the loss on the skin's height, which a .db file's crops have."),
    ] = PAPER.height_weight,
    label_weight: Annotated[float, Option(min=0, help="Of the contact-label loss.")] = (
        PAPER.label_weight
    ),
    domain_weight: Annotated[float, Option(min=0, help="Of the adversarial domain loss.")] = (
        PAPER.domain_weight
    ),
    augmentation: Annotated[
        Literal["paper", "strong"], Option(help="Strong carries simulated crops over to real ones.")
    ] = "paper",
    warp_chance: Annotated[
        float | None,
        Option(min=0, max=1, help="The share of crops that are warped: 0.2, or 1 if strong."),
    ] = None,
    windows: Annotated[
        bool,
        Option(
            "--windows",
            help="Train on a quarter of each crop, around its fingertips. It is faster, "
            "but teaches no labels, so finish without it.",
        ),
    ] = False,
    no_touch: Annotated[
        list[str] | None,
        Option(
            metavar="SOURCE", help="Pictures or video of hands that touch nothing. Can be repeated."
        ),
    ] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="Use every Nth frame.")] = 1,
    crops: options.CropsOption = None,
    glass: GlassOption = False,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Train by the paper's recipe, from scratch or from a checkpoint.

    DATA is from `record` or `simulate`, or is ContactLabelDB or PressureVisionDB. A test split in
    it is left out, and a validation split is judged by. To resume a run, repeat its command.

    Examples:
      pvpp-train fit my-desk --checkpoint paper -o desk.safetensors
      pvpp-train fit scenes --encoder compact --validate other-scenes
      torchrun --nproc-per-node 4 -m pvpp_train fit ContactLabelDB/train
    """
    if checkpoint and encoder:
        raise typer.BadParameter("a checkpoint has its encoder already.", param_hint="--encoder")
    options.check_output(output, overwrite=overwrite)
    drawn = [path for path in data if path.suffix == STORE_SUFFIX and path.is_file()]
    splits = [find_splits(path) for path in data if path not in drawn]
    training = _each_once(part for part, _ in splits)
    validation = _each_once(
        map(find_recordings, validate) if validate else (part for _, part in splits)
    )
    usual = FINE_TUNING if checkpoint else PAPER
    changes = STRONG_AUGMENTATION if augmentation == "strong" else PAPER_AUGMENTATION
    changes = changes if warp_chance is None else replace(changes, warp_chance=warp_chance)
    recipe = Recipe(
        steps=steps or usual.steps,
        batch=batch,
        learning_rate=usual.learning_rate if learning_rate is None else learning_rate,
        schedule=schedule,
        optimizer=optimizer,
        contact_weight=contact_weight,
        height_weight=height_weight,
        label_weight=label_weight,
        domain_weight=domain_weight,
        augmentation=replace(changes, window=0.5 if windows else 1),
        seed=seed,
    )

    from pvpp_export.weights.checkpoint import Checkpoint
    from pvpp_export.weights.named import open_checkpoint
    from pvpp_export.weights.network import PAPER_ENCODER
    from pvpp_train import fit as fitting
    from pvpp_train.start import new_network

    untouched = [open_footage(spec, CameraSettings()) for spec in no_touch or ()]
    stores = [Store(path) for path in drawn]
    chosen = fitting.Data(training, validation, every, crops, glass, stores, untouched)
    chosen.check(from_checkpoint=bool(checkpoint))
    start = (
        open_checkpoint(checkpoint)
        if checkpoint
        else new_network(encoder or PAPER_ENCODER, imagenet=imagenet, seed=seed)
    )
    if peak_weight is None:
        had_it = isinstance(start, Checkpoint) and start.weights.contact_from_map
        peak_weight = PEAK_WEIGHT if had_it else 0
    fitting.fit(start, chosen, replace(recipe, peak_weight=peak_weight), output)


def _each_once(parts: Iterable[list[Recording]]) -> list[Recording]:
    return list(dict.fromkeys(recording for part in parts for recording in part))
