"""A network camera that tests can unplug, and checks on what subscribers hear."""

import asyncio
import http.server
import itertools
import json
import subprocess
import threading
import time
import urllib.request

import aiohttp
import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import program
from tests.support.media import encode

PASSWORD = "hunter2"
TOKEN = "0123456789abcdef0123"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class NetworkCamera(http.server.ThreadingHTTPServer):
    """Sends MJPEG over HTTP. Its `state` is "on", "unplugged" or "hanging"."""

    def __init__(self, pictures, fps=30):
        super().__init__(("127.0.0.1", 0), _Mjpeg)
        self.state, self.fps = "on", fps
        self.show(pictures)
        self.url = f"http://me:{PASSWORD}@127.0.0.1:{self.server_port}/video?key={PASSWORD}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def show(self, pictures):
        self.jpegs = [encode(pixels, "JPEG", quality=92) for pixels in pictures]

    def __exit__(self, *_):
        self.state = "unplugged"
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class _Mjpeg(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        if camera.state != "on":
            return self.send_error(503)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        start = time.monotonic()
        for number in itertools.takewhile(lambda _: camera.state != "unplugged", itertools.count()):
            if camera.state == "on":
                jpeg = camera.jpegs[number % len(camera.jpegs)]
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
            time.sleep(max(start + number / camera.fps - time.monotonic(), 0))
        return None

    def log_message(self, *_):
        pass


def open_touches(results):
    """Check that each id goes down once, moves, and comes up at most once. Return those open."""
    opened, finished = {}, set()
    for touch in (touch for result in results for touch in result.touches):
        assert touch.id not in finished
        assert (touch.id in opened) == (touch.phase != "down")
        assert opened.setdefault(touch.id, (touch.hand_id, touch.finger)) == (
            touch.hand_id,
            touch.finger,
        )
        if touch.phase == "up":
            finished.add(touch.id)
            del opened[touch.id]
    return set(opened)


def events(results):
    return [(t.finger, t.phase) for result in results for t in result.touches if t.phase != "move"]


def read_until(results, phase, most=3000):
    """Return the results up to the first with a touch in `phase`."""
    read = []
    for result in itertools.islice(results, most):
        read.append(result)
        if any(touch.phase == phase for touch in result.touches):
            return read
    raise AssertionError(f"no {phase} in {len(read)} results")


def eventually(condition, seconds=30):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def is_serving(address, service=""):
    with grpc.insecure_channel(address) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        reply = check(health_pb2.HealthCheckRequest(service=service))
    return reply.status == health_pb2.HealthCheckResponse.SERVING


def metric(address, name, **labels):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics") as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def write_secrets(folder):
    """Write cert.pem, key.pem and token, by the command in the docs."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=pvpp"
    files = "-keyout key.pem -out cert.pem -addext subjectAltName=IP:127.0.0.1"
    line = [program("openssl"), *request.split(), *files.split()]
    subprocess.run(line, cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(f"\ufeff{TOKEN}\r\n")
    return folder


def socket_call(url, method, *requests, headers=BEARER, on_response=lambda _: None):
    """Make a call on a web port. Return the responses, and the status."""

    async def talk():
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(f"{url}pvpp.v1.{method}", headers=headers) as socket,
        ):
            for request in requests:
                await (socket.send_str if isinstance(request, str) else socket.send_bytes)(request)
            return [on_response(message.data) or message.data async for message in socket]

    *responses, status = asyncio.run(talk())
    return responses, json.loads(status)
