"""Times client calls and pvpp-run from 480p to 4K, with one hand and two, on short and long clips.

python bench/scripts/wide.py BUNDLE VIDEO

VIDEO shows one hand; its mirror image is the second.
"""

import asyncio
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from peers.resized import resized

import pvpp
import pvpp_runtime
from pvpp import Frame
from pvpp.frame import FRAME_INTERVAL_NS
from pvpp_bench.data.footage import as_jpeg
from pvpp_bench.speed import latency
from pvpp_bench.speed.replay import back_and_forth
from pvpp_bench.speed.server_process import ServerProcess
from pvpp_runtime.commands.program import Program
from pvpp_runtime.commands.writers import open_writer

SIZES = ((640, 480), (1920, 1080), (3840, 2160))
SHORT, LONG = 40, 400


def time_calls(bundle: Path, address: str, frames: Sequence[Frame]) -> dict[str, float]:
    """Return each call's mean milliseconds."""
    with ExitStack() as stack:
        local = stack.enter_context(pvpp_runtime.load(bundle))
        remote = stack.enter_context(pvpp.connect(address))
        loop, twin = asyncio.new_event_loop(), pvpp.aio.connect(address)
        stack.callback(lambda: loop.run_until_complete(twin.close()))
        result = local.estimate(frames[0])
        work: dict[str, Callable[[Frame], object]] = {
            "stream": stack.enter_context(latency.frame_by_frame(local)),
            "gRPC stream": stack.enter_context(latency.frame_by_frame(remote)),
            "estimate": local.estimate,
            "gRPC estimate": remote.estimate,
            "aio estimate": lambda frame: loop.run_until_complete(twin.estimate(frame)),
            "pressure_image": lambda _: result.pressure_image(),
        }
        return {name: times.mean for name, times in latency.time_in_turn(work, frames).items()}


def time_command(name: str, *arguments: object) -> tuple[float, float]:
    """Return seconds and megabytes, by GNU time: our own child would start out at our size."""
    line = ["time", "-f", "%M", Path(sys.executable).with_name(name), *map(str, arguments)]
    start = time.monotonic()
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    return time.monotonic() - start, int(done.stderr.split()[-1]) / 1000


def write_clip(path: Path, pictures: Sequence[np.ndarray], count: int) -> Path:
    with open_writer(path, one_frame=False) as write:
        for number, pixels in enumerate(back_and_forth(pictures, count)):
            write(np.ascontiguousarray(pixels[:, :, ::-1]), number * FRAME_INTERVAL_NS)
    return path


def main(bundle: Path, video: str) -> None:
    with ServerProcess(bundle) as server, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for (width, height), hands in itertools.product(SIZES, (1, 2)):
            pictures = resized(video, width, height, SHORT, hands)
            raw = list(map(Frame.rgb, pictures))
            for kind, frames in (("raw", raw), ("JPEG", list(map(as_jpeg, raw)))):
                means = time_calls(bundle, server.address, frames)
                said = ", ".join(f"{name} {ms:.1f}" for name, ms in means.items())
                print(f"{height}p, {hands} hands, {kind}: {said}", flush=True)
            if hands == 2:
                continue
            clips = [write_clip(folder / f"{n}.mp4", pictures, n) for n in (SHORT, LONG)]
            runs = {
                "--jsonl": (bundle, "--jsonl", folder / "out.jsonl"),
                "--jsonl, gRPC": (server.address, "--jsonl", folder / "out.jsonl"),
                "--overlay": (bundle, "--overlay", folder / "out.mp4"),
            }
            for name, (target, *options) in runs.items():
                short, long = (time_command("pvpp-run", target, clip, *options) for clip in clips)
                print(
                    f"{height}p, pvpp-run {name}: {short[0]:.1f} s, then "
                    f"{1000 * (long[0] - short[0]) / (LONG - SHORT):.1f} ms a frame; "
                    f"{short[1]:.0f} and {long[1]:.0f} MB",
                    flush=True,
                )
        print(f"The server's peak: {server.peak_memory_mb():.0f} MB")


if __name__ == "__main__":
    Program(main)()
