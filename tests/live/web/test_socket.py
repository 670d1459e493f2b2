"""The web port, as a native client meets it."""

import asyncio
import http.client
import signal
import time

import aiohttp
import pytest
from yarl import URL

from pvpp import PvppError, connect
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1 import viewer_pb2
from pvpp_runtime.server import Limits, Server
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.commands import run, serving
from tests.support.live import eventually, metric, socket_call


def get(url, path, **headers):
    connection = http.client.HTTPConnection(URL(url).host, URL(url).port)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_a_grpc_client_is_told_that_this_is_the_viewers_port(guarded):
    with connect(URL(guarded.url).authority) as client, pytest.raises(PvppError, match="viewer's"):
        client.info()


def test_a_client_with_no_origin_needs_only_the_token(guarded):
    (response,), status = socket_call(guarded.url, "PressureService/GetInfo", b"")
    assert (pb.GetInfoResponse.FromString(response).info.weights, status["code"]) == ("demo", "OK")
    for method in ("PressureService/GetInfo", "ViewerService/Watch", "ViewerService/UseSurface"):
        responses, status = socket_call(guarded.url, method, headers={})
        assert (responses, status["code"]) == ([], "UNAUTHENTICATED")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "127.0.0.1:1", "Origin": "http://localhost:1"}, 200),
        ({"Origin": "http://friend.example"}, 200),
        ({"Origin": "https://friend.example"}, 403),
        ({"Origin": "http://friend.example.stranger.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "[:"}, 403),
    ],
)
def test_origin_and_host_are_checked(guarded, headers, status):
    assert get(guarded.url, "/", **headers)[0] in (status, status == 403 and 400)


@pytest.mark.parametrize("origin", ["*", "localhost:5173", "null", "http://*.example", ""])
def test_only_a_real_origin_can_be_allowed(server, origin):
    with pytest.raises(PvppError, match="--allow-origin"):
        server.serve_web("127.0.0.1:0", [origin])


def test_beyond_loopback_the_web_port_needs_tls_and_a_token(server):
    with pytest.raises(PvppError, match="--tls-cert"):
        server.serve_web("0.0.0.0:0")


def test_a_port_that_is_taken_is_refused(server, guarded):
    with pytest.raises(PvppError, match="in use"):
        server.serve_web(f"127.0.0.1:{URL(guarded.url).port}")


@pytest.mark.parametrize(
    ("method", "message", "code"),
    [
        ("PressureService/Estimate", b"\xff", "INVALID_ARGUMENT"),
        ("PressureService/Estimate", "{}", "INVALID_ARGUMENT"),
        ("PressureService/EstimateStream", b"", "INVALID_ARGUMENT"),
        ("PressureService/EstimateStream", "end", "OK"),
        ("PressureService/Subscribe", b"", "NOT_FOUND"),
        ("PressureService/Watch", b"", "UNIMPLEMENTED"),
        ("ViewerService/Calibrate", b"", "NOT_FOUND"),
        ("ViewerService/UseSurface", b"\x0a\x02[]", "PERMISSION_DENIED"),
    ],
)
def test_a_bad_request_gets_grpcs_status(guarded, method, message, code):
    responses, status = socket_call(guarded.url, method, message)
    assert (responses, status["code"]) == ([], code)


def test_a_stream_that_ends_mid_press_gets_its_up(guarded, jpegs):
    frames = (pb.Frame(encoded=path.read_bytes()) for path in jpegs[-4:])
    requests = (pb.EstimateStreamRequest(frame=frame).SerializeToString() for frame in frames)
    responses, status = socket_call(guarded.url, "PressureService/EstimateStream", *requests, "end")
    last = pb.EstimateStreamResponse.FromString(responses[-1]).result
    assert (len(responses), last.touches[0].phase, status["code"]) == (5, pb.PHASE_UP, "OK")


def test_a_surface_for_another_camera_is_not_taken_on(demo, held, server):
    url, before = server.serve_web("127.0.0.1:0"), demo.surface
    server.start(demo, open_source(held))
    square = scenes.surface_of(scenes.scripted(1, size=(600, 600)).camera)
    request = viewer_pb2.UseSurfaceRequest(surface_file=square.text()).SerializeToString()
    eventually(
        lambda: (
            "another shape" in socket_call(url, "ViewerService/UseSurface", request)[1]["message"]
        )
    )
    assert demo.surface is before


def test_a_watcher_that_stops_reading_or_leaves_holds_nothing_up(demo, held):
    async def stall(url, metrics):
        async with aiohttp.ClientSession() as session:
            sockets = [
                await session.ws_connect(f"{url}pvpp.v1.ViewerService/Watch") for _ in range(2)
            ]
            for socket in sockets:
                await socket.send_bytes(b"")
            eventually(lambda: metric(metrics, "pvpp_subscribers") == 2)
            assert (await asyncio.to_thread(socket_call, url, "ViewerService/Watch", b""))[1][
                "code"
            ] == "RESOURCE_EXHAUSTED"
            frames = metric(metrics, "pvpp_frames_total")
            eventually(
                lambda: metric(metrics, "pvpp_frames_total") > frames + 60
            )  # Blocks the reads.

    with Server("127.0.0.1:0", limits=Limits(subscribers=2)) as server:
        url, metrics = server.serve_web("127.0.0.1:0"), server.serve_metrics("127.0.0.1:0")
        server.start(demo, open_source(held))
        asyncio.run(stall(url, metrics))
        eventually(lambda: metric(metrics, "pvpp_subscribers") == 0)


def test_sigterm_lifts_a_sockets_touch_and_ends_in_two_seconds(demo_bundle, held):
    stopped = []

    def stop_once_pressed(data):
        if not stopped and pb.SubscribeResponse.FromString(data).result.touches:
            stopped.append(time.monotonic())
            server.send_signal(signal.SIGTERM)

    with serving(demo_bundle, "--source", held, "--web", 0) as server:
        responses, status = socket_call(
            server.url, "PressureService/Subscribe", b"", on_response=stop_once_pressed
        )
        assert server.wait(stopped[0] + 2 - time.monotonic()) == 0
        assert "Traceback" not in server.stderr.read()
    assert pb.SubscribeResponse.FromString(responses[-1]).result.touches[0].phase == pb.PHASE_UP
    assert status["code"] == "UNAVAILABLE"


def test_apps_are_served_but_nothing_hidden_or_outside(server, tmp_path):
    apps = tmp_path / "apps"
    (apps / ".git").mkdir(parents=True)
    for name in ("secret", "apps/.env", "apps/.git/config", "apps/<b>手.html"):
        (tmp_path / name).write_text("content")
    (apps / "link").symlink_to(tmp_path / "secret")
    url = server.serve_web("127.0.0.1:0", apps=apps)
    assert get(url, "/apps/%3Cb%3E%E6%89%8B.html") == (200, "content")
    assert "&lt;b&gt;手.html" in get(url, "/apps/")[1]
    hidden = (
        "../secret",
        "%2e%2e/secret",
        f"/{tmp_path}/secret",
        ".env",
        ".git/config",
        "link",
        "%00",
    )
    assert {get(url, f"/apps/{name}")[0] for name in hidden} == {404}


def test_apps_may_not_hold_the_token(demo_bundle, secrets):
    options = ("--web", 0, "--apps", secrets, "--token-file", secrets / "token")
    assert "would publish" in run("pvpp-serve", demo_bundle, *options, status=2).stderr
