"""Runs what the README and the docs show. tests/live/clients runs the other languages' snippets."""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import pvpp_runtime
from pvpp_runtime.server import Server
from pvpp_runtime.sources import open_source
from tests.support import scenes
from tests.support.commands import command_line, program, run, serving
from tests.support.manual import PAGES, commands, snippets
from tests.support.media import encode
from tests.support.shared import REPOSITORY

# Of these, only the options are checked here.
NOT_RUN = {
    "needs the internet": r"pip (install|wheel)|--checkpoint paper",
    "needs a camera": r"calibrate 0|csi:|gst:|train record|adapt|--touch|run \S+ 0 |calib my-desk",
    "needs a GPU or a Jetson": r"pvpp-build|-m gpu|--gpu|^sudo |journalctl|tensorrt|/activate",
    "needs another machine": r"^scp |jetson:|kiosk\.local:",
    "needs ContactLabelDB, or weights from a recording": r"ContactLabelDB|\.safetensors",
    "has a test of its own": r"^make demo|^npm |^cmake |typist|paper_keyboard.py test",
}
SLOW = r"^pvpp-(bench|export|train)"
# That page's commands are the measurements themselves, which take hours.
TO_RUN = [page for page in PAGES if page.name != "performance.md"]


@pytest.fixture
def desk(demo_run, demo_bundle, secrets, tmp_path):
    """A folder with the files that the manual names. The sample clip is the footage."""
    sample = open_source("sample")
    pressing = next(itertools.islice(sample.frames(), 20, None)).content.pixels
    shutil.copytree(secrets, tmp_path, dirs_exist_ok=True)
    shutil.copytree(demo_bundle, tmp_path / "pvpp-bundle")
    (tmp_path / "pvpp-demo").symlink_to(demo_run[0])
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    for name in ("press.jpg", "desk.jpg"):
        (tmp_path / name).write_bytes(encode(pressing, "JPEG", quality=95))
    for name in ("clip.mp4", "presses.mp4", "more-presses.mp4"):
        (tmp_path / name).symlink_to(sample.files[0])
    scenes.surface_of(scenes.scripted(1, size=pressing.shape[1::-1]).camera).save(
        tmp_path / "surface.json"
    )
    return tmp_path


@pytest.fixture
def address(demo_bundle):
    with (
        pvpp_runtime.load(demo_bundle, precision="int8") as estimator,
        Server("127.0.0.1:0") as server,
    ):
        server.start(estimator)
        yield server.address


def runnable(slow):
    """Return each page's commands that can run here."""
    chosen = {
        page.stem: [
            line
            for line in commands([page])
            if not re.search("|".join(NOT_RUN.values()), line)
            and bool(re.match(SLOW, line)) == slow
        ]
        for page in TO_RUN
    }
    marks = [pytest.mark.slow] if slow else []
    return [pytest.param(lines, id=page, marks=marks) for page, lines in chosen.items() if lines]


@pytest.mark.parametrize("lines", runnable(slow=False) + runnable(slow=True))
def test_the_commands_run(lines, desk, address):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in lines:
        if line.startswith("pvpp-serve"):
            line = re.sub(r"--source 0\b", "--source sample", line)
            line = re.sub(
                r"(--listen|--web|--metrics|--health|--tuio) \S+", r"\1 127.0.0.1:0", line
            )
            bundle, *options = shlex.split(
                re.sub(r"^pvpp-serve(?= -|$)", "pvpp-bundle", line).removeprefix("pvpp-serve")
            )
            with serving(bundle, *options, cwd=desk):
                continue
        for name in re.findall("grpcurl|openssl", line):
            program(name)
        line += " --checkpoint demo" * line.startswith("pvpp-export")
        line += " --simulate 20 --steps 200" * line.startswith("pvpp-train forecast")
        # How fast this machine is, from one minute to the next, is not what is tested.
        line = re.sub(r"--max-p99-ms \d+", "--max-p99-ms 10000", line)
        line = line.replace("--baseline", "--tolerance 10 --baseline")
        line = line.replace("127.0.0.1:50051", address).replace("--scenes 1000", "--scenes 2")
        shell = ["bash", "-o", "pipefail", "-c", line]
        done = subprocess.run(
            shell, cwd=desk, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["serve", "run", "build", "bench", "surface", "export", "train"])
def test_the_options_exist(name):
    used = defaultdict(set)
    for line in commands():
        if found := re.search(rf"(?:^|-m )pvpp[-_]{name}\b(.*)", line):
            subcommand = tuple(found[1].split()[:1]) if name in ("surface", "train") else ()
            used[subcommand].update(re.findall(r"--[\w-]+", found[1]))
    assert used
    for subcommand, options in used.items():
        shown = run(f"pvpp-{name}", *subcommand, "--help").stdout
        assert options <= set(re.findall(r"--[\w-]+", shown))


def test_the_scripts_and_their_options_exist():
    found = [re.search(r"(?:python|-f) ([\w/]+\.(?:py|mk))(.*)", line) for line in commands()]
    assert any(found)
    for script, arguments in (each.groups() for each in found if each):
        source = (REPOSITORY / script).read_text()
        assert all(f"{option}: " in source for option in re.findall(r"--([\w-]+)", arguments))


@pytest.mark.parametrize("snippet", snippets("python"), ids=lambda snippet: snippet[:24])
def test_the_python_runs(snippet, demo_bundle, desk, server):
    endless = "subscribe(" in snippet
    with pvpp_runtime.load(demo_bundle) as estimator, server:
        server.start(estimator, open_source("sample") if endless else None)
        line = command_line("python", "-uc", snippet.replace("127.0.0.1:50051", server.address))
        with subprocess.Popen(line, cwd=desk, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            if endless:
                process.kill()
            process.communicate()
    assert endless or process.returncode == 0
