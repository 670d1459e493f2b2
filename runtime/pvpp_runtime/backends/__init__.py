"""The inference libraries. Each is imported only when it is chosen."""

import logging
import platform
from importlib.util import find_spec
from pathlib import Path

from pvpp import BackendError
from pvpp_runtime.backends.base import Backend, CpuBackend, Runner
from pvpp_runtime.backends.jetson import is_jetson

__all__ = [
    "Backend",
    "CpuBackend",
    "Runner",
    "choose_backend",
    "cpu_backend",
    "tensorrt_backend",
    "tensorrt_if_usable",
]

_log = logging.getLogger(__name__)

_JETSON_REMEDY = (
    "On a Jetson, TensorRT comes with JetPack (`sudo apt install python3-libnvinfer`). Make the "
    'environment with `python3 -m venv --system-site-packages`, and install ".[runtime,cu12]" on '
    'JetPack 6 or ".[runtime,cu13]" on JetPack 7.'
)
_DESKTOP_REMEDY = (
    'TensorRT needs an NVIDIA GPU with its driver, and `pip install ".[cu13]"` (".[cu12]" for a '
    "driver older than 580)."
)


def choose_backend(name: str = "auto") -> Backend:
    """Return the backend called `name`, or for "auto" the fastest one on this machine.

    Raises:
        BackendError: it is unknown or unusable. Another never takes its place, and on a Jetson
            "auto" is TensorRT or nothing.
    """
    if name == "tensorrt" or (name == "auto" and is_jetson()):
        return tensorrt_backend()
    if name == "auto":
        return tensorrt_if_usable() or cpu_backend()
    if name not in ("openvino", "onnxruntime"):
        raise BackendError(
            f"There is no backend {name!r}. Choose auto, tensorrt, openvino or onnxruntime."
        )
    return cpu_backend(name)


def tensorrt_backend(workspace_mib: int | None = None) -> Backend:
    remedy = _JETSON_REMEDY if is_jetson() else _DESKTOP_REMEDY
    try:
        from pvpp_runtime.backends.cuda import Gpu
        from pvpp_runtime.backends.tensorrt.backend import TensorRtBackend

        return TensorRtBackend(Gpu(), workspace_mib)
    except ImportError as error:
        raise BackendError(f"cuda-bindings can't be loaded ({error}). {remedy}") from error
    except BackendError as error:
        raise BackendError(f"{error} {remedy}") from error


def tensorrt_if_usable() -> Backend | None:
    try:
        return tensorrt_backend()
    except BackendError as error:
        if Path("/dev/nvidiactl").exists():
            _log.warning("This machine's GPU isn't used. %s", error)
        return None


def cpu_backend(name: str = "auto") -> CpuBackend:
    if name == "auto":
        on_x86 = platform.machine().lower() in ("x86_64", "amd64")
        name = "openvino" if on_x86 and find_spec("openvino") else "onnxruntime"
    try:
        if name == "openvino":
            from pvpp_runtime.backends.openvino import OpenVinoBackend

            return OpenVinoBackend()
        if name == "onnxruntime":
            from pvpp_runtime.backends.onnxruntime import OnnxRuntimeBackend

            return OnnxRuntimeBackend()
    except ImportError as error:
        raise BackendError(
            f"The {name} backend can't be loaded ({error}). Run `pip install {name}`, "
            "or choose another backend."
        ) from error
    raise BackendError(f"{name!r} is no CPU backend. Choose auto, openvino or onnxruntime.")
