"""Finds or builds the engine for a graph, and checks it before anything uses it."""

import logging
from contextlib import ExitStack

from pvpp import BundleError
from pvpp_runtime.backends.base import Backend, Runner, UnusableEngineError
from pvpp_runtime.backends.cuda import Gpu
from pvpp_runtime.backends.tensorrt.builder import build_engine
from pvpp_runtime.backends.tensorrt.cache import EngineCache
from pvpp_runtime.backends.tensorrt.library import FOR_RTX, STANDARD, find_library
from pvpp_runtime.backends.tensorrt.runner import EngineRunner
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.manifest import StoredGraph
from pvpp_runtime.bundle.probe import Probe

_log = logging.getLogger(__name__)

_TIMINGS = "timings.cache"


class TensorRtBackend(Backend):
    """Raises `BackendError` without a GPU, or a TensorRT that is new enough."""

    name = "tensorrt"
    target = "tensorrt"
    is_gpu = True
    fast_precisions = ("int8", "fp16")

    def __init__(self, gpu: Gpu, workspace_mib: int | None = None) -> None:
        self._gpu = gpu
        self._library = find_library(STANDARD, FOR_RTX)
        self._workspace_mib = workspace_mib
        self.version = self._library.version
        self.device = f"{gpu.name} ({gpu.architecture})"

    @property
    def setup(self) -> str:
        return f"{super().setup}, {self._gpu.multiprocessors} SMs, {self._gpu.bus_bits} bits"

    def _load(self, bundle: Bundle, graph: StoredGraph) -> Runner:
        probe = Probe.of(bundle, graph)
        cache = EngineCache(self.setup)
        name = f"{graph.role}-{graph.precision}-{graph.file.sha256[:32]}.engine"
        cached = cache.get(name)
        if runner := self._try(cached or self._shipped(bundle, graph), probe, graph):
            return runner
        with cache.building():
            if (newer := cache.get(name)) != cached and (runner := self._try(newer, probe, graph)):
                return runner
            plan = self._build(bundle, graph, cache)
            with ExitStack() as stack:
                try:
                    runner = stack.enter_context(self._checked(plan, probe))
                except UnusableEngineError as error:
                    raise UnusableEngineError(
                        f"The new engine for {graph.label} can't be used: {error} "
                        "Choose another --precision, or another version of TensorRT."
                    ) from error
                cache.put(name, plan)
                stack.pop_all()
            return runner

    def _shipped(self, bundle: Bundle, graph: StoredGraph) -> bytes | None:
        """Return the engine that `pvpp-export --gpu` built, if it suits this GPU and TensorRT."""
        for engine in graph.engines:
            if engine.library == self.version and self._gpu.architecture in engine.architectures:
                try:
                    return bundle.read(engine.file)
                except BundleError as error:
                    _log.warning("%s Meanwhile, the engine is built here.", error)
        return None

    def _build(self, bundle: Bundle, graph: StoredGraph, cache: EngineCache) -> bytes:
        onnx, timings = bundle.read(graph.file), cache.get(_TIMINGS) or b""
        with self._gpu.current():
            built = build_engine(
                self._library, onnx, graph.label, timings=timings, workspace_mib=self._workspace_mib
            )
        cache.put(_TIMINGS, built.timings)
        return built.engine

    def _try(self, plan: bytes | None, probe: Probe, graph: StoredGraph) -> Runner | None:
        try:
            return None if plan is None else self._checked(plan, probe)
        except UnusableEngineError as error:
            _log.warning("The engine for %s is built again. %s", graph.label, error)
            return None

    def _checked(self, plan: bytes, probe: Probe) -> Runner:
        with ExitStack() as stack:
            runner = stack.enter_context(EngineRunner(self._library, self._gpu, plan))
            if fault := probe.fault(runner):
                raise UnusableEngineError(f"It fails its self-check: {fault}.")
            stack.pop_all()
            return runner
