"""What a backend is: something that runs a graph on a batch. All else is shared."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pvpp import BackendError, PvppError
from pvpp.closing import Closing
from pvpp_runtime.backends.cpu import cpu_name
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.manifest import Precision, StoredGraph
from pvpp_runtime.bundle.signatures import SIGNATURES, Outputs


class UnusableEngineError(BackendError):
    """The device refuses a graph's engine, or gets wrong results from it."""


class Runner(Closing):
    """One loaded graph. Any thread may call it; calls take turns."""

    def __init__(self, item_shape: tuple[int, ...], output_names: Sequence[str]) -> None:
        self.item_shape = item_shape
        self.output_names = tuple(output_names)
        self._lock = threading.Lock()
        self._closed = False

    def run(self, batch: NDArray[np.uint8], outputs: Sequence[str] | None = None) -> Outputs:
        """Map N×H×W×3 RGB pixels to `outputs`, or to all outputs. The caller owns the arrays."""
        if batch.dtype != np.uint8 or batch.shape[1:] != self.item_shape or not len(batch):
            raise ValueError(f"Expected uint8 N×{self.item_shape}: {batch.dtype} {batch.shape}")
        with self._lock:
            if self._closed:
                raise PvppError("The estimator is closed.")
            return self._run(np.ascontiguousarray(batch), outputs or self.output_names)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._release()

    @abstractmethod
    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs: ...

    @abstractmethod
    def _release(self) -> None: ...


class Backend(ABC):
    """An inference library on one device."""

    name: ClassVar[str]
    target: ClassVar[str]
    """Which of a bundle's graphs it runs."""
    is_gpu: ClassVar[bool] = False
    fast_precisions: ClassVar[tuple[Precision, ...]]
    """Those that can be the fastest on some device of its kind."""
    version: str
    device: str

    @property
    def setup(self) -> str:
        """All that an engine or a timing holds for."""
        return f"{self.name} {self.version} on {self.device}"

    def load(self, bundle: Bundle, graph: StoredGraph) -> Runner:
        """Raises `BundleError` if the graph is damaged, and `BackendError` if it can't run here."""
        runner, (side, outputs) = self._load(bundle, graph), SIGNATURES[graph.role]
        if runner.item_shape != (side, side, 3) or not outputs <= set(runner.output_names):
            runner.close()
            raise bundle.damaged(graph.file, f"it is no {graph.role} graph")
        return runner

    @abstractmethod
    def _load(self, bundle: Bundle, graph: StoredGraph) -> Runner: ...


class CpuBackend(Backend):
    target = "cpu"
    fast_precisions = ("int8", "fp32")  # A CPU computes an FP16 graph in fp32.

    def __init__(self, version: str) -> None:
        self.version, self.device = version, cpu_name()

    def _load(self, bundle: Bundle, graph: StoredGraph) -> Runner:
        data = bundle.read(graph.file)
        try:
            return self.open(data)
        except Exception as error:  # Each library has errors of its own, with no common base.
            reason = " ".join(str(error).split())[-300:]
            raise BackendError(
                f"{self.name} {self.version} can't load {bundle.folder / graph.file.name}: "
                f"{reason} Choose another --backend, or export again."
            ) from error

    @abstractmethod
    def open(self, graph: bytes) -> Runner:
        """Load an ONNX graph that has one input, a batch of uint8 pictures."""
