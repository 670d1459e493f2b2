"""Chooses a precision by timing it, since INT8 isn't the fastest on every device."""

import hashlib
import logging
import statistics
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from pvpp import BackendError, DeviceLostError
from pvpp.paper import CROP_SIZE
from pvpp_runtime.backends import Backend, Runner
from pvpp_runtime.backends.base import UnusableEngineError
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.manifest import StoredGraph
from pvpp_runtime.bundle.signatures import pressure_outputs
from pvpp_runtime.storage.files import cache_folder, write_whole

_log = logging.getLogger(__name__)

_MIN_ROUNDS = 3
_MIN_SECONDS = 0.5  # Long enough for a GPU's clocks to rise.


def candidates(bundle: Bundle, backend: Backend) -> list[StoredGraph]:
    """Return the graphs that "auto" chooses among. Each passed the accuracy gate."""
    graphs = bundle.graphs("pressure", backend.target)
    return [graph for graph in graphs if graph.precision in backend.fast_precisions] or graphs[:1]


def load_network(bundle: Bundle, backend: Backend, precision: str) -> tuple[StoredGraph, Runner]:
    """Load the pressure network in `precision`, or for "auto" in the fastest that works here."""
    if precision != "auto":
        graph = bundle.graph("pressure", backend.target, precision)
        return graph, backend.load(bundle, graph)
    graphs = candidates(bundle, backend)
    if len(graphs) == 1:
        return graphs[0], backend.load(bundle, graphs[0])
    if remembered := _remembered(graphs, backend):
        with suppress(UnusableEngineError):  # Timing them all reports it, and goes on without it.
            return remembered, backend.load(bundle, remembered)
    return load_fastest(bundle, backend)


def load_fastest(bundle: Bundle, backend: Backend) -> tuple[StoredGraph, Runner]:
    """Load and time every candidate, remember the fastest for this device, and return it."""
    graphs = candidates(bundle, backend)
    settled = True
    with ExitStack() as losers:
        runners: dict[StoredGraph, Runner] = {}
        losers.callback(_close_all, runners)
        for graph in graphs:
            try:
                runners[graph] = backend.load(bundle, graph)
            except BackendError as error:
                if isinstance(error, DeviceLostError) or (graph is graphs[-1] and not runners):
                    raise
                _log.warning("%s is left out. %s", graph.precision, error)
                # Wrong results will come again, but a lack of memory may not.
                settled &= isinstance(error, UnusableEngineError)
        times_ms = _time(runners)
        _log.info(
            "Timed %s", ", ".join(f"{g.precision} at {t:.2f} ms" for g, t in times_ms.items())
        )
        fastest = min(times_ms, key=lambda graph: times_ms[graph])
        if settled:
            with suppress(OSError):  # Without a cache, the next start only times them again.
                write_whole(_record(graphs, backend), fastest.precision.encode())
        return fastest, runners.pop(fastest)


def _close_all(runners: dict[StoredGraph, Runner]) -> None:
    for runner in runners.values():
        runner.close()


def _time(runners: dict[StoredGraph, Runner]) -> dict[StoredGraph, float]:
    crops = np.zeros((1, CROP_SIZE, CROP_SIZE, 3), np.uint8)
    times_ms: dict[StoredGraph, list[float]] = {graph: [] for graph in runners}
    rounds, end = 0, time.monotonic() + _MIN_SECONDS
    while rounds < _MIN_ROUNDS or time.monotonic() < end:
        rounds += 1
        for graph, runner in runners.items():
            start = time.perf_counter()
            runner.run(crops, pressure_outputs(runner.output_names))
            times_ms[graph].append(1000 * (time.perf_counter() - start))
    return {graph: statistics.median(times) for graph, times in times_ms.items()}


def _remembered(graphs: list[StoredGraph], backend: Backend) -> StoredGraph | None:
    try:
        precision = _record(graphs, backend).read_bytes()
    except OSError:
        return None
    return next((graph for graph in graphs if graph.precision.encode() == precision), None)


def _record(graphs: list[StoredGraph], backend: Backend) -> Path:
    facts = [backend.setup, *(g.file.sha256 for g in graphs)]
    return cache_folder("fastest") / hashlib.sha256("\n".join(facts).encode()).hexdigest()
