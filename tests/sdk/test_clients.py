"""The blocking and asyncio clients against a real server. One set of tests serves both."""

import asyncio
import itertools
import signal
import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import pvpp
from pvpp import Frame
from tests.support import toy
from tests.support.commands import serving

BLANK = Frame.rgb(np.zeros((48, 64, 3), np.uint8))


class Awaiting:
    """Drives the asyncio client from blocking code."""

    def __init__(self, loop, client):
        self._wait, self._client = loop.run_until_complete, client

    def __getattr__(self, name):
        return lambda *args, **options: self._wait(getattr(self._client, name)(*args, **options))

    def stream(self, frames):
        results = self._client.stream(frames)
        try:
            while (result := self._wait(anext(results, None))) is not None:
                yield result
        finally:
            self._wait(results.aclose())


@contextmanager
def connect_with_asyncio(address, **options):
    async def open_client():
        return pvpp.aio.connect(address, **options)

    loop = asyncio.new_event_loop()
    client = Awaiting(loop, loop.run_until_complete(open_client()))
    try:
        yield client
    finally:
        client.close()
        loop.close()


@pytest.fixture(params=[pvpp.connect, connect_with_asyncio], ids=["blocking", "asyncio"])
def connect(request):
    return request.param


def test_every_call_gives_what_the_local_estimator_gives(connect, address, local):
    crop = Frame.rgb(toy.pressed_crop(np.random.default_rng(1)))
    with connect(address) as client:
        assert client.info() == local.info()
        assert client.estimate(BLANK).to_dict() == local.estimate(BLANK).to_dict()
        theirs, ours = client.estimate_crop(crop), local.estimate_crop(crop)
    assert len(ours.peaks) == 2
    assert (theirs.peaks, theirs.contact) == (ours.peaks, ours.contact)
    np.testing.assert_array_equal(theirs.pressure_kpa, ours.pressure_kpa)


@pytest.mark.parametrize("count", [0, 1, 7])
def test_a_stream_answers_each_frame_once_and_in_order(connect, address, count):
    with connect(address) as client:
        assert [r.frame_number for r in client.stream([BLANK] * count)] == list(range(count))


def test_a_stream_takes_an_async_iterable(address):
    async def frames():
        for time_ns in (5, 9):
            yield Frame(BLANK.content, time_ns)

    async def times():
        async with pvpp.aio.connect(address) as client:
            return [result.capture_time_ns async for result in client.stream(frames())]

    assert asyncio.run(times()) == [5, 9]


def test_an_error_of_the_source_reaches_the_caller_after_the_results_before_it(connect, address):
    def frames():
        yield from [BLANK] * 3
        raise ZeroDivisionError

    with connect(address) as client:
        results = client.stream(frames())
        assert len(list(itertools.islice(results, 3))) == 3
        with pytest.raises(ZeroDivisionError):
            next(results)


@pytest.mark.parametrize("bad", [Frame.encoded(b"no picture"), np.zeros((4, 4, 3), np.uint8)])
def test_a_bad_frame_ends_its_stream_with_a_typed_error(connect, address, bad):
    with connect(address) as client:
        results = client.stream([BLANK, bad, BLANK])
        assert next(results).frame_number == 0
        with pytest.raises(pvpp.InvalidFrameError):
            next(results)
        assert client.estimate(BLANK).hands == ()


def test_an_endless_source_is_read_only_a_little_ahead(connect, address):
    counter = itertools.count()
    with connect(address) as client:
        results = client.stream(BLANK for _ in counter)
        next(results)
        time.sleep(0.2)
        results.close()
    assert next(counter) <= 3


def test_a_slow_source_does_not_count_against_the_deadline(connect, address):
    def frames():
        yield BLANK
        time.sleep(1.5)
        yield BLANK

    with connect(address, timeout_seconds=1) as client:
        assert len(list(client.stream(frames()))) == 2


def test_no_server_is_a_typed_error_that_names_the_address(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with connect(address) as client:
            with pytest.raises(pvpp.UnavailableError, match=address):
                client.info()
            with pytest.raises(pvpp.UnavailableError, match=address):
                list(client.stream([BLANK]))


def test_a_frozen_server_runs_into_the_deadline(connect, toy_bundle):
    with serving(toy_bundle) as server, connect(server.address, timeout_seconds=0.5) as client:
        client.info()
        server.send_signal(signal.SIGSTOP)
        with pytest.raises(pvpp.DeadlineExceededError):
            client.estimate(BLANK)
        with pytest.raises(pvpp.DeadlineExceededError):
            list(client.stream([BLANK] * 3))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_server_that_stops_exits_cleanly_past_a_waiting_stream_whose_next_frame_then_fails(
    connect, toy_bundle, number
):
    finished = threading.Event()

    def frames():
        yield BLANK
        finished.wait(30)
        yield BLANK

    with serving(toy_bundle) as server, connect(server.address, reconnect_seconds=0.2) as client:
        results = client.stream(frames())
        next(results)
        server.send_signal(number)
        assert server.wait(10) == 0
        finished.set()
        with pytest.raises(pvpp.UnavailableError):
            next(results)
        assert "Traceback" not in server.stderr.read()


def test_frames_never_go_to_a_proxy_from_the_environment(connect, address, monkeypatch):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_grpc_proxy", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        with connect(address) as client:
            assert client.estimate(BLANK).width == 64


def test_a_source_can_be_streamed_again_after_a_stream_is_left_early(connect, address):
    frames = (time.sleep(0.1) or BLANK for _ in range(8))
    with connect(address) as client:
        first = client.stream(frames)
        next(first)
        first.close()
        assert len(list(client.stream(frames))) >= 5


def test_a_bad_frames_status_is_not_lost_behind_a_large_frame(connect, address):
    large = Frame.rgb(np.zeros((1080, 1920, 3), np.uint8))
    with connect(address) as client:
        for _ in range(30):
            with pytest.raises(pvpp.InvalidFrameError):
                list(client.stream([BLANK, Frame.encoded(b"no picture"), large, large]))


def test_a_closed_client_says_so(connect, address):
    with connect(address) as client:
        client.close()
        with pytest.raises(pvpp.PvppError, match="closed"):
            client.info()


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_a_task_that_waits_on_its_async_source_can_be_ended(address, ending):
    async def frames():
        yield BLANK
        await asyncio.Event().wait()

    async def scenario():
        async with pvpp.aio.connect(address) as client:
            results = client.stream(frames())
            await anext(results)
            waiting = asyncio.ensure_future(anext(results))
            await asyncio.sleep(0.1)
            waiting.cancel() if ending == "cancel" else await client.close()
            with pytest.raises(asyncio.CancelledError if ending == "cancel" else pvpp.PvppError):
                await waiting

    asyncio.run(asyncio.wait_for(scenario(), 20))


def test_a_port_with_a_digit_too_many_is_refused():
    with pytest.raises(pvpp.PvppError, match="over 65535"):
        pvpp.connect("127.0.0.1:500511")
