"""A server that owns a camera."""

import asyncio
import itertools
import json
import signal
import subprocess
import sys
import time
from contextlib import closing

import cv2
import grpc
import numpy as np
import pytest

import pvpp
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1.pressure_pb2_grpc import PressureServiceStub
from pvpp_runtime.server import Server
from pvpp_runtime.server.broadcast import Broadcast
from pvpp_runtime.sources import CameraSettings, latest, open_source
from pvpp_runtime.sources import camera as cameras
from tests.support import scenes, shared
from tests.support.commands import command_line, run, serving
from tests.support.live import (
    PASSWORD,
    events,
    is_serving,
    metric,
    open_touches,
    read_until,
)
from tests.support.media import write_video

TAP = [("index", "down"), ("index", "up")]


def presses(result):
    return any(hand.peaks for hand in result.hands)


def first(results, count):
    return list(itertools.islice(results, count))


def test_subscribers_get_what_each_asked_for_from_a_looping_video(server, client, demo, taps):
    server.start(demo, open_source(taps))
    touches = first(client.subscribe(hands=False), 70)
    assert open_touches(touches) <= {touches[-1].touches[0].id if touches[-1].touches else None}
    assert events(touches).count(("index", "down")) >= 4
    assert not any(result.hands for result in touches)
    peaks = next(filter(presses, client.subscribe()))
    assert (peaks.hands[0].peaks[0].finger, peaks.hands[0].pressure_kpa) == ("index", None)
    maps = next(filter(presses, client.subscribe(maps=True, surface_image=True)))
    assert maps.hands[0].pressure_kpa.shape == (448, 448)
    assert maps.surface_image.pressure_kpa.shape == (450, 600)


def test_one_that_joins_mid_touch_is_told_of_it(server, client, demo, camera):
    server.start(demo, open_source(camera.url))
    with closing(client.subscribe()) as early:
        (touch,) = read_until(early, "move")[-1].touches

        async def join():
            async with pvpp.aio.connect(server.address) as late:
                return (await anext(late.subscribe())).touches

        assert [(t.id, t.phase) for t in asyncio.run(join())] == [(touch.id, "down")]


def test_slow_inference_works_on_the_newest_frame_and_counts_the_drops(
    server, client, demo, taps, monkeypatch
):
    run_network = demo.network.run
    monkeypatch.setattr(demo.network, "run", lambda *a: time.sleep(0.1) or run_network(*a))
    metrics = server.serve_metrics("127.0.0.1:0")
    server.start(demo, open_source(taps))
    results = first(client.subscribe(), 20)
    for before, result in itertools.pairwise(results):
        assert result.frame_number - before.frame_number == 1 + result.dropped_frames
    assert np.median([result.dropped_frames for result in results]) >= 2
    assert np.median([r.stage_times.wait_ms - r.stage_times.network_ms for r in results]) < 0
    assert events(results).count(("index", "down")) >= 3
    assert metric(metrics, "pvpp_dropped_frames_total") >= 30


def test_a_slow_subscriber_skips_moves_but_no_down_or_up(server, client, demo, taps):
    server.start(demo, open_source(taps))
    with closing(client.subscribe(maps=True)) as results:
        heard = [time.sleep(0.25) or next(results) for _ in range(10)]
    open_touches(heard)
    ids = [touch.id for result in heard for touch in result.touches if touch.phase == "down"]
    assert len(ids) >= 4
    assert ids == list(range(ids[0], ids[-1] + 1))
    assert sum(result.dropped_frames for result in heard) > 20


def test_a_client_that_stops_reading_holds_no_other_up(server, client, demo, camera):
    server.start(demo, open_source(camera.url))
    narrow = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    with grpc.insecure_channel(server.address, narrow) as channel:
        stalled = PressureServiceStub(channel).Subscribe(pb.SubscribeRequest(maps=True))
        next(stalled)
        assert len(first(client.subscribe(), 90)) == 90
        assert max(next(stalled).result.dropped_frames for _ in range(80)) > 10


