"""Clients that are silent, idle or greedy, beside one that only wants its results."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import numpy as np
import pytest

import pvpp
from pvpp import Frame
from pvpp._transport.requests import frame_request
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2 as pb
from pvpp_bench.speed.latency import frame_by_frame
from pvpp_runtime.server import Limits, Server, calls
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.live import (
    events,
    eventually,
    is_serving,
    metric,
    open_touches,
    socket_call,
)

BLANK = Frame.rgb(np.zeros((54, 96, 3), np.uint8))
OURS = "/pvpp.v1.PressureService/"


@pytest.fixture
def hold():
    """Return a function that opens calls which send `first`, and then nothing."""
    over, held = threading.Event(), []

    def requests(first):
        yield from first
        over.wait()

    def hold(address, method, count, first=()):
        channel = stack.enter_context(grpc.insecure_channel(address))
        held.extend(channel.stream_stream(method)(requests(first)) for _ in range(count))
        return held[-count:]

    with ExitStack() as stack:
        yield hold
        over.set()


@pytest.fixture
def soon_idle(monkeypatch):
    monkeypatch.setattr(calls, "IDLE_SECONDS", 0.3)


@pytest.mark.parametrize(
    "method",
    [
        "/grpc.health.v1.Health/Check",
        "/grpc.health.v1.Health/Watch",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        f"{OURS}GetInfo",
        f"{OURS}Subscribe",
    ],
)
def test_hundreds_of_silent_calls_lock_nobody_out(server, client, local, hold, method):
    server.start(local)
    silent = hold(server.address, method, 720)
    eventually(lambda: sum(not call.done() for call in silent) <= Limits().silent_calls)
    assert is_serving(server.address)
    assert client.info().weights == "toy"
    assert client.estimate(BLANK).width == 96


def test_silent_calls_do_not_block_the_health_port(server, local, hold):
    address = server.serve_health("127.0.0.1:0")
    server.start(local)
    silent = hold(address, "/grpc.health.v1.Health/Check", 100)
    eventually(lambda: sum(call.done() for call in silent) > 60)
    assert is_serving(address)


@pytest.mark.usefixtures("soon_idle")
@pytest.mark.parametrize(
    ("method", "frames"), [("EstimateStream", 0), ("EstimateStream", 1), ("Estimate", 0)]
)
def test_idle_calls_give_their_places_to_working_ones(local, hold, method, frames):
    request = frame_request(pb.EstimateStreamRequest, BLANK, ResultOptions())
    with (
        Server("127.0.0.1:0", limits=Limits(streams=4, queue=4)) as server,
        pvpp.connect(server.address) as client,
    ):
        metrics = server.serve_metrics("127.0.0.1:0")
        server.start(local)
        idle = hold(server.address, OURS + method, 4, [request] * frames)
        eventually(
            lambda: metric(metrics, "pvpp_streams") + metric(metrics, "pvpp_queue_depth") == 4
        )
        time.sleep(1.1)
        assert not any(call.done() for call in idle), "nobody needs their places yet"
        assert (
            next(client.stream([BLANK])) if "Stream" in method else client.estimate(BLANK)
        ).width == 96


def test_a_call_with_a_frame_goes_ahead_of_streams_that_have_none(server, client, local, hold):
    metrics = server.serve_metrics("127.0.0.1:0")
    server.start(local)
    silent = hold(server.address, OURS + "EstimateStream", 60)
    eventually(lambda: metric(metrics, "pvpp_streams") == 60)
    assert [client.estimate(BLANK).width for _ in range(2)] == [96, 96]
    assert sum(call.done() for call in silent) < 20, "they didn't wait for all the others' turns"


@pytest.mark.usefixtures("soon_idle")
def test_a_stream_that_gave_way_lifts_its_touch_and_goes_on_with_its_next_frame(demo):
    resumed = threading.Event()

    def frames():
        yield from scenes.frames(scenes.holding()[:3])
        resumed.wait(30)
        yield from scenes.frames(scenes.holding()[:3])

    with (
        Server("127.0.0.1:0", limits=Limits(streams=1)) as server,
        pvpp.connect(server.address) as client,
    ):
        server.start(demo)
        results = client.stream(frames())
        heard = list(itertools.islice(results, 3))
        time.sleep(0.5)
        assert len(list(client.stream([BLANK]))) == 1
        heard.append(next(results))
        assert heard[-1].end_of_stream
        resumed.set()
        heard += results
    assert [phase for _, phase in events(heard)] == ["down", "up"] * 2
    assert not open_touches(heard)


@pytest.mark.parametrize("way", ["gRPC", "WebSocket"])
def test_frames_are_limited_by_their_bytes_and_small_ones_still_fit(local, way):
    large = Frame.rgb(np.zeros((1080, 1920, 3), np.uint8))
    with (
        Server("127.0.0.1:0", limits=Limits(frames_mib=40)) as server,
        pvpp.connect(server.address) as client,
    ):
        url = server.serve_web("127.0.0.1:0")
        server.start(local)
        with frame_by_frame(client) as step:
            step(large)
            if way == "gRPC":
                with pytest.raises(pvpp.LimitExceededError, match="--max-frames-mib"):
                    client.estimate(large)
            else:
                request = frame_request(pb.EstimateStreamRequest, large, ResultOptions())
                assert (
                    socket_call(url, "PressureService/EstimateStream", request)[1]["code"]
                    == "RESOURCE_EXHAUSTED"
                )
            assert client.estimate(BLANK).width == 96
            assert step(large).width == 1920


@pytest.fixture
def slow(demo, monkeypatch):
    """The demo, with a network that takes a tenth of a second, for one caller at a time."""
    run, lock = demo.network.run, threading.Lock()

    def slowly(*arguments):
        with lock:
            time.sleep(0.1)
            return run(*arguments)

    monkeypatch.setattr(demo.network, "run", slowly)
    return demo


def test_new_streams_are_refused_rather_than_queued_for_seconds(server, client, slow):
    def outcome(_):
        try:
            return len(list(client.stream(scenes.frames(scenes.holding()[:1]) * 2)))
        except pvpp.LimitExceededError:
            return 0

    server.start(slow)
    with ThreadPoolExecutor(40) as pool:
        served = sum(map(bool, pool.map(outcome, range(40))))
    assert 8 <= served <= 30


def test_a_stream_that_waits_for_its_result_is_not_idle(slow, monkeypatch):
    monkeypatch.setattr(calls, "IDLE_SECONDS", 0.01)
    run, refusals = slow.network.run, []

    def run_and_call_again(*arguments):
        outputs = run(*arguments)
        with pytest.raises(pvpp.LimitExceededError) as refusal:
            list(client.stream([BLANK]))
        refusals.append(refusal)
        return outputs

    with (
        Server("127.0.0.1:0", limits=Limits(streams=1)) as server,
        pvpp.connect(server.address) as client,
    ):
        server.start(slow)
        monkeypatch.setattr(slow.network, "run", run_and_call_again)
        with frame_by_frame(client) as step:
            assert step(scenes.frames(scenes.holding())[0]).hands
    assert refusals


def test_clients_frames_yield_to_the_servers_own_camera(server, client, slow, held):
    metrics, stop = server.serve_metrics("127.0.0.1:0"), threading.Event()
    server.start(slow, open_source(held))
    frames = itertools.takewhile(
        lambda _: not stop.is_set(), itertools.cycle(scenes.frames(scenes.holding()))
    )

    def counts():
        return np.array(
            [metric(metrics, "pvpp_frames_total", origin=o) for o in ("camera", "client")]
        )

    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(list, client.stream(frames)) for _ in range(3)]
        eventually(lambda: counts().min() >= 3)
        before = counts()
        eventually(lambda: (counts() - before)[0] >= 30)
        camera, clients = counts() - before
        stop.set()
        assert all(stream.result() for stream in streams)
    assert 1 <= clients < camera / 4
