"""Promises about the product as a whole."""

import os
import subprocess

import pytest

from tests.support import shared
from tests.support.commands import command_line, program, run
from tests.support.media import encode, quadrants

COMMANDS = {
    "serve": "runtime",
    "run": "runtime",
    "build": "runtime",
    "bench": "runtime",
    "surface": "runtime",
    "export": "export",
    "train": "train",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(name):
    assert f"Examples:\n    pvpp-{name}" in run(f"pvpp-{name}", "--help").stdout


@pytest.mark.parametrize(("name", "extra"), COMMANDS.items())
def test_a_command_without_its_extra_says_which_to_install(name, extra):
    code = f"import sys; sys.modules['cv2'] = None; from pvpp._commands import {name}; {name}()"
    assert f'pip install ".[{extra}]"' in run("python", "-c", code, status=1).stderr


def test_the_first_example_names_the_hands(address):
    picture = shared.data("stills/pv1_headline.jpg")
    done = run("python", shared.REPOSITORY / "examples/first_press.py", picture, address)
    assert done.stdout.startswith("1 hand(s)")


@pytest.mark.usefixtures("hand_graphs")
def test_nothing_reports_home(tmp_path):
    if subprocess.run([program("unshare"), "-rn", "true"]).returncode:
        pytest.skip("needs permission to make a network namespace")
    weights, picture, bundle = (tmp_path / name for name in ("w.safetensors", "a.png", "bundle"))
    from safetensors.torch import save_file

    from pvpp_export.network import PressureNetwork

    state = PressureNetwork("resnet18").state_dict()
    save_file(state, weights, {"encoder": "resnet18"})
    picture.write_bytes(encode(quadrants()))
    # CI=true and the like silence some libraries, so they get no variable that they could heed.
    cache = os.environ["PVPP_CACHE"]
    bare = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "PVPP_CACHE": cache}
    tracer = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=socket",
        "-o",
        tmp_path / "log",
    ]

    def network_sockets(*line):
        subprocess.run(["unshare", "-rn", *tracer, *command_line(*line)], env=bare, check=True)
        return (tmp_path / "log").read_text().count("AF_INET")

    assert network_sockets("python", "-c", "import socket; socket.socket()") == 1
    assert network_sockets("pvpp-export", "--fp32", "--checkpoint", weights, "-o", bundle) == 0
    for backend in ("auto", "onnxruntime"):
        assert network_sockets("pvpp-run", bundle, picture, "--backend", backend) == 0
