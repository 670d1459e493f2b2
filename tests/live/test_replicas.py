"""The files in deploy/, with real replicas behind a real nginx."""

import itertools
import re
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import yaml

import pvpp
from pvpp import Frame
from pvpp._transport.connection import DEFAULT_RECONNECT_SECONDS
from tests.support import scenes, shared
from tests.support.commands import program, serving
from tests.support.live import TOKEN, events, eventually, is_serving, metric, open_touches

DEPLOY = shared.REPOSITORY / "deploy"


@contextmanager
def nginx(folder, secrets, replicas):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = (DEPLOY / "nginx.conf").read_text().replace("/etc/pvpp", str(secrets))
    site = site.replace("listen 50051", f"listen 127.0.0.1:{port}")
    site = site.replace("127.0.0.1:50061", replicas[0]).replace("127.0.0.1:50062", replicas[1])
    scratch = "".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main = "daemon off; master_process off; pid pid; error_log errors; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {scratch} {site} }}")
    with subprocess.Popen(
        [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "errors"]
    ) as proxy:
        try:
            eventually((folder / "pid").exists)
            yield f"127.0.0.1:{port}"
        finally:
            proxy.kill()


def test_killing_a_replica_ends_only_its_streams_and_they_carry_on(demo_bundle, secrets, tmp_path):
    frames, killed, done = scenes.frames(scenes.holding()), threading.Event(), threading.Event()

    def frames_around_the_kill():
        for event in (killed, done):
            yield from frames
            event.wait(60)

    with ExitStack() as stack:
        options = ("--token-file", secrets / "token", "--metrics", "0")
        replicas = [stack.enter_context(serving(demo_bundle, *options)) for _ in range(2)]
        metrics = [re.search(r"http://(\S+)/metrics", replica.log)[1] for replica in replicas]
        address = stack.enter_context(nginx(tmp_path, secrets, [r.address for r in replicas]))
        client = stack.enter_context(pvpp.connect(address, token=TOKEN, tls=secrets / "cert.pem"))
        streams = [client.stream(frames_around_the_kill()) for _ in range(4)]
        heard = [list(itertools.islice(stream, len(frames))) for stream in streams]
        assert [metric(each, "pvpp_streams") for each in metrics] == [2, 2]
        replicas[0].kill()
        replicas[0].wait()
        killed.set()
        for stream, results in zip(streams, heard, strict=True):
            stack.callback(stream.close)
            while results[-1].frame_number < 2 * len(frames) - 1:
                results.append(next(stream))
        stack.callback(done.set)
        assert metric(metrics[1], "pvpp_streams") == 4
        assert client.estimate(Frame.rgb(np.zeros((2160, 3840, 3), np.uint8))).width == 3840
    for results in heard:
        assert [result.frame_number for result in results if not result.end_of_stream] == list(
            range(20)
        )
        assert results[-1].capture_time_ns == 19 * 33_333_333
        assert len(open_touches(results)) == 1
        assert results[-1].touches[0].hand_id == results[-1].hands[0].id
    assert sorted(len(events(results)) for results in heard) == [1, 1, 3, 3]


@pytest.fixture(scope="module")
def container():
    deployment = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
    return deployment["spec"]["template"]["spec"]["containers"][0]


def test_the_manifest_needs_its_gpu_and_no_spare_one(container):
    deployment = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
    assert deployment["spec"]["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert "--backend=tensorrt" in container["args"]


def test_streams_wait_for_longer_than_the_unit_takes_to_restart():
    seconds = int(re.search(r"RestartSec=(\d+)", (DEPLOY / "pvpp.service").read_text())[1])
    assert seconds + 20 < DEFAULT_RECONNECT_SECONDS


def test_the_manifests_command_starts_and_passes_its_own_probes(container, toy_bundle, secrets):
    arguments = [
        re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", a).replace("/etc/pvpp/", "")
        for a in container["args"]
        if a != "--backend=tensorrt"
    ]
    with serving(toy_bundle, *arguments, cwd=secrets) as process:
        health = re.search(r"Health checks at ([\d.:]+)", process.log)[1]
        for probe in (container["livenessProbe"]["grpc"], container["readinessProbe"]["grpc"]):
            assert f"--health=0.0.0.0:{probe['port']}" in container["args"]
            assert is_serving(health, probe["service"])
