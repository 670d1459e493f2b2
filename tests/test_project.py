"""Promises about the product as a whole."""

import itertools
import os
import re
import subprocess
from collections import defaultdict

import pytest

import pvpp_runtime
from pvpp_runtime.server import Server
from pvpp_runtime.sources import open_source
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


PAGES = [shared.REPOSITORY / "README.md", *sorted(shared.REPOSITORY.glob("docs/*.md"))]


def snippets(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [snippet for page in PAGES for snippet in pattern.findall(page.read_text())]


@pytest.mark.parametrize("snippet", snippets("python"), ids=lambda snippet: snippet[:24])
def test_the_python_in_the_docs_runs(snippet, demo_bundle, tmp_path):
    (tmp_path / "pvpp-bundle").symlink_to(demo_bundle)
    pressing = next(itertools.islice(open_source("sample").frames(), 20, None))
    (tmp_path / "press.jpg").write_bytes(encode(pressing.content.pixels, "JPEG", quality=95))
    endless = "subscribe(" in snippet
    with pvpp_runtime.load(demo_bundle) as estimator, Server("127.0.0.1:0") as server:
        server.start(estimator, open_source("sample") if endless else None)
        line = command_line("python", "-uc", snippet.replace("127.0.0.1:50051", server.address))
        with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            if endless:
                process.kill()
            process.communicate()
    assert endless or process.returncode == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_the_options_in_the_docs_exist(name):
    lines = re.findall(rf"^pvpp-{name}\b([^#\n]*)", "".join(snippets("sh")), re.MULTILINE)
    used = defaultdict(set)
    for line in lines:
        subcommand = tuple(line.split()[:1]) if name in ("surface", "train") else ()
        used[subcommand].update(re.findall(r"--[\w-]+", line))
    assert used
    for subcommand, options in used.items():
        shown = run(f"pvpp-{name}", *subcommand, "--help").stdout
        assert options <= set(re.findall(r"--[\w-]+", shown))
