"""Touches from simulated hands, through the whole pipeline with the demo weights."""

import itertools
import json
import queue
import signal
import threading
import time
from contextlib import closing

import grpc
import numpy as np
import pytest

import pvpp
import pvpp_runtime
from pvpp import Frame
from pvpp._transport import streaming, wire
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1.pressure_pb2_grpc import PressureServiceStub
from pvpp_bench.speed.latency import frame_by_frame
from tests.support import scenes
from tests.support.commands import run, serving
from tests.support.live import events, open_touches, read_until
from tests.support.media import encode, write_video

TAP = [("index", "down"), ("index", "up")]


def downs(results):
    return [touch for result in results for touch in result.touches if touch.phase == "down"]


def test_two_taps_are_two_touches_in_millimetres(either, demo):
    frames = scenes.frames(scenes.tapping())
    results = list(either.stream(frames, surface_image=True))
    assert (len(results), events(results), open_touches(results)) == (30, TAP * 2, set())
    for touch in downs(results):
        assert (touch.x_mm, touch.y_mm) == pytest.approx((290, 215), abs=3)
        assert 50 < touch.area_mm2 < 400
        assert 2 < touch.force_n < 20
    assert [r.to_dict() for r in results] == [r.to_dict() for r in demo.stream(frames)]
    assert results[7].surface_image.pressure_kpa[215, 290] > 1
    assert not results[-1].surface_image.pressure_kpa.any()


def test_a_stream_that_ends_mid_touch_has_one_more_result(either):
    *results, last = either.stream(scenes.frames(scenes.holding()))
    assert (len(results), open_touches(results)) == (10, {0})
    assert (last.end_of_stream, last.hands, events([last])) == (True, (), [("index", "up")])


def test_a_bad_frame_lifts_the_touch_before_it_raises(either):
    heard = []
    with pytest.raises(pvpp.InvalidFrameError):
        heard.extend(either.stream([*scenes.frames(scenes.holding()), Frame.encoded(b"rubbish")]))
    assert events(heard) == TAP


def test_frames_of_another_shape_than_the_surfaces_are_refused(either):
    with pytest.raises(pvpp.SurfaceError, match="another shape"):
        either.estimate(Frame.rgb(np.zeros((480, 640, 3), np.uint8)))


def test_a_top_down_image_needs_a_surface(estimator):
    with pytest.raises(pvpp.SurfaceError, match="needs a surface"):
        estimator.estimate(Frame.rgb(np.zeros((9, 9, 3), np.uint8)), surface_image=True)


def test_a_press_beside_the_surface_is_no_touch(demo_bundle):
    beside = scenes.surface_of(scenes.scripted(1).camera, left=320, width=200)
    with pvpp_runtime.load(demo_bundle, surface=beside) as estimator:
        results = list(estimator.stream(scenes.frames(scenes.holding())))
    assert results[-1].hands[0].peaks[0].x_mm == pytest.approx(-30, abs=3)
    assert events(results) == []


def test_two_hands_whose_crops_overlap_give_each_touch_once(demo):
    right, left = [scenes.press(-1, 2, (340, -215))], [scenes.press(-1, 2, (260, -215))]
    scene = scenes.scripted(0.3, right, left)
    results = list(demo.stream(scenes.frames(scenes.pictures(scene))))
    first, second = sorted((hand.box for hand in results[-2].hands), key=lambda box: box.x0)
    assert first.x1 > second.x0
    sides = {hand.id: hand.side for hand in results[-2].hands}
    found = sorted((sides[touch.hand_id], touch.x_mm) for touch in downs(results))
    hands = [motion.at(1 / 30) for motion in reversed(scene.motions)]
    assert found == [(hand.side, pytest.approx(hand.pads[1, 0], abs=3)) for hand in hands]


