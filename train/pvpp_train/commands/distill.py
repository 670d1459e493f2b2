"""`pvpp-train distill`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pvpp_bench.data import open_footage
from pvpp_runtime.bundle.manifest import DISTILLED_FLOOR
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.options import (
    ContactIouOption,
    GlassOption,
    PeakF1Option,
    VolumetricIouOption,
)
from pvpp_runtime.sources import CameraSettings
from pvpp_train.commands import options
from pvpp_train.recipe import DISTILLING


@with_camera_options
def distill(
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Footage of presses. It needs no labels.")
    ],
    teacher: Annotated[
        str, Option("--teacher", "--checkpoint", metavar="paper|demo|PATH", help="Who teaches.")
    ] = "paper",
    output: options.OutputOption = Path("student.safetensors"),
    views: Annotated[
        int, Option(min=1, help="Varied crops for the teacher to label. Each takes 0.3 MB of disk.")
    ] = 3000,
    hold_out: Annotated[
        float, Option(min=0, max=0.9, help="The share at the end of each video to judge by.")
    ] = 0.2,
    steps: Annotated[int, Option(min=1, help="How long to train.")] = DISTILLING.steps,
    batch: options.BatchOption = DISTILLING.batch,
    learning_rate: Annotated[float, Option(min=0, help="At its peak.")] = DISTILLING.learning_rate,
    imagenet: options.ImageNetOption = True,
    crops: options.CropsOption = None,
    min_contact_iou: ContactIouOption = None,
    min_volumetric_iou: VolumetricIouOption = None,
    min_peak_f1: PeakF1Option = None,
    glass: GlassOption = False,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
    *,
    settings: CameraSettings,
) -> None:
    """Teach the compact network to answer as a checkpoint does on your footage.

    The student is written only if it agrees with the teacher. Its file holds the teacher too, so
    that export and the benchmark judge by it. To resume a run that was stopped, repeat its command.

    Examples:
      pvpp-train distill presses.mp4 more-presses.mp4
      pvpp-train distill my-desk --teacher desk.safetensors -o small.safetensors
    """
    options.check_output(output, overwrite=overwrite)
    footage = [open_footage(source, settings, for_training=True) for source in sources]
    floor = DISTILLED_FLOOR.changed(min_contact_iou, min_volumetric_iou, min_peak_f1)
    recipe = replace(DISTILLING, steps=steps, batch=batch, learning_rate=learning_rate, seed=seed)

    from pvpp_export.weights.compact import COMPACT
    from pvpp_export.weights.named import open_checkpoint
    from pvpp_train import distill as distilling
    from pvpp_train.start import new_network

    chosen = distilling.DistillSettings(
        open_checkpoint(teacher), footage, views, hold_out, floor, glass
    )
    force_label = chosen.teacher.network.force_label
    student = new_network(COMPACT, imagenet=imagenet, seed=seed, force_label=force_label)
    distilling.distill(student, chosen, recipe, output, crops)
