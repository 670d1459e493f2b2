"""What a backend is: something that runs a graph on a batch. All else is shared."""

from __future__ import annotations

import platform
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pvpp import BackendError, PvppError
from pvpp.closing import Closing
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.manifest import Precision, StoredGraph, Target

Outputs = dict[str, NDArray[Any]]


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


def join_outputs(parts: Sequence[Outputs]) -> Outputs:
    """Put the outputs of several batches together."""
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Backend(ABC):
    """An inference library on one device."""

    name: ClassVar[str]
    target: ClassVar[Target]
    fast_precisions: ClassVar[tuple[Precision, ...]]
    """Those that can be the fastest on some device of its kind."""
    version: str
    device: str

    @abstractmethod
    def load(self, bundle: Bundle, graph: StoredGraph) -> Runner: ...


def cpu_fact(name: str) -> str | None:
    """Return a field of Linux's /proc/cpuinfo."""
    info = Path("/proc/cpuinfo")
    found = re.search(rf"{name}\s*: (.+)", info.read_text()) if info.exists() else None
    return found[1] if found else None


def cpu_name() -> str:
    return cpu_fact("model name") or platform.processor() or platform.machine()


class CpuBackend(Backend):
    target = "cpu"
    fast_precisions = ("int8", "fp32")  # A CPU computes an FP16 graph in fp32.

    def __init__(self, version: str) -> None:
        self.version, self.device = version, cpu_name()

    def load(self, bundle: Bundle, graph: StoredGraph) -> Runner:
        return self.open(bundle.read(graph.file))

    @abstractmethod
    def open(self, graph: bytes) -> Runner:
        """Load an ONNX graph that has one input, a batch of uint8 pictures."""