@pytest.mark.parametrize("fault", ["unplugged", "hanging"])
def test_a_lost_camera_lifts_its_touches_and_is_reopened(
    server, client, demo, camera, fault, monkeypatch, caplog
):
    monkeypatch.setattr(latest, "STALL_SECONDS", 1)
    server.start(demo, open_source(camera.url))
    with closing(client.subscribe()) as results:
        heard = read_until(results, "down")
        camera.state = fault
        heard += read_until(results, "up")
        assert heard[-1].end_of_stream
        assert (is_serving(server.address), is_serving(server.address, "liveness")) == (False, True)
        camera.state = "on"
        heard += read_until(results, "down")
        assert is_serving(server.address, "pvpp.v1.PressureService")
    assert (events(heard), open_touches(heard)) == ([*TAP, TAP[0]], {1})
    assert PASSWORD not in caplog.text + repr(client.info())


class UsbCamera:
    """Takes the place of cv2.VideoCapture. It gives YUYV at 960×540, whatever it is asked."""

    opened = None

    def __init__(self, device, *_):
        self.device = cameras.Path(str(device)).resolve()
        self.opened.append(self.device.name)

    def isOpened(self):
        return self.device.exists()

    def read(self):
        time.sleep(1 / 30)
        return self.device.exists(), scenes.holding()[0][..., ::-1]

    def get(self, what):
        yuyv = cv2.VideoWriter.fourcc(*"YUYV")
        return {
            cv2.CAP_PROP_FOURCC: yuyv,
            cv2.CAP_PROP_FRAME_WIDTH: 960,
            cv2.CAP_PROP_FRAME_HEIGHT: 540,
        }.get(what, 30)

    def set(self, *_):
        return False

    def release(self):
        pass


@pytest.mark.parametrize("misses", [False, True])
def test_the_log_says_once_if_every_press_is_beside_the_surface(
    server, client, demo, taps, misses, caplog, monkeypatch
):
    if misses:
        monkeypatch.setattr(demo, "surface", demo.surface.model_copy(update={"width_mm": 20}))
    server.start(demo, open_source(taps))
    assert first(filter(presses, client.subscribe()), 40)
    assert caplog.text.count("beside the") == misses


def test_a_usb_camera_is_reopened_by_its_identity(
    server, client, demo, tmp_path, monkeypatch, caplog
):
    link = tmp_path / "v4l/by-id/usb-webcam"
    link.parent.mkdir(parents=True)

    def plug_in(name):
        (tmp_path / name).touch()
        link.symlink_to(tmp_path / name)

    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    monkeypatch.setattr(cv2, "VideoCapture", UsbCamera)
    monkeypatch.setattr(UsbCamera, "opened", [])
    caplog.set_level("INFO")
    plug_in("video0")
    server.start(demo, open_source("0"))
    assert "gives YUYV at 960×540" in caplog.text
    with closing(client.subscribe()) as results:
        read_until(results, "down")
        link.unlink()
        (tmp_path / "video0").unlink()
        read_until(results, "up")
        (tmp_path / "video0").touch()  # Another camera takes the index.
        plug_in("video2")
        read_until(results, "down")
    assert [name for name in UsbCamera.opened if name != link.name] == ["video0", "video2"]


def test_a_cameras_modes_are_put_back_and_a_refused_control_is_reported(monkeypatch, caplog):
    controls = {cv2.CAP_PROP_AUTOFOCUS: 1, cv2.CAP_PROP_AUTO_EXPOSURE: 3}

    class Camera(UsbCamera):
        def __init__(self, *_):
            self.device = shared.REPOSITORY

        def get(self, what):
            return controls.get(what, 30)

        def set(self, what, value):
            controls[what] = value
            return what != cv2.CAP_PROP_FOCUS

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    with closing(cameras.camera_frames("0", "it", CameraSettings(focus=9, exposure=50))) as frames:
        next(frames)
        assert (controls[cv2.CAP_PROP_AUTOFOCUS], controls[cv2.CAP_PROP_AUTO_EXPOSURE]) == (0, 1)
    assert (controls[cv2.CAP_PROP_AUTOFOCUS], controls[cv2.CAP_PROP_AUTO_EXPOSURE]) == (1, 3)
    assert caplog.messages == ["it refuses a fixed focus, and keeps its own."]


