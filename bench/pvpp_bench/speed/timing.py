"""Times the network, the pipeline stage by stage, and the same frames through a server."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pvpp import Estimator, Frame
from pvpp.options import Request
from pvpp_bench.speed import latency
from pvpp_bench.speed.latency import WARM_UP, Percentiles, percentiles
from pvpp_bench.speed.replay import back_and_forth
from pvpp_runtime.backends import Runner
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.pipeline import Pipeline
from pvpp_runtime.steps.network import run_network


def time_networks(
    networks: Mapping[str, Runner], crops: Sequence[NDArray[np.uint8]], samples: int
) -> dict[str, Percentiles]:
    """Time each network from one crop to its map."""
    batches = ([crop] for crop in itertools.islice(itertools.cycle(crops), WARM_UP + samples))
    work = {name: functools.partial(run_network, network) for name, network in networks.items()}
    return latency.time_in_turn(work, track(batches, "Timing the network", WARM_UP + samples))


def time_frames(
    local: LocalEstimator | None,
    connect: Callable[[], Estimator],
    frames: Sequence[Frame],
    samples: int,
) -> tuple[dict[str, Percentiles], dict[str, Percentiles]]:
    """Return the times of whole frames, and given `local`, of its pipeline's stages.

    The first are "grpc" and, given `local`, "pipeline" and "wire": what a frame's round trip takes
    beyond the time that the server gives for that same frame.
    """
    stages_ms: defaultdict[str, list[float]] = defaultdict(list)
    server_ms: list[float] = []

    def in_process(pipeline: Pipeline, frame: Frame) -> None:
        pipeline.prepare(Request(frame)).estimate()
        for stage, time_ms in pipeline.stage_ms.items():
            stages_ms[stage].append(time_ms)

    def over_grpc(frame: Frame) -> None:
        if times := remote(frame).stage_times:
            server_ms.append(sum(vars(times).values()))

    with connect() as client, latency.frame_by_frame(client, stage_times=True) as remote:
        work = {"pipeline": functools.partial(in_process, local.pipeline())} if local else {}
        count = WARM_UP + samples
        replayed = track(back_and_forth(frames, count), "Timing whole frames", count)
        times_ms = latency.times_in_turn({**work, "grpc": over_grpc}, replayed)
    if local:
        times_ms["wire"] = np.subtract(times_ms["grpc"], server_ms[WARM_UP:]).tolist()
    return (
        {name: percentiles(times) for name, times in times_ms.items()},
        {name: percentiles(times[WARM_UP:]) for name, times in stages_ms.items()},
    )
