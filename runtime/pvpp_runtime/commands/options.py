"""The options that several commands take, each described once."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pvpp import Info, PvppError, SurfaceError
from pvpp_runtime.bundle import MANIFEST_NAME
from pvpp_runtime.estimator import describe
from pvpp_runtime.sources.pictures import PICTURE_SUFFIXES
from pvpp_runtime.sources.source import VIDEO_SUFFIXES
from pvpp_runtime.surface import Surface

BundleArgument = Annotated[Path, Argument(metavar="[BUNDLE]", help="A folder from pvpp-export.")]
BackendOption = Annotated[
    str, Option(metavar="NAME", parser=str.lower, help="auto, tensorrt, openvino or onnxruntime.")
]
PrecisionOption = Annotated[
    str, Option(metavar="NAME", parser=str.lower, help="auto, int8, fp16 or fp32.")
]

SurfaceOption = Annotated[
    Path | None, Option(metavar="FILE", help="From pvpp-surface: gives millimetres and newtons.")
]
SensitivityOption = Annotated[
    float | None,
    Option(min=0, max=1, help="Higher finds lighter touches. By default the surface's, or 0.5."),
]
GlassOption = Annotated[bool, Option("--glass", help="Ignore the hands' reflections.")]
TokenFileOption = Annotated[
    Path | None, Option(metavar="FILE", help="Holds the server's token. Or set PVPP_TOKEN.")
]
TlsOption = Annotated[
    bool | None, Option(help="Reach the server with TLS, as a token does beyond loopback.")
]
TlsCaOption = Annotated[
    Path | None, Option(metavar="FILE", help="Use TLS, and trust this certificate.")
]

CameraOption = Annotated[str, Option(metavar="SOURCE", help="The camera for a guided capture.")]

ContactIouOption = Annotated[float | None, Option(min=0, max=1, help="The floor for contact IoU.")]
VolumetricIouOption = Annotated[
    float | None, Option(min=0, max=1, help="The floor for volumetric IoU.")
]
PeakF1Option = Annotated[float | None, Option(min=0, max=1, help="The floor for peak F1.")]


def read_token(path: Path | None) -> str | None:
    """There is no option for the token itself, since other users can read a command line."""
    return path.read_text("utf-8-sig", "replace") if path else os.environ.get("PVPP_TOKEN")


def is_address(target: str) -> bool:
    """Say whether BUNDLE|HOST:PORT is the latter."""
    if Path(target).exists():
        return False
    if target.isdecimal():
        raise PvppError(f"There is no bundle at {target}. For a server, write 127.0.0.1:{target}.")
    return bool(re.fullmatch(r".+:\d+/?", target))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in filter(None, inputs)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise PvppError(
                f"{path} is named twice, and would be overwritten. Choose another name."
            )
        taken.add(path.resolve())


def check_running(address: str, info: Info, backend: str, precision: str) -> None:
    """Refuse a server that runs something else than was asked for."""
    if backend not in ("auto", info.backend) or precision not in ("auto", info.precision):
        raise PvppError(
            f"{address} runs {describe(info)}. Give --backend and --precision to pvpp-serve."
        )


def check_text_path(path: Path | None, option: str) -> None:
    """Refuse a name by which one slip of the hand would overwrite footage or a calibration."""
    if path and path.suffix.lower() in PICTURE_SUFFIXES | VIDEO_SUFFIXES:
        raise PvppError(f"{option} writes text, but {path} names a picture or a video.")
    if path and path.is_file() and (path.name == MANIFEST_NAME or is_surface_file(path)):
        raise PvppError(f"{option} would overwrite {path}, which pvpp reads. Choose another name.")


def is_surface_file(path: Path) -> bool:
    try:
        Surface.open(path)
    except SurfaceError:
        return False
    return True
