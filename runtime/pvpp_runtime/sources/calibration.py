"""Matches a source with the camera that a surface was calibrated for."""

from dataclasses import replace

from pvpp import SurfaceError
from pvpp_runtime.sources.source import Source
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.file import CameraRecord


def camera_record(source: Source, width: int, height: int) -> CameraRecord:
    settings = source.settings
    return CameraRecord(
        name=source.short_name,
        device=source.device,
        width=width,
        height=height,
        mirror=settings.mirror,
        rotate=settings.rotate % 360,
        focus=settings.focus,
        exposure=settings.exposure,
    )


def as_calibrated(source: Source, surface: Surface) -> Source:
    """Return `source`, with the recorded focus and exposure where it has none.

    Raises:
        SurfaceError: it is another camera, or has settings that change the view.
    """
    then, settings = surface.camera, source.settings
    if (settings.mirror, settings.rotate % 360) != (then.mirror, then.rotate):
        mirror = "--mirror" if then.mirror else "no --mirror"
        raise SurfaceError(
            f"The surface was calibrated with {mirror} and --rotate {then.rotate}. Give the "
            "same, or calibrate again."
        )
    if then.device and source.device and then.device != source.device:
        raise SurfaceError(
            f"The surface was calibrated with {then.device}, and {source.name} is "
            f"{source.device}. Use that camera, or calibrate again."
        )
    if settings.focus not in (None, then.focus):
        used = "autofocus" if then.focus is None else f"--focus {then.focus:g}"
        raise SurfaceError(
            f"The surface was calibrated with {used}, and focus changes the "
            "field of view. Leave it out, or calibrate again."
        )
    focus = then.focus if settings.focus is None else settings.focus
    exposure = then.exposure if settings.exposure is None else settings.exposure
    return replace(source, settings=replace(settings, focus=focus, exposure=exposure))
