"""Twenty minutes of a live server among clients that stall, die and send rubbish."""

import itertools
import os
import random
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import grpc
import numpy as np
import pytest

import pvpp
from tests.support import scenes, shared
from tests.support.commands import serving
from tests.support.live import eventually, metric, open_touches

SECONDS = float(os.environ.get("PVPP_SOAK_SECONDS", 1200))
SUBSCRIBE = "/pvpp.v1.PressureService/Subscribe"


def die(address, rng):
    line = [sys.executable, shared.REPOSITORY / "examples/touches.py", address]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(rng.uniform(0, 3))
        process.kill()


def send_rubbish(address, rng):
    host, port = address.split(":")
    with socket.create_connection((host, int(port))) as raw:
        raw.sendall(rng.randbytes(999))
    with grpc.insecure_channel(address) as channel:
        for method in ("Estimate", "EstimateStream", "Subscribe"):
            with suppress(grpc.RpcError):
                call = channel.unary_stream(f"/pvpp.v1.PressureService/{method}")
                next(call(rng.randbytes(rng.randrange(10**6)), timeout=5))


def abandon_a_stream(address, rng):
    with pvpp.connect(address) as client:
        frames = scenes.frames(scenes.holding())
        assert list(itertools.islice(client.stream(frames), rng.randrange(1, 6)))


def stall(address, rng):
    with grpc.insecure_channel(address) as channel:
        next(channel.unary_stream(SUBSCRIBE)(b"\x10\x01\x18\x01"))
        time.sleep(rng.uniform(0, 3))


@pytest.mark.slow
def test_memory_stays_flat_and_no_touch_is_left_open(demo_bundle, surface_file, taps):
    live = ("--source", taps, "--surface", surface_file, "--metrics", "0")
    rng, done, memory_mb = random.Random(0), Counter(), []
    with serving(demo_bundle, *live) as process, ThreadPoolExecutor() as pool:
        metrics = re.search(r"http://(\S+)/metrics", process.log)[1]
        log = pool.submit(process.stderr.read)

        def listen():
            with (
                pvpp.connect(process.address) as client,
                closing(client.subscribe(hands=False, reconnect=False)) as results,
                suppress(pvpp.UnavailableError),
            ):
                yield from results

        listener = pool.submit(lambda: open_touches(done.update(results=1) or r for r in listen()))
        try:
            with grpc.insecure_channel(process.address) as channel:
                never_read = channel.unary_stream(SUBSCRIBE)(b"\x10\x01")
                end = time.monotonic() + SECONDS
                while time.monotonic() < end:
                    mischief = rng.choice([die, send_rubbish, abandon_a_stream, stall])
                    mischief(process.address, rng)
                    done[mischief.__name__] += 1
                    memory_mb.append(metric(metrics, "process_resident_memory_bytes") / 1e6)
                    time.sleep(1)
                never_read.cancel()
            eventually(
                lambda: (
                    (metric(metrics, "pvpp_subscribers"), metric(metrics, "pvpp_streams")) == (1, 0)
                )
            )
        finally:
            process.terminate()
        assert (process.wait(2), listener.result()) == (0, set())
    quarters = [round(np.median(part)) for part in np.array_split(memory_mb, 4)]
    print(f"{dict(done)}; median MB in each quarter: {quarters}")
    assert "Traceback" not in log.result()
    assert quarters[-1] < 1.03 * quarters[1]
