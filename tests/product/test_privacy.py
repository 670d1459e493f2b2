"""Each command, traced with no network, and with no variable that a library could take as a no."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scenes, shared
from tests.support.commands import in_namespace, program
from tests.support.media import write_video

LOOPBACK_UP = (
    "import fcntl, socket, struct; "
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
)
TRAIN = "pvpp-train simulate s --scenes 7 --size 640x360 --fps 4 --seconds 2; pvpp-train"
SERVE = """
pvpp-serve "$BUNDLE" --source clip.mp4 --web 0.0.0.0:8080 --metrics 127.0.0.2:9464 --health 50052 \
  --tuio 3333 --insecure 2> log & server=$!
until grep -q Listening log; do kill -0 $server; sleep 0.1; done
pvpp-run localhost:50051 clip.mp4 --overlay drawn.mp4
kill $server; wait $server"""
QUICK = {
    "serve": SERVE,
    "run": 'pvpp-run "$BUNDLE" clip.mp4 --backend onnxruntime --precision int8 --jsonl a.jsonl',
    "build": 'PVPP_CACHE=c python -m tests.support.standin_tensorrt build "$BUNDLE"',
    "surface": "pvpp-surface board b.png; pvpp-surface calibrate b.png",
    "record": "pvpp-train record --source clip.mp4 --action index_press_low",
    "export": "pvpp-export --fp32 --checkpoint demo",
}
SLOW = {
    "export --int8": "pvpp-export --checkpoint demo --gpu sm86",
    "bench": 'pvpp-bench "$BUNDLE" --seconds 0.2 --html r.html --forecast',
    "fit": f"{TRAIN} fit s --checkpoint demo --steps 2 --batch 2",
    "distill": f"{TRAIN} distill s --teacher demo --views 4 --steps 2 --no-imagenet "
    "--min-contact-iou 0 --min-volumetric-iou 0 --min-peak-f1 0",
    "forecast": "pvpp-train forecast --simulate 4 --steps 2",
}


@pytest.fixture
def reached(demo_bundle, tmp_path):
    """Return a function that runs a script, and gives whom it tried, but for its own servers."""
    write_video(tmp_path / "clip.mp4", scenes.holding())
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    tracer = [program("strace"), "-f", "--seccomp-bpf", "-e", calls, "-o", tmp_path / "trace"]
    bare = {
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PVPP_CACHE": os.environ["PVPP_CACHE"],
        "PYTHONPATH": str(shared.REPOSITORY),
        "BUNDLE": str(demo_bundle),
    }

    def reached(script, **environment):
        script = f"python -c {shlex.quote(LOOPBACK_UP)}; {script}"
        line = [*in_namespace("net"), *tracer, "bash", "-ec", script]
        subprocess.run(line, env=bare | environment, cwd=tmp_path, check=True, timeout=600)
        peers = re.findall(r'_port=htons\((\d+)\)[^"]*"([^"]+)"', (tmp_path / "trace").read_text())
        return {peer for peer in peers if peer[0] == "53" or not re.search(r"127\.|::1$", peer[1])}

    return reached


def test_the_trace_shows_a_lookup_and_a_connection(reached):
    connect = "import socket; socket.socket().connect_ex(('192.0.2.1', 80))"
    peers = reached(f'getent hosts pvpp.invalid || python -c "{connect}"')
    assert {port for port, _ in peers} == {"53", "80"}


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_a_command_reaches_out_to_nobody(reached, name):
    assert reached((QUICK | SLOW)[name]) == set()


@pytest.mark.slow
def test_imagenet_weights_in_the_cache_are_not_asked_about_again(reached, tmp_path):
    fetch = (
        "from pvpp_train.start import new_network; new_network('compact', imagenet=True, seed=0)"
    )
    home = {"HF_HOME": str(tmp_path / "hub")}
    if subprocess.run([sys.executable, "-c", fetch], env=os.environ | home).returncode:
        pytest.skip("needs Hugging Face")
    assert reached(f'python -c "{fetch}"', **home) == set()
