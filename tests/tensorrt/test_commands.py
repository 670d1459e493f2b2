"""The commands as processes on the stand-in device, where no CPU backend can be imported."""

import configparser
import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import pvpp
from pvpp_bench.benchmark import BenchmarkSize, run_benchmark
from pvpp_bench.report.verdict import with_verdict
from pvpp_bench.subject import local_subject
from pvpp_runtime.backends import choose_backend
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.manifest import Floor
from tests.support import shared
from tests.support.commands import command_line, run, serving
from tests.support.media import quadrants

pytestmark = pytest.mark.usefixtures("device")

ON_STAND_IN = ("python", "-m", "tests.support.standin_tensorrt")
HERE = {"cwd": shared.REPOSITORY}


def test_build_run_and_bench_need_no_cpu_backend(toy_bundle, short_clip, tmp_path):
    assert run(*ON_STAND_IN, "build", toy_bundle, **HERE).stderr.count("Building the") == 4
    ran = run(*ON_STAND_IN, "run", toy_bundle, short_clip, **HERE)
    assert "Building" not in ran.stderr
    assert "60 frames: 60 with hands" in ran.stderr
    options = ("--data", short_clip, "--precision", "fp16", "--quick", "--json", tmp_path / "r")
    benched = run(*ON_STAND_IN, "bench", toy_bundle, *options, **HERE)
    assert "Building the fp32 pressure graph" in benched.stderr
    report = json.loads((tmp_path / "r").read_text())
    assert (report["backend"], report["device"]) == ("tensorrt", "Stand-in GPU (sm86)")
    assert {"network", "network_int8", "network_fp32"} < set(report["latency_ms"])


def test_the_report_says_when_int8_is_the_slower(device, toy_bundle):
    bundle = Bundle.open(toy_bundle)
    int8 = bundle.read(bundle.graph("pressure", "tensorrt", "int8").file)
    device.before_run = lambda graph, batch: time.sleep(0.2 * (graph == int8)) or batch
    with local_subject(bundle, choose_backend(), "auto", glass=False) as subject:
        report, _ = run_benchmark(
            subject, [], Floor(), BenchmarkSize(1, 3, 3, 0.1, (), False), fps=30
        )
        report = with_verdict(report, subject, every_precision=True, min_accuracy=0)
    assert report.precision == "fp16"
    assert "--data" in report.failures[0]
    assert "int8 is slower than fp16 on this device." in report.notes


def test_two_processes_at_once_build_each_engine_once(toy_bundle):
    slowly = {"env": os.environ | {"BUILD_SECONDS": "1"}, **HERE}
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda _: run(*ON_STAND_IN, "build", toy_bundle, **slowly), range(2))
        log = "".join(done.stderr for done in runs)
    assert log.count("Building the") == 4
    assert "Waiting for another process" in log


def test_ctrl_c_cancels_a_build(toy_bundle, tmp_path):
    with subprocess.Popen(
        command_line(*ON_STAND_IN, "build", toy_bundle),
        env=os.environ | {"BUILD_SECONDS": "3"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **HERE,
    ) as process:
        assert any("Building the" in line for line in process.stderr)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert "error" not in process.stderr.read().lower()
    assert process.returncode == 130
    assert not list(tmp_path.rglob("*.engine"))


def test_a_build_that_is_killed_leaves_no_lock_and_no_torn_engine(toy_bundle):
    line, env = (
        command_line(*ON_STAND_IN, "build", toy_bundle),
        os.environ | {"BUILD_SECONDS": "60"},
    )
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=env, **HERE) as process:
        assert "Building" in process.stderr.readline()
        process.kill()
    assert "passed their self-check" in run(*ON_STAND_IN, "build", toy_bundle, **HERE).stderr


def test_the_unit_waits_for_the_first_build_and_restarts_a_failed_server():
    unit = configparser.ConfigParser(interpolation=None, strict=False)
    unit.read(shared.REPOSITORY / "deploy/pvpp.service")
    service = unit["Service"]
    assert "pvpp-build" in service["ExecStartPre"]
    assert (service["TimeoutStartSec"], service["Restart"]) == ("infinity", "on-failure")


def test_a_poisoned_context_ends_the_server_with_a_failure(toy_bundle):
    frame = pvpp.Frame.rgb(quadrants())
    with (
        serving(toy_bundle, command=(*ON_STAND_IN, "serve"), **HERE) as server,
        pvpp.connect(server.address, reconnect_seconds=0) as client,
    ):
        assert client.info().backend == "tensorrt"
        assert client.estimate(frame).width == 96
        server.send_signal(signal.SIGUSR1)
        with pytest.raises(pvpp.UnavailableError, match="GPU failed"):
            list(client.stream([frame] * 2000))
        assert server.wait(10) == 1
        log = server.stderr.read()
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in log
    assert "Traceback" not in log


def test_export_builds_the_engines_where_there_is_a_gpu(toy_bundle, monkeypatch, device):
    command = pytest.importorskip("pvpp_export.command")
    pytest.importorskip("segmentation_models_pytorch")
    monkeypatch.setattr("pvpp_export.export.export", lambda *_: None)
    command.export("demo", fp32=True, output=toy_bundle)
    assert len(device.builds) == 4


def test_on_a_jetson_export_says_how_to_bring_a_bundle_over(monkeypatch):
    from pvpp_export import command

    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    with pytest.raises(pvpp.PvppError, match=r"(?s)desktop.*scp -r pvpp-bundle.*pvpp-build"):
        command.export()
