"""The receivers aren't ours: python-tuio for 1.1, and python-osc with tuio-client for 2.0."""

import json
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest
from pythonosc.osc_bundle import OscBundle
from pythontuio import TuioClient

from pvpp import PvppError
from pvpp_runtime.server.address import Address
from pvpp_runtime.server.tuio import TuioSender
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.commands import program, serving


@pytest.fixture
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(30)
        yield receiver


def bundles(udp, version, results):
    with TuioSender(Address(*udp.getsockname()), version) as sender:
        return [sender.send(result) or udp.recv(2**16) for result in results]


def open_touches(result):
    return [touch for touch in result.touches if touch.phase != "up"]


def cursors(receiver, bundle):
    receiver.call_handlers_for_packet(bundle, ("127.0.0.1", 0))
    return [(cursor.session_id, *cursor.position) for cursor in receiver.cursors]


def test_a_tuio_1_receiver_sees_pythons_touches(udp, demo, python_results):
    receiver = TuioClient(udp.getsockname())
    seen = [cursors(receiver, bundle) for bundle in bundles(udp, "1.1", python_results)]
    assert seen == [
        [pytest.approx((t.id, t.x_mm / 600, t.y_mm / 450)) for t in open_touches(result)]
        for result in python_results
    ]


@pytest.mark.parametrize(("side", "index_finger"), [("right", 1), ("left", 6)])
def test_a_tuio_2_receiver_sees_pythons_touches_with_finger_and_pressure(
    udp, demo, python_results, js_package, side, index_finger
):
    def plain(value):
        if not isinstance(value, tuple):
            return value
        moment, fraction = value
        assert abs(moment.replace(tzinfo=timezone.utc).timestamp() - time.time()) < 60
        return str(int((moment - datetime(1900, 1, 1)).total_seconds()) << 32 | fraction)

    results = [replace(r, hands=[replace(h, side=side) for h in r.hands]) for r in python_results]
    messages = [
        [{"address": m.address, "args": list(map(plain, m.params))} for m in OscBundle(bundle)]
        for bundle in bundles(udp, "2.0", results)
    ]
    script = shutil.copy(Path(__file__).with_name("tuio20.js"), js_package)
    said = subprocess.check_output([program("node"), script], input=json.dumps(messages), text=True)
    for line, result in zip(said.splitlines(), results, strict=True):
        size, pointers = json.loads(line)
        assert divmod(size, 2**16) == (600, 450)
        assert pointers == [
            pytest.approx([t.id, index_finger, t.x_mm / 600, t.y_mm / 450, t.pressure_kpa / 80])
            for t in open_touches(result)
        ]


def test_the_server_sends_its_cameras_touch_and_lifts_it_as_it_stops(
    udp, demo_bundle, held, surface_file
):
    receiver, (_, port) = TuioClient(udp.getsockname()), udp.getsockname()
    with serving(
        demo_bundle, "--source", held, "--surface", surface_file, "--tuio", port
    ) as server:
        while not (seen := cursors(receiver, udp.recv(2**16))):
            pass
        assert seen[0][1:] == pytest.approx(
            scenes.pad_mm(scenes.holding_scene()) / (600, 450), abs=0.01
        )
        server.terminate()
        assert server.wait(10) == 0
    udp.setblocking(False)
    with pytest.raises(BlockingIOError):  # noqa: PT012
        while True:
            seen = cursors(receiver, udp.recv(2**16))
    assert seen == []


def test_tuio_leaves_this_machine_only_with_insecure(server):
    with pytest.raises(PvppError, match="--insecure"):
        server.send_tuio("0.0.0.0:3333")


def test_by_default_each_touch_is_sent_in_one_version(udp, server, demo, held):
    server.send_tuio("{}:{}".format(*udp.getsockname()))
    server.start(demo, open_source(held))
    assert not any(b"/tuio2" in udp.recv(2**16) for _ in range(6))


@pytest.mark.skipif(sys.platform != "linux", reason="needs loopback's broadcast address")
def test_a_broadcast_address_is_reached(python_results):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.255.255.255", 0))
        receiver.settimeout(30)
        assert bundles(receiver, "1.1", python_results[:1])[0].startswith(b"#bundle")
