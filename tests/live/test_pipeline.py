"""Every interface is the same pipeline."""

import queue
import time
from contextlib import closing
from dataclasses import replace

import cv2
import pytest

import pvpp
from pvpp import Frame
from pvpp._transport import wire
from pvpp._transport.requests import frame_request
from pvpp.options import Request, ResultOptions
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.live import events, socket_call

EXTRAS = {"parts": True, "forecast": True, "hints": True, "surface_image": True, "maps": True}


class HandFedCamera:
    """A source that gives a frame only when it is handed one, so that none is dropped."""

    name = "hand-fed"

    def __init__(self):
        self.frames = queue.SimpleQueue()

    def as_camera(self):
        return iter(self.frames.get, None)


def comparable(result):
    maps = [hand.pressure_bins.tobytes() for hand in result.hands]
    # The live camera began with black frames, so it is still `dark` for a moment.
    values = replace(result, stage_times=None, frame_number=0, alerts=()).to_dict()
    return values, maps, result.surface_image.pressure_bins.tobytes()


@pytest.mark.parametrize("overlapping", [False, True], ids=["as on a CPU", "as on a GPU"])
def test_local_grpc_websocket_and_live_results_agree(
    demo, server, client, surface_file, overlapping, monkeypatch
):
    monkeypatch.setattr(demo, "models", replace(demo.models, on_gpu=overlapping))
    camera, pictures = HandFedCamera(), scenes.tapping()
    blank = Frame.rgb(0 * pictures[0])
    camera.frames.put(blank)
    url = server.serve_web("127.0.0.1:0")
    server.start(demo, camera)
    with closing(client.subscribe(**EXTRAS, silence_seconds=0.2)) as subscription:
        results = (result for result in subscription if not result.end_of_stream)
        while next(subscription).end_of_stream:  # Until it has been taken on.
            camera.frames.put(blank)
        live = []
        for pixels in pictures:
            time.sleep(1 / 60)
            camera.frames.put(Frame.rgb(pixels))
            live.append(next(result for result in results if result.hands))
    camera.frames.put(None)
    assert events(live).count(("index", "down")) == 2

    frames = [
        Frame.rgb(p, capture_time_ns=r.capture_time_ns) for p, r in zip(pictures, live, strict=True)
    ]
    options = ResultOptions(True, True, True, True, intent=pvpp.Intent())
    requests = [
        frame_request(pb.EstimateStreamRequest, f, options, surface_file.read_bytes())
        for f in frames
    ]
    responses, _ = socket_call(url, "PressureService/EstimateStream", *requests, "end")
    ways = {
        "local": demo.stream(frames, **EXTRAS),
        "gRPC": client.stream(frames, **EXTRAS, surface=surface_file),
        "WebSocket": (
            wire.decode_result(pb.EstimateStreamResponse.FromString(r).result) for r in responses
        ),
    }
    for way, results in ways.items():
        answered = [result for result in results if not result.end_of_stream]
        assert list(map(comparable, answered)) == list(map(comparable, live)), way


def test_a_slow_step_shows_in_its_own_stage(demo, monkeypatch):
    run = demo.network.run
    monkeypatch.setattr(demo.network, "run", lambda *arguments: time.sleep(0.5) or run(*arguments))
    pipeline, start = demo.pipeline(), time.perf_counter()
    pipeline.prepare(Request(Frame.rgb(scenes.holding()[0]))).estimate()
    assert " ".join(pipeline.stage_ms) == "decode hands crop alerts network peaks touches"
    assert pipeline.stage_ms["network"] >= 500
    assert sum(pipeline.stage_ms.values()) <= 1000 * (time.perf_counter() - start)
    assert pipeline.stage_times.network_ms >= 500


def test_a_stream_brings_its_own_surface_or_declines_the_estimators(either, tmp_path):
    frames = scenes.frames(scenes.holding())
    scenes.surface_of(scenes.scripted(1).camera, left=100, width=400).save(tmp_path / "own.json")
    usual, own, none = (
        list(either.stream(frames, surface=surface))[-2]
        for surface in (True, tmp_path / "own.json", False)
    )
    assert own.touches[0].x_mm == pytest.approx(usual.touches[0].x_mm - 100, abs=0.01)
    assert (own.surface_width_mm, none.surface_width_mm, none.touches[0].x_mm) == (400, None, None)
    assert either.estimate(frames[0], surface=tmp_path / "own.json").surface_width_mm == 400
    for damaged in (b"", b"{}", tmp_path / "absent.json"):
        with pytest.raises(pvpp.SurfaceError, match="surface file"):
            list(either.stream(frames, surface=damaged))


def test_the_surface_of_a_servers_camera_is_not_that_of_clients_frames(server, client, demo, held):
    server.start(demo, open_source(held))
    (touch,) = list(client.stream(scenes.frames(scenes.holding())))[-2].touches
    assert touch.x_mm is None
    assert client.estimate(Frame.rgb(scenes.holding()[0][:, 120:840])).hands
    assert client.info().surface_width_mm == next(client.subscribe()).surface_width_mm == 600


@pytest.mark.parametrize("scale", [0.6, 2])
def test_a_change_of_frame_size_in_mid_press_is_still_one_touch(demo, scale):
    pictures = scenes.holding()
    resized = [cv2.resize(pixels, None, fx=scale, fy=scale) for pixels in pictures[5:]]
    results = list(demo.stream(scenes.frames(pictures[:5] + resized), forecast=True))
    assert events(results) == [("index", "down"), ("index", "up")]
    before, after = results[4], results[5]
    assert after.touches[0].x == pytest.approx(scale * before.touches[0].x, rel=0.01)
    assert after.touches[0].x_mm == pytest.approx(before.touches[0].x_mm, abs=2)
    assert abs(after.hands[0].forecast.landmarks[0] - after.hands[0].landmarks).max() < 5 * scale
