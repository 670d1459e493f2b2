import base64
import json
import subprocess
from contextlib import ExitStack

import grpc
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc

import pvpp
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1.pressure_pb2_grpc import PressureServiceStub
from pvpp_bench.speed.latency import frame_by_frame
from pvpp_runtime.server import Limits, Server
from tests.support import shared
from tests.support.commands import program, run
from tests.support.media import encode, quadrants


def grpcurl(*arguments, request=None):
    line = [program("grpcurl"), "-plaintext", *(["-d", "@"] if request else []), *arguments]
    return subprocess.check_output(line, input=json.dumps(request), text=True)


def test_grpcurl_gets_a_result_knowing_nothing_but_reflection(address):
    assert "pvpp.v1.PressureService" in grpcurl(address, "list")
    picture = encode(shared.clip_pixels("air", 0, 1)[0], "JPEG")
    request = {"frame": {"encoded": base64.b64encode(picture).decode()}}
    reply = json.loads(grpcurl(address, "pvpp.v1.PressureService/Estimate", request=request))
    (hand,) = reply["result"]["hands"]
    assert (hand["side"], len(hand["landmarks"])) == ("SIDE_RIGHT", 21)
    pressure_map = json_format.ParseDict(hand, pb.Hand()).pressure_map
    assert sum(pressure_map.run_lengths) == 448 * 448


@pytest.mark.parametrize("service", ["", "pvpp.v1.PressureService"])
def test_health_says_serving(address, service):
    with grpc.insecure_channel(address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        reply = check(health_pb2.HealthCheckRequest(service=service))
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "empty"),
        ({"encoded": b""}, "empty"),
        ({"raw": {"width": 9, "height": 9, "format": 1, "data": b"abc"}}, "243 bytes"),
        ({"raw": {"width": 2**32 - 1, "height": 2**32 - 1, "format": 1}}, "too large"),
        ({"raw": {"width": 1, "height": 1, "data": b"abc"}}, "format"),
    ],
)
def test_a_malformed_request_is_refused_and_the_server_lives(address, frame, cause):
    with grpc.insecure_channel(address) as channel:
        stub = PressureServiceStub(channel)
        with pytest.raises(grpc.RpcError) as refusal:
            stub.Estimate(pb.EstimateRequest(frame=frame))
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert cause in refusal.value.details()
        assert stub.GetInfo(pb.GetInfoRequest()).info.weights == "toy"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_second_server_on_the_port_fails_before_it_loads_anything(address, host):
    listen = address.replace("127.0.0.1", host)
    assert "in use" in run("pvpp-serve", "absent", "--listen", listen, status=1).stderr


@pytest.mark.parametrize("listen", ["50051", "127.0.0.1", "127.0.0.1:99999", ":50051"])
def test_a_malformed_address_is_explained(listen):
    with pytest.raises(pvpp.PvppError, match="HOST:PORT"):
        Server(listen)


def test_a_call_past_the_limit_is_refused_rather_than_left_waiting(local):
    frame = pvpp.Frame.rgb(quadrants())
    with Server("127.0.0.1:0") as server, pvpp.connect(server.address) as client, ExitStack() as up:
        server.start(local)
        for _ in range(Limits.streams):
            up.enter_context(frame_by_frame(client))(frame)
        with pytest.raises(pvpp.LimitExceededError):
            next(client.stream([frame]))
        test_health_says_serving(server.address, "")
