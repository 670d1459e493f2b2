"""`pvpp-export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from pvpp import PvppError
from pvpp_bench.data import choose_footage
from pvpp_bench.data.footage import Footage
from pvpp_export.keeping import kept_if_refused
from pvpp_runtime.backends import cpu_backend, tensorrt_if_usable
from pvpp_runtime.backends.jetson import EXPORT_ELSEWHERE, is_jetson
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.bundle.manifest import DEFAULT_FLOOR, DEMO, DISTILLED_FLOOR, Precision
from pvpp_runtime.commands import options
from pvpp_runtime.commands.build import build_engines
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.program import Program
from pvpp_runtime.sources import CameraSettings
from pvpp_runtime.sources.guided import WHAT_TO_RECORD


@with_camera_options
def export(
    checkpoint: Annotated[
        str, Option(metavar="paper|demo|PATH", help="The weights. paper is downloaded once.")
    ] = "paper",
    int8: Annotated[bool, Option("--int8", help="INT8, FP16 and fp32: the default.")] = False,
    fp16: Annotated[bool, Option("--fp16", help="FP16 and fp32.")] = False,
    fp32: Annotated[
        bool, Option("--fp32", help="fp32 alone. Only a student needs footage for it.")
    ] = False,
    calib: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Footage of presses. Can be repeated.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="BUNDLE", help="The folder to write.")
    ] = DEFAULT_BUNDLE,
    forecaster: Annotated[
        str, Option(metavar="demo|none|PATH", help="For forecasts and hints: from pvpp-train.")
    ] = "demo",
    min_contact_iou: options.ContactIouOption = None,
    min_volumetric_iou: options.VolumetricIouOption = None,
    min_peak_f1: options.PeakF1Option = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="cpu|tensorrt", parser=str.lower, help="Leave out the other one's graphs."),
    ] = None,
    gpu: Annotated[
        list[str] | None,
        Option(metavar="smNN", help="Put TensorRT for RTX engines in the bundle. Can be repeated."),
    ] = None,
    backend: Annotated[
        str,
        Option(
            metavar="NAME", parser=str.lower, help="What calibrates: auto, openvino or onnxruntime."
        ),
    ] = "auto",
    glass: options.GlassOption = False,
    camera: options.CameraOption = "0",
    *,
    settings: CameraSettings,
) -> None:
    """Quantize PressureVision++, check it against fp32, and write a bundle for the device.

    With no --calib, it offers a guided capture from the camera. With an NVIDIA GPU and TensorRT, it
    also builds the engines for this machine.

    Examples:
      pvpp-export --int8
      pvpp-export --int8 --checkpoint paper_29.pth --calib presses.mp4 --calib photos -o my-bundle
      pvpp-export --int8 --calib presses.mp4 --gpu sm86
      pvpp-export --int8 --checkpoint demo
      pvpp-export --fp32
    """
    if is_jetson():
        raise PvppError(EXPORT_ELSEWHERE)
    if int8 + fp16 + fp32 > 1:
        raise typer.BadParameter("choose one of --int8, --fp16 and --fp32.")
    if checkpoint not in ("paper", DEMO) and not Path(checkpoint).exists():
        raise PvppError(f"There is no checkpoint at {checkpoint}. Give paper, demo or a file.")
    precision: Precision = "fp32" if fp32 else "fp16" if fp16 else "int8"

    def find_footage(what: str) -> list[Footage]:
        if footage := choose_footage(calib or [], checkpoint, camera, settings):
            return footage
        way_out = "" if fp32 else ", export with --fp32, or try --checkpoint demo"
        raise PvppError(f"{what}. {WHAT_TO_RECORD} Pass it with --calib{way_out}.")

    # Whoever agrees to a capture expects it at once, and not after a download.
    needs = f"{precision.upper()} needs footage, to be judged against fp32"
    footage = find_footage(needs) if calib or not (fp32 or sys.stdin.isatty()) else []

    # torch takes seconds to import, which --help and a mistyped option shouldn't wait for.
    from pvpp_export.export import export as export_bundle
    from pvpp_export.targets import named_targets
    from pvpp_export.weights.named import open_checkpoint, read_forecaster

    targets = named_targets(target or ())
    for_gpu = any(each.is_gpu for each in targets)
    if gpu and not for_gpu:
        raise typer.BadParameter("it needs --target tensorrt.", param_hint="--gpu")
    forecaster_file = read_forecaster(forecaster)
    opened = open_checkpoint(checkpoint)
    if not footage and (opened.teacher or not fp32):
        footage = find_footage(
            "A student needs footage, to be judged against its teacher" if fp32 else needs
        )
    usual = DISTILLED_FLOOR if opened.teacher else DEFAULT_FLOOR
    floor = usual.changed(min_contact_iou, min_volumetric_iou, min_peak_f1)
    with kept_if_refused(footage, output) as footage:
        export_bundle(
            opened,
            precision,
            footage,
            floor,
            cpu_backend(backend),
            output,
            gpu or (),
            forecaster_file,
            glass,
            targets,
        )
    if for_gpu and (tensorrt := tensorrt_if_usable()):
        try:
            build_engines(Bundle.open(output), tensorrt)
        except PvppError as error:
            raise PvppError(
                f"{output} is whole, but has no engines for this GPU. {error}"
            ) from error


main = Program(export)