def test_on_glass_the_reflected_hand_is_ignored(demo_bundle):
    mirror_row = 324  # On glass, a fingertip meets its own reflection.
    upper = [pixels[:mirror_row] for pixels in scenes.holding()]
    frames = scenes.frames(np.vstack([pixels, pixels[::-1]]) for pixels in upper)
    is_upper = {}
    for glass in (False, True):
        with pvpp_runtime.load(demo_bundle, glass=glass) as estimator:
            results = list(estimator.stream(frames))
        is_upper[glass] = sorted(hand.landmarks[0, 1] < mirror_row for hand in results[9].hands)
    assert is_upper == {False: [False, True], True: [True]}
    assert [touch.finger for touch in downs(results)] == ["index"]


@pytest.mark.parametrize("remote", [False, True])
def test_pvpp_run_writes_touches_on_a_surface(demo_bundle, surface_file, server, tmp_path, remote):
    clip = write_video(tmp_path / "hold.mp4", scenes.holding())
    with pvpp_runtime.load(demo_bundle) as without_a_surface:
        server.start(without_a_surface)
        target = server.address if remote else demo_bundle
        outputs = ("--jsonl", "-", "--overlay", tmp_path / "drawn.mp4")
        done = run("pvpp-run", target, clip, "--surface", surface_file, *outputs)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["end_of_stream"] for line in lines] == [False] * 10 + [True]
    assert len({tuple(line) for line in lines}) == 1
    (up,) = lines[-1]["touches"]
    assert (up["phase"], up["x_mm"]) == ("up", pytest.approx(290, abs=3))


def test_on_sigterm_any_grpc_client_gets_the_up_and_then_a_clean_status(demo_bundle):
    requests = queue.SimpleQueue()
    for pixels in scenes.holding():
        requests.put(
            pb.EstimateStreamRequest(frame={"encoded": encode(pixels, "JPEG", quality=92)})
        )
    with serving(demo_bundle) as process, grpc.insecure_channel(process.address) as channel:
        call = PressureServiceStub(channel).EstimateStream(iter(requests.get, None))
        heard = [wire.decode_result(next(call).result) for _ in range(10)]
        process.send_signal(signal.SIGTERM)
        heard.append(wire.decode_result(next(call).result))
        with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
            next(call)
        requests.put(None)
        assert process.wait(2) == 0
    assert events(heard) == TAP


def test_when_the_server_is_killed_the_client_lifts_the_touch_itself(demo_bundle):
    frames = scenes.frames(scenes.holding())
    with (
        serving(demo_bundle) as process,
        pvpp.connect(process.address, reconnect_seconds=0.2) as client,
        frame_by_frame(client) as step,
    ):
        heard = [step(frame) for frame in frames]
        process.kill()
        process.wait()
        heard.append(step(frames[0]))
        with pytest.raises(pvpp.UnavailableError):
            step(frames[0])
    assert events(heard) == TAP


def test_a_stream_whose_server_dies_lifts_its_touch_before_it_waits_for_another(demo_bundle):
    frames = itertools.cycle(scenes.frames(scenes.holding()))
    with (
        serving(demo_bundle, "--precision", "int8") as first,
        pvpp.connect(first.address) as client,
    ):
        results = client.stream(frames)
        heard = read_until(results, "down")
        first.kill()
        heard += read_until(results, "up")  # While there is no server at all.
        time.sleep(4)  # Longer than a service manager waits.
        with serving(demo_bundle, "--precision", "int8", "--listen", first.address):
            heard += read_until(results, "down")
            results.close()
    numbers = [result.frame_number for result in heard if not result.end_of_stream]
    assert (numbers, open_touches(heard)) == (list(range(len(numbers))), {1})


def test_a_server_that_answers_pings_but_no_frame_does_not_hold_a_touch_down(
    server, client, demo, monkeypatch
):
    run, thawed = demo.network.run, threading.Event()
    monkeypatch.setattr(streaming, "SILENCE_SECONDS", 1)
    server.start(demo)
    with closing(client.stream(itertools.cycle(scenes.frames(scenes.holding())))) as results:
        heard = read_until(results, "down")
        monkeypatch.setattr(demo.network, "run", lambda *a: thawed.wait(60) and run(*a))
        heard += read_until(results, "up")
        assert heard[-1].end_of_stream
        thawed.set()
        heard += read_until(results, "down")
    assert len(open_touches(heard)) == 1
