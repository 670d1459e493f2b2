import asyncio
import json
from contextlib import suppress

import aiohttp
import grpc
import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given
from hypothesis import strategies as st

import pvpp
import pvpp_runtime
from pvpp._transport import wire
from pvpp._transport.connection import SERVICE, STATUS_OF
from pvpp.v1 import pressure_pb2 as pb
from pvpp.v1 import viewer_pb2
from pvpp_runtime.server import Server
from pvpp_runtime.server.web.origins import Origins
from tests.support import scenes
from tests.support.fuzzing import bounded, damaged_bytes, damaged_message
from tests.support.media import encode

pytestmark = [pytest.mark.fuzz, pytest.mark.filterwarnings("ignore")]

ANSWERS = {"OK", *(status.name for status in STATUS_OF.values())} - {"UNAVAILABLE"}


@pytest.fixture(scope="module")
def surface():
    return scenes.surface_of(scenes.scripted(1).camera)


@pytest.fixture(scope="module")
def estimator(demo_bundle, surface):
    with pvpp_runtime.load(demo_bundle, precision="int8", surface=surface) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def server(estimator):
    with Server("127.0.0.1:0") as running, grpc.insecure_channel(running.address) as channel:
        running.url, running.channel = running.serve_web("127.0.0.1:0"), channel
        running.start(estimator)
        yield running


@pytest.fixture(scope="module")
def requests(surface):
    """Valid requests for each call, with a pressing hand and all options."""
    pixels = np.ascontiguousarray(scenes.holding()[0][::2, ::2])
    raw = {"width": 480, "height": 270, "format": pb.PIXEL_FORMAT_RGB, "data": pixels.tobytes()}
    frames = [{"raw": raw}, {"encoded": encode(pixels, "JPEG")}]
    intent = {"steps": 16, "target": {"x": 9, "y": 9}, "goal": [{"x": 1, "y": 2}] * 21}
    extras = {"surface_image": True, "parts": True}
    corners = [{"x": x, "y": y} for x, y in ((9, 9), (400, 9), (400, 200), (9, 200))]
    area = {"width_mm": 400, "height_mm": 300, "square_mm": 25, "corners": corners}
    return {
        "GetInfo": [pb.GetInfoRequest()],
        "Subscribe": [pb.SubscribeRequest(forecast_steps=16)],
        "Estimate": [pb.EstimateRequest(frame=frame, **extras) for frame in frames],
        "EstimateCrop": [pb.EstimateCropRequest(frame=frame) for frame in frames],
        "EstimateStream": [
            pb.EstimateStreamRequest(frame=frame, forecast=intent, hints=True, **extras)
            for frame in frames
        ],
        "Watch": [viewer_pb2.WatchRequest()],
        "Calibrate": [viewer_pb2.CalibrateRequest(frame=frames[1], **area)],
        "UseSurface": [viewer_pb2.UseSurfaceRequest(surface_file=surface.text())],
    }


def damaged_requests(valid):
    return st.sampled_from(valid).flatmap(damaged_message)


@pytest.mark.parametrize("method", SERVICE.methods_by_name)
@bounded
@given(data=st.data())
def test_a_grpc_request(server, requests, method, data):
    most = 4 if method == "EstimateStream" else 1
    sent = data.draw(st.lists(damaged_requests(requests[method]), min_size=1, max_size=most))
    call = server.channel.stream_stream(f"/{SERVICE.full_name}/{method}")(iter(sent), timeout=10)
    with suppress(grpc.RpcError):
        for response in call:
            if method in ("Estimate", "EstimateStream"):
                result = wire.decode_result(pb.EstimateResponse.FromString(response).result)
                json.dumps(result.to_dict(), allow_nan=False)
    assert call.code().name in ANSWERS, call.details()


@pytest.mark.parametrize(
    "method", ["Estimate", "EstimateStream", "Watch", "Calibrate", "UseSurface"]
)
@bounded
@given(data=st.data())
def test_a_websockets_messages(server, estimator, surface, requests, method, data):
    service = "PressureService" if method in SERVICE.methods_by_name else "ViewerService"
    messages = st.one_of(*[damaged_requests(requests[method])] * 3, st.text(max_size=4))
    sent = data.draw(st.lists(messages, max_size=3))

    async def talk():
        url = f"{server.url}pvpp.v1.{service}/{method}"
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
            for message in (*sent, "end"):
                with suppress(ConnectionError):
                    await (socket.send_str if isinstance(message, str) else socket.send_bytes)(
                        message
                    )
            return [message.data async for message in socket][-1]

    status = json.loads(asyncio.run(asyncio.wait_for(talk(), 10)))
    estimator.surface = surface
    assert status["code"] in ANSWERS, status


@pytest.fixture(scope="module")
def reply(estimator):
    options = {"surface_image": True, "parts": True, "forecast": True}
    *_, last, _ = estimator.stream(scenes.frames(scenes.holding()), **options)
    return wire.encode_result(last)


@bounded
@given(data=st.data())
def test_a_reply(reply, data):
    with suppress(DecodeError, pvpp.PvppError):
        result = wire.decode_result(pb.Result.FromString(data.draw(damaged_message(reply))))
        assert len(result.to_dict()["hands"]) == len(result.hands)
        assert result.pressure_image().shape == (result.height, result.width)


@bounded
@given(data=st.data())
def test_a_map(reply, data):
    damaged = data.draw(damaged_message(reply.hands[0].pressure_map))
    with suppress(DecodeError, pvpp.ServerError):
        bins = wire.decode_map(pb.PressureMap.FromString(damaged))
        assert (bins.shape, bins.max() <= 8) == ((448, 448), True)


@bounded
@given(damaged_bytes(b"localhost:8080"), damaged_bytes(b"http://localhost:8080"))
def test_a_host_and_an_origin(host, origin):
    headers = (value.decode(errors="surrogateescape") for value in (host, origin))
    refusal = Origins([], tls=False, loopback=True).refusal(*headers)
    assert refusal is None or refusal.encode().decode().isprintable()
