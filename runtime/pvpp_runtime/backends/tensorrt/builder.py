"""Builds an engine from an ONNX graph that carries its own types and Q/DQ nodes."""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pvpp import BackendError
from pvpp_runtime.backends.tensorrt.library import Library, lacks_memory

_log = logging.getLogger(__name__)

BATCH_SIZES = (1, 2)
"""Each has an optimization profile, in this order, so that each gets kernels tuned for it."""

_LOG_EVERY_SECONDS = 5


@dataclass(frozen=True)
class Built:
    engine: bytes
    timings: bytes
    """The timing cache: it spares a later build on this GPU from timing the same layers."""


def build_engine(
    library: Library,
    graph: bytes,
    label: str,
    *,
    timings: bytes = b"",
    workspace_mib: int | None = None,
    architectures: Sequence[str] = (),
) -> Built:
    """Build for the current GPU or, with TensorRT for RTX and no GPU, for `architectures`.

    Raises:
        BackendError: the build failed; the message has TensorRT's reason.
    """
    _log.info("Building %s with %s", label, library.version)
    with _deferred_interrupt() as interrupted:
        monitor = _progress_monitor(library.trt, label, interrupted)
        return _build(library, graph, label, monitor, timings, workspace_mib, architectures)


def _build(
    library: Library,
    graph: bytes,
    label: str,
    monitor: Any,
    timings: bytes,
    workspace_mib: int | None,
    architectures: Sequence[str],
) -> Built:
    trt = library.trt
    try:
        builder = trt.Builder(library.logger)
    except TypeError as error:  # How the bindings report a builder that couldn't be made.
        raise _failure(label, library.take_errors()) from error
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse(graph):
        library.take_errors()  # The log has them too, among pages of the node's description.
        raise _failure(label, " ".join(str(parser.get_error(i)) for i in range(parser.num_errors)))

    config = builder.create_builder_config()
    # fp32 is the reference for agreement, and TF32 has no more precision than FP16.
    config.clear_flag(trt.BuilderFlag.TF32)
    config.progress_monitor = monitor
    if workspace_mib is not None:
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, workspace_mib << 20)
    source = network.get_input(0)
    for size in BATCH_SIZES:
        shape = (size, *tuple(source.shape)[1:])
        profile = builder.create_optimization_profile()
        profile.set_shape(source.name, shape, shape, shape)
        config.add_optimization_profile(profile)
    if library.for_rtx:  # It times nothing, and compiles its kernels when an engine is loaded.
        _configure_for_rtx(trt, config, architectures)
        cache = None
    else:
        cache = config.create_timing_cache(timings)
        if cache is None or not config.set_timing_cache(cache, False):  # Another device's.
            config.set_timing_cache(cache := config.create_timing_cache(b""), False)

    library.take_errors()  # Those so far would pass for this build's.
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise _failure(label, library.take_errors())
    return Built(bytes(engine), b"" if cache is None else bytes(cache.serialize()))


def rtx_architectures(library: Library) -> list[str]:
    """Return the GPUs that TensorRT for RTX can build for, such as "sm86"."""
    names = library.trt.ComputeCapability.__members__
    return [name.lower() for name in names if name.startswith("SM")]


def _configure_for_rtx(trt: Any, config: Any, architectures: Sequence[str]) -> None:
    # An engine that allocates memory as it runs can't be recorded as a CUDA graph.
    config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)
    names = [name.upper() for name in architectures] or ["CURRENT"]
    config.num_compute_capabilities = len(names)
    for index, name in enumerate(names):
        config.set_compute_capability(trt.ComputeCapability.__members__[name], index)


def _failure(label: str, reason: str) -> BackendError:
    if lacks_memory(reason):
        return BackendError(
            f"Building {label} ran out of memory. Close other programs (on a Jetson, the desktop "
            "too), and run pvpp-build with --workspace-mib 512, and for fp32 with --precision "
            f"fp32. TensorRT said: {reason}"
        )
    return BackendError(f"TensorRT could not build {label}: {reason}")


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Raise Ctrl-C after the block. Raised inside a callback, TensorRT would discard it."""
    interrupted = threading.Event()
    raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if defers := raises and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        if defers:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if interrupted.is_set():
            raise KeyboardInterrupt


def _progress_monitor(trt: Any, label: str, interrupted: threading.Event) -> Any:
    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        """Logs the innermost phase now and then: on a Jetson, a build takes minutes."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self._steps: dict[str, int] = {}
            self._started_at = self._logged_at = time.monotonic()

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self._steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if (now := time.monotonic()) - self._logged_at >= _LOG_EVERY_SECONDS:
                self._logged_at = now
                where = f"{phase_name}, step {step + 1} of {self._steps.get(phase_name, '?')}"
                _log.info("Building %s, %d s: %s", label, now - self._started_at, where)
            return not interrupted.is_set()

        def phase_finish(self, phase_name: str) -> None:
            self._steps.pop(phase_name, None)

    return Monitor()
