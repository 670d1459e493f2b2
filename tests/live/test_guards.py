"""TLS, the token, and the limits."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

import pvpp
from pvpp import Frame
from pvpp._transport import security
from pvpp.v1 import viewer_pb2
from pvpp_runtime.server import Limits, Security, Server
from pvpp_runtime.server.address import Address
from pvpp_runtime.server.health import MAX_WATCHERS
from pvpp_runtime.server.setup import SurfaceFile
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.commands import run, serving
from tests.support.live import TOKEN, eventually, is_serving, metric, socket_call, write_secrets
from tests.support.media import encode

BLANK = Frame.rgb(np.zeros((54, 96, 3), np.uint8))


@pytest.fixture(scope="module")
def guarded(demo_bundle, secrets):
    files = ("--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token")
    with serving(
        demo_bundle, *files, "--source", "sample", "--health", "0", cwd=secrets
    ) as process:
        yield process


def calls(client):
    return (
        client.info,
        lambda: client.estimate(BLANK),
        lambda: client.estimate_crop(BLANK),
        lambda: next(client.stream([BLANK])),
        lambda: next(client.subscribe()),
    )


def test_with_the_certificate_and_the_token_every_call_works(guarded, secrets, tmp_path):
    with pvpp.connect(guarded.address, token=TOKEN, tls=secrets / "cert.pem") as client:
        assert all(call() for call in calls(client))
    (tmp_path / "a.png").write_bytes(encode(BLANK.content.pixels))
    files = ("--tls-ca", "cert.pem", "--token-file", "token")
    assert run("pvpp-run", guarded.address, tmp_path / "a.png", *files, cwd=secrets).stdout


@pytest.mark.parametrize("token", [None, TOKEN[:-1], TOKEN + "0"])
def test_without_the_token_no_call_does(guarded, secrets, token):
    with pvpp.connect(guarded.address, token=token, tls=secrets / "cert.pem") as client:
        for call in calls(client):
            with pytest.raises(pvpp.AuthenticationError):
                call()


def test_a_client_in_plain_or_with_another_certificate_gets_nowhere(guarded, tmp_path):
    for tls in (False, True, write_secrets(tmp_path) / "cert.pem"):
        with (
            pvpp.connect(guarded.address, token=TOKEN, tls=tls) as client,
            pytest.raises(pvpp.UnavailableError, match="TLS"),
        ):
            client.info()


def test_the_health_port_answers_probes_in_plain_and_nothing_else(guarded):
    address = guarded.log.partition("Health checks at ")[2].split()[0]
    assert is_serving(address, "pvpp.v1.PressureService")
    with (
        pvpp.connect(address, token=TOKEN) as client,
        pytest.raises(pvpp.ServerError, match="UNIMPLEMENTED"),
    ):
        client.info()


def test_a_token_leaves_this_machine_only_under_tls_unless_that_is_declined():
    assert security.channel_credentials("kiosk.example:50051", None, has_token=True)
    assert not security.channel_credentials("kiosk.example:50051", False, has_token=True)
    assert not security.channel_credentials("[::1]:50051", None, has_token=True)


def test_beyond_loopback_it_takes_both_or_an_explicit_flag(secrets):
    tls = secrets / "cert.pem", secrets / "key.pem"
    for partial in (Security(), Security(token=TOKEN), Security(*tls)):
        with pytest.raises(pvpp.PvppError, match="--insecure"):
            Server("0.0.0.0:0", partial)
    for enough in (Security(insecure=True), Security(*tls, TOKEN)):
        with Server("0.0.0.0:0", enough) as unstarted:
            assert unstarted.address.startswith("0.0.0.0:")


def test_weak_or_mismatched_secrets_are_named(secrets, tmp_path):
    other = write_secrets(tmp_path)
    for arguments, cause in [
        ({"token": ""}, "16 characters"),
        ({"token": "two words " * 3}, "one word"),
        ({"certificate": secrets / "cert.pem"}, "both"),
        ({"certificate": secrets / "cert.pem", "key": other / "key.pem"}, "isn't the key"),
        ({"certificate": secrets / "key.pem", "key": secrets / "cert.pem"}, "holds no private"),
    ]:
        with pytest.raises(pvpp.PvppError, match=cause):
            Server("127.0.0.1:0", Security(**arguments))


@given(st.binary(max_size=60), st.sampled_from(["Estimate", "EstimateCrop", "EstimateStream"]))
def test_rubbish_is_an_invalid_argument(address, data, method):
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as refusal:
        next(channel.unary_stream(f"/pvpp.v1.PressureService/{method}")(data))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_message_past_the_limit_is_refused(address):
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary("/pvpp.v1.PressureService/Estimate")(bytes(129 * 2**20))
    assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_subscriber_past_the_limit_is_refused_until_one_leaves(local):
    with (
        Server("127.0.0.1:0", limits=Limits(subscribers=1)) as server,
        pvpp.connect(server.address) as client,
    ):
        metrics = server.serve_metrics("127.0.0.1:0")
        server.start(local, open_source("sample"))
        with closing(client.subscribe()) as only:
            next(only)
            with pytest.raises(pvpp.LimitExceededError, match="1 subscribers"):
                next(client.subscribe())
        eventually(lambda: metric(metrics, "pvpp_subscribers") == 0)
        assert next(client.subscribe())
        assert metric(metrics, "pvpp_calls_total", code="RESOURCE_EXHAUSTED") == 1


def test_a_full_queue_refuses_and_expired_requests_are_not_computed(demo, monkeypatch):
    frame, free, runs, run_network = (
        Frame.rgb(scenes.holding()[0]),
        threading.Event(),
        [],
        demo.network.run,
    )

    def blocked(*arguments):
        runs.append(free)
        free.wait(30)
        return run_network(*arguments)

    monkeypatch.setattr(demo.network, "run", blocked)
    with (
        Server("127.0.0.1:0", limits=Limits(queue=4)) as server,
        pvpp.connect(server.address) as patient,
        pvpp.connect(server.address, timeout_seconds=0.4) as hasty,
        ThreadPoolExecutor() as pool,
    ):
        metrics = server.serve_metrics("127.0.0.1:0")
        server.start(demo)
        ahead = pool.submit(patient.estimate, frame)
        eventually(lambda: runs)
        for _ in range(3):
            with pytest.raises(pvpp.DeadlineExceededError):
                hasty.estimate(frame)
        with pytest.raises(pvpp.LimitExceededError, match="4 frames waiting"):
            patient.estimate(frame)
        free.set()
        assert ahead.result().hands
        eventually(lambda: metric(metrics, "pvpp_queue_depth") == 0)
    assert len(runs) == 1


def test_health_watchers_cannot_take_the_room_of_other_calls(server, demo):
    server.start(demo)
    with grpc.insecure_channel(server.address) as channel:
        watch = health_pb2_grpc.HealthStub(channel).Watch
        calls = [watch(health_pb2.HealthCheckRequest()) for _ in range(MAX_WATCHERS)]
        assert {next(call).status for call in calls} == {health_pb2.HealthCheckResponse.SERVING}
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            next(watch(health_pb2.HealthCheckRequest()))
        assert is_serving(server.address)


def test_a_server_that_never_started_frees_its_port():
    with Server("127.0.0.1:0") as first:
        pass
    with Server(first.address) as second:
        assert second.address == first.address


def test_an_infinite_timeout_is_none(server, demo):
    server.start(demo)
    with pvpp.connect(server.address, timeout_seconds=float("inf")) as client:
        assert client.estimate(BLANK).width == next(client.stream([BLANK])).width == 96


def test_a_malformed_header_is_not_quoted_in_the_log(server, caplog):
    port = URL(server.serve_web("127.0.0.1:0")).port
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\n\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert TOKEN not in caplog.text


def test_only_the_admin_token_replaces_the_surface(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "surface", demo.surface)
    admin, smaller = TOKEN[::-1], demo.surface.model_copy(update={"width_mm": 99})
    request = viewer_pb2.UseSurfaceRequest(surface_file=smaller.text()).SerializeToString()
    with Server("127.0.0.1:0", Security(token=TOKEN, admin_token=admin)) as server:
        url = server.serve_web("127.0.0.1:0")
        server.start(demo, surface_file=SurfaceFile(tmp_path / "surface.json"))
        for token, code in ((TOKEN, "PERMISSION_DENIED"), (admin, "OK")):
            _, status = socket_call(
                url,
                "ViewerService/UseSurface",
                request,
                headers={"Authorization": f"Bearer {token}"},
            )
            assert status["code"] == code
            assert (
                (tmp_path / "surface.json").exists()
                == (demo.surface.width_mm == 99)
                == (code == "OK")
            )
    assert not Security(insecure=True).is_admin("", Address("0.0.0.0", 0))