@pytest.mark.parametrize("mirror", [False, True])
def test_a_right_hand_is_right_from_a_mirrored_camera_too(server, client, local, tmp_path, mirror):
    pictures = [p[:, ::-1].copy() if mirror else p for p in shared.clip_pixels("air", 0, 5)]
    video = write_video(tmp_path / "v.mp4", pictures)
    server.start(local, open_source(video, CameraSettings(mirror=mirror)))
    assert [hand.side for hand in first(client.subscribe(), 3)[-1].hands] == ["right"]


def test_a_server_without_a_camera_says_so(remote):
    with pytest.raises(pvpp.SourceError, match="--source"):
        next(remote.subscribe())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_subscriber_outlives_its_server_with_no_touch_left_open(demo_bundle, camera, number):
    live = ("--source", camera.url, "--log-format", "json")
    with serving(demo_bundle, *live) as process, pvpp.connect(process.address) as client:
        patient, brief = client.subscribe(), client.subscribe(reconnect=False)
        heard = read_until(patient, "down")
        read_until(brief, "down")
        process.send_signal(number)
        assert process.wait(2) == (0 if number == signal.SIGTERM else -number)
        read_until(brief, "up")
        with pytest.raises(pvpp.UnavailableError):
            next(brief)
        heard += read_until(patient, "up")
        with serving(demo_bundle, *live, "--listen", process.address):
            heard += read_until(patient, "down")
        log = process.log + process.stderr.read()
    assert events(heard) == [*TAP, TAP[0]]
    assert PASSWORD not in log
    assert "listening" in [json.loads(line).get("event") for line in log.splitlines()]


def test_a_camera_that_is_absent_at_the_start_is_a_mistake(toy_bundle, camera):
    camera.state = "unplugged"
    done = run(
        "pvpp-serve", toy_bundle, "--listen", "127.0.0.1:0", "--source", camera.url, status=1
    )
    assert "answers with the status 503" in done.stderr
    assert PASSWORD not in done.stderr


def test_pvpp_run_keeps_up_with_a_fast_camera_by_dropping(demo_bundle, camera):
    camera.fps = 300
    line = command_line("pvpp-run", demo_bundle, camera.url, "--precision", "fp32")
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        lines = [json.loads(process.stdout.readline()) for _ in range(30)]
        process.terminate()
        lines += map(json.loads, process.stdout)
    assert lines[29]["frame_number"] == 29 + sum(line["dropped_frames"] for line in lines[:30]) > 35
    assert [touch["phase"] for touch in lines[-1]["touches"]] == ["up"]


def test_the_example_prints_touches(server, demo, taps):
    server.start(demo, open_source(taps))
    line = [sys.executable, shared.REPOSITORY / "examples/touches.py", server.address]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        said = process.stdout.readline()
        process.kill()
    assert " index down " in said
    assert said.endswith(" N\n")


def test_a_kiosk_starts_before_its_server_and_hears_that_the_camera_is_gone(demo, camera):
    with Server("127.0.0.1:0") as placeholder:
        address = placeholder.address
    with pvpp.connect(address) as client:
        results = client.subscribe(wait=True, silence_seconds=0.5)
        assert next(results).end_of_stream
        with Server(address) as server:
            server.start(demo, open_source(camera.url))
            assert read_until(results, "down", most=200)[-1].surface_width_mm == 600
            camera.state = "unplugged"
            assert read_until(results, "up")[-1].surface_width_mm == 600
            assert [(r.end_of_stream, r.touches) for r in first(results, 2)] == [(True, ())] * 2


def test_a_subscriber_that_has_started_is_never_passed_over_for_its_options():
    broadcast, with_parts = Broadcast(1), ResultOptions(parts=True)
    with broadcast.subscription(with_parts) as mailbox:
        results = iter(mailbox)
        broadcast.publish(pvpp.Result(0, 0, 8, 8, ()), ResultOptions())
        for number, computed in enumerate((with_parts, ResultOptions()), 1):
            broadcast.publish(pvpp.Result(number, 0, 8, 8, ()), computed)
            if number == 2:
                mailbox.end()
            assert next(results).frame_number == number
