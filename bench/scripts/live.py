"""Measures a live server: the age of its results, and what subscribers cost it.

Rounds with one subscriber and with 32 take turns. The extra ones are bare gRPC readers in a process
of their own, at the lowest priority, as they stand in for other machines.

python bench/scripts/live.py BUNDLE VIDEO
"""

import itertools
import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import grpc
import numpy as np

import pvpp
from pvpp_bench.speed.server_process import ServerProcess
from pvpp_runtime.commands.program import Program

SUBSCRIBERS = 32


def listen(address: str, count: int) -> None:
    def read(_: int) -> None:
        channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        for _ in channel.unary_stream("/pvpp.v1.PressureService/Subscribe")(b""):
            pass

    os.nice(19)
    list(ThreadPoolExecutor(count).map(read, range(count)))


def watch(address: str, seconds: float) -> np.ndarray:
    """Return a row for each result: its frame, its capture and its arrival, and the work, in ms."""
    rows, end = [], time.monotonic() + seconds
    with pvpp.connect(address) as client, closing(client.subscribe()) as results:
        for result in itertools.takewhile(lambda _: time.monotonic() < end, results):
            times = result.stage_times
            assert times
            work = times.hands_ms + times.network_ms + times.touches_ms
            rows.append(
                (result.frame_number, result.capture_time_ns / 1e6, 1e3 * time.monotonic(), work)
            )
    return np.array(rows)


def main(bundle: Path, video: str, seconds: float = 10, rounds: int = 3) -> None:
    """`seconds` is the length of a round, which should be the video's."""
    alone, crowded = [], []
    with ServerProcess(bundle, "--source", video) as server:
        address = server.address
        for _ in range(rounds):
            alone.append(watch(address, seconds))
            crowd = multiprocessing.get_context("spawn").Process(
                target=listen, args=(address, SUBSCRIBERS - 1)
            )
            crowd.start()
            time.sleep(3)
            crowded.append(watch(address, seconds))
            crowd.kill()
    for count, runs in ((1, alone), (SUBSCRIBERS, crowded)):
        frames, captured, arrived, work = np.concatenate(runs).T
        rate = len(frames) / seconds / rounds
        interval = np.median(np.diff(captured) / np.diff(frames))
        print(
            f"{count:2} subscribers: {rate:.1f} results/s, "
            f"inference {work.mean():.1f} ms, frames {interval:.1f} ms apart, "
            f"p99 age {np.percentile(arrived - captured, 99):.1f} ms "
            f"(two inferences and an interval: {2 * work.mean() + interval:.1f})"
        )


if __name__ == "__main__":
    Program(main)()
