"""`pvpp-train fit`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pvpp_bench.data import Recording, find_recordings
from pvpp_bench.data.recording import find_splits
from pvpp_runtime.commands.options import GlassOption
from pvpp_train.augment import Augmentation
from pvpp_train.commands import options
from pvpp_train.recipe import FINE_TUNING, PAPER, Recipe, Schedule


def fit(
    data: Annotated[
        list[Path], Argument(metavar="DATA...", help="Folders of labelled recordings.")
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
    contact_weight: Annotated[
        float, Option(min=0.1, help="Of pixels with pressure. About 3 speeds a short run up.")
    ] = PAPER.contact_weight,
    label_weight: Annotated[float, Option(min=0, help="Of the contact-label loss.")] = (
        PAPER.label_weight
    ),
    domain_weight: Annotated[float, Option(min=0, help="Of the adversarial domain loss.")] = (
        PAPER.domain_weight
    ),
    warp_chance: Annotated[
        float, Option(min=0, max=1, help="The share of crops that are turned, scaled and shifted.")
    ] = PAPER.augmentation.warp_chance,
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
    splits = list(map(find_splits, data))
    training = _each_once(part for part, _ in splits)
    validation = _each_once(
        map(find_recordings, validate) if validate else (part for _, part in splits)
    )
    usual = FINE_TUNING if checkpoint else PAPER
    recipe = Recipe(
        steps=steps or usual.steps,
        batch=batch,
        learning_rate=usual.learning_rate if learning_rate is None else learning_rate,
        schedule=schedule,
        contact_weight=contact_weight,
        label_weight=label_weight,
        domain_weight=domain_weight,
        augmentation=Augmentation(warp_chance=warp_chance),
        seed=seed,
    )

    from pvpp_export.weights.named import open_checkpoint
    from pvpp_export.weights.network import PAPER_ENCODER
    from pvpp_train import fit as fitting
    from pvpp_train.start import new_network

    chosen = fitting.Data(training, validation, every, crops, glass)
    chosen.check(from_checkpoint=bool(checkpoint))
    start = (
        open_checkpoint(checkpoint)
        if checkpoint
        else new_network(encoder or PAPER_ENCODER, imagenet=imagenet, seed=seed)
    )
    fitting.fit(start, chosen, recipe, output)


def _each_once(parts: Iterable[list[Recording]]) -> list[Recording]:
    return list(dict.fromkeys(recording for part in parts for recording in part))
