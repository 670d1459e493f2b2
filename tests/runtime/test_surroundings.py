"""Commands in odd surroundings: no home, a CPU quota, and a log that can't be written."""

import json
import os
import signal
import subprocess

import grpc
import pytest

from pvpp_runtime.backends import cpu
from tests.support.commands import command_line, invoke, run, serving
from tests.support.live import is_serving
from tests.support.media import quadrants, write_video


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        (
            "3:cpu,cpuacct:/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
    ],
)
def test_a_cgroups_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, cores):
    for name, text in (files | {"cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(cpu, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cpu, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cpu, "allowed_cores", lambda: 16)
    assert cpu.usable_cores() == cores


def test_a_user_with_no_home_gets_results(toy_bundle, tmp_path):
    code = "import pwd; pwd.getpwuid = {}.__getitem__; from pvpp._commands import run; run()"
    bare = {
        k: v for k, v in os.environ.items() if k not in ("HOME", "PVPP_CACHE", "XDG_CACHE_HOME")
    }
    clip = write_video(tmp_path / "v.mp4", [quadrants()])
    assert (
        json.loads(run("python", "-c", code, toy_bundle, clip, env=bare, cwd=tmp_path).stdout)[
            "width"
        ]
        == 96
    )


@pytest.mark.parametrize("log", ["closed", "full"])
def test_a_log_that_cannot_be_written_costs_pvpp_run_no_result(toy_bundle, tmp_path, log):
    clip = write_video(tmp_path / "v.mp4", [quadrants()] * 3)
    reading, writing = os.pipe()
    os.close(reading)
    line = command_line(
        "pvpp-run", toy_bundle, clip, "--precision", "int8", "--jsonl", tmp_path / "out"
    )
    with open(writing if log == "closed" else "/dev/full", "w") as stderr:  # noqa: PTH123
        assert subprocess.run(line, stderr=stderr).returncode == 0
    assert len((tmp_path / "out").read_text().splitlines()) == 3


@pytest.mark.parametrize("log", ["closed", "unread"])
def test_a_log_that_is_not_read_neither_fails_calls_nor_keeps_a_server_from_stopping(
    toy_bundle, log
):
    with serving(toy_bundle, "--precision", "int8", "--log-format", "json") as server:
        if log == "closed":
            server.stderr.close()
        with grpc.insecure_channel(server.address) as channel:
            stream = channel.stream_stream("/pvpp.v1.PressureService/EstimateStream")
            for _ in range(400):  # Each logs a line, and a pipe holds 64 KiB.
                assert not list(stream(iter(()), timeout=10))
        assert is_serving(server.address)
        server.terminate()
        assert server.wait(10) == 0


def test_a_thread_that_dies_ends_the_server(toy_bundle):
    code = """
import signal, threading
signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=lambda: 1 / 0).start())
from pvpp._commands import serve
serve()"""
    with serving(toy_bundle, "--precision", "int8", command=("python", "-c", code)) as server:
        server.send_signal(signal.SIGUSR1)
        assert server.wait(10) == 1
        assert "ZeroDivisionError" in server.stderr.read()


@pytest.mark.parametrize("option", ["--source", "--surface", "--tuio"])
def test_a_second_input_does_not_replace_the_first(option):
    done = invoke("pvpp-serve", option, "sample", f"{option}=sample", status=1)
    assert f"{option} is given more than once" in done.stderr
