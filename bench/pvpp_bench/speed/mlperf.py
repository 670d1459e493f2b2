"""MLPerf's three edge scenarios, driven by its own load generator. A sample is one crop."""

import json
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from pvpp_bench.speed.latency import has_percentile
from pvpp_runtime.backends import Runner
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.steps.hands.tracker import MAX_HANDS
from pvpp_runtime.steps.network import run_network

SAMPLES_PER_MULTI_STREAM_QUERY = 8

_LOG_PREFIX = ":::MLLOG "
# Each scenario's name in the load generator, and the percentile that is its result.
_SCENARIOS = {
    "single_stream": ("SingleStream", 90),
    "multi_stream": ("MultiStream", 99),
    "offline": ("Offline", None),
}


class Scenario(BaseModel):
    queries: int
    samples_per_second: float
    percentile: int | None
    latency_ms: float | None
    """Of a query, at `percentile`. None if there were too few."""
    valid: bool
    """The load generator's verdict: whether it ran long enough to trust its result."""


def run_scenarios(
    network: Runner, crops: Sequence[NDArray[np.uint8]], expected_ms: float, seconds: float
) -> dict[str, Scenario]:
    """Run each for `seconds`. Raises `ImportError` without mlcommons-loadgen."""
    import mlperf_loadgen as loadgen

    def answer(indices: Sequence[int]) -> None:
        for start in range(0, len(indices), MAX_HANDS):
            if not failures:
                run_network(network, [crops[i] for i in indices[start : start + MAX_HANDS]])

    failures: list[BaseException] = []
    results = {}
    for name, (scenario, percent) in track(_SCENARIOS.items(), "MLPerf's scenarios"):
        settings = loadgen.TestSettings()
        settings.scenario = getattr(loadgen.TestScenario, scenario)
        settings.mode = loadgen.TestMode.PerformanceOnly
        settings.min_duration_ms, settings.min_query_count = round(1000 * seconds), 1
        # It prepares only as many queries as it expects to need, so expect a faster machine.
        hopeful_ns = 0.7e6 * expected_ms
        settings.single_stream_expected_latency_ns = hopeful_ns
        settings.multi_stream_expected_latency_ns = hopeful_ns * SAMPLES_PER_MULTI_STREAM_QUERY
        settings.multi_stream_samples_per_query = SAMPLES_PER_MULTI_STREAM_QUERY
        settings.offline_expected_qps = 1e9 / hopeful_ns
        log = _run(loadgen, settings, len(crops), answer, failures)
        results[name] = _read(log, percent)
    return results


def _run(
    loadgen: Any,
    settings: Any,
    sample_count: int,
    answer: Callable[[Sequence[int]], None],
    failures: list[BaseException],
) -> dict[str, Any]:
    """Return the load generator's log. An error that passed through it would end the process."""

    def issue(samples: Sequence[Any]) -> None:
        try:
            answer([sample.index for sample in samples])
        except Exception as error:
            failures.append(error)
        loadgen.QuerySamplesComplete([loadgen.QuerySampleResponse(s.id, 0, 0) for s in samples])

    system = loadgen.ConstructSUT(issue, lambda: None)
    library = loadgen.ConstructQSL(sample_count, sample_count, lambda _: None, lambda _: None)
    try:
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
            logging = loadgen.LogSettings()
            logging.log_output.outdir, logging.enable_trace = folder, False
            start = loadgen.StartTestWithLogSettings
            try:  # In another thread, so that Ctrl-C lands here.
                thread.submit(start, system, library, settings, logging, "").result()
            except KeyboardInterrupt as interrupt:
                failures.append(interrupt)
            if failures:
                raise failures[0]
            lines = Path(folder, "mlperf_log_detail.txt").read_text().splitlines()
    finally:
        loadgen.DestroyQSL(library)
        loadgen.DestroySUT(system)
    entries = (json.loads(line.removeprefix(_LOG_PREFIX)) for line in lines if '"result_' in line)
    return {entry["key"].removeprefix("result_"): entry["value"] for entry in entries}


def _read(log: dict[str, Any], percent: int | None) -> Scenario:
    queries, latency_ms = log["query_count"], None
    if "mean_query_latency_ns" in log:
        rate = 1e9 * SAMPLES_PER_MULTI_STREAM_QUERY / log["mean_query_latency_ns"]
    else:
        rate = log.get("samples_per_second") or log["qps_without_loadgen_overhead"]
    if percent and has_percentile(queries, percent):
        stem = f"{percent}.00_percentile"
        latency_ms = log.get(f"{stem}_per_query_latency_ns", log[f"{stem}_latency_ns"]) / 1e6
    return Scenario(
        queries=queries,
        samples_per_second=rate,
        percentile=percent,
        latency_ms=latency_ms,
        valid=log["validity"] == "VALID",
    )
