"""Commands are killed at random points, and their disk fills. Nothing that was there is lost."""

import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from pvpp_bench.data import find_recordings
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_export.weights.named import DEMO_FORECASTER, DEMO_WEIGHTS
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.storage.files import replacing
from pvpp_train.simulator.output import write_scene
from tests.support import scenes, shared
from tests.support.commands import in_namespace, run
from tests.support.media import write_video

# Counts the steps that change the working folder, and kills the process at KILL_AT_STEP.
LAUNCH = """
import atexit, os, runpy, sys
steps = 0
def count(event, arguments):
    global steps
    writes = event in ("os.rename", "os.remove", "sqlite3.connect") or (
        event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and os.path.abspath(str(arguments[0])).startswith(os.getcwd()):
        if (steps := steps + 1) == int(os.environ.get("KILL_AT_STEP", 0)):
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
atexit.register(lambda: print(steps))
if sys.argv[1] == "build":
    runpy.run_module("tests.support.standin_tensorrt", run_name="__main__", alter_sys=True)
getattr(__import__("pvpp._commands")._commands, sys.argv.pop(1))()
"""
# Runs a command on a copy of the working folder, in its place, on a disk of $0 bytes.
ON_A_SMALL_DISK = """
here=$(pwd); mount --no-canonicalize -t tmpfs -o size=$0 none "$here" && cp -a . "$here" || exit 99
(cd "$here" && exec "$@"); status=$?
find . -mindepth 1 -delete && cp -a "$here/." . && exit $status
"""

PAGE = 4096  # A tmpfs rounds its size up to these.
REPLACED = ("w.safetensors", "f.npz")  # By files of the same size.


def sizes(folder):
    """Return the room that each file takes, in whole pages."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): -(-path.stat().st_size // PAGE) * PAGE for path in files}


def digest(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


def bundle(folder):
    opened = Bundle.open(folder / "pvpp-bundle")
    return {
        "bundle": (opened.manifest.weights.name, len([*map(opened.read, opened.manifest.files())]))
    }


def weights(folder):
    tensors = load_checkpoint(folder / "w.safetensors").network.state_dict().values()
    return {"weights": digest(*(tensor.numpy().tobytes() for tensor in tensors))}


def forecaster(folder):
    arrays = Forecaster.from_bytes((folder / "f.npz").read_bytes(), "it").weights.values()
    return {"weights": digest(*(array.tobytes() for array in arrays))}


def recordings(folder):
    return {
        str(each.folder.relative_to(folder.resolve())): digest(
            *(frame.content.pixels.tobytes() for frame in each.frames())
        )
        for each in find_recordings(folder / "out")
    }


def engines(folder):
    return {path.name: digest(path.read_bytes()) for path in folder.glob("engines/[!.]*.engine")}


def outputs(folder):
    frames = len(list(open_source(folder / "out.mp4").frames()))
    return {"video": frames, "lines": digest((folder / "out.jsonl").read_bytes())}


@dataclass(frozen=True)
class Job:
    """`read` gives what is stored, by name, and fails on anything that is torn."""

    earlier: str
    line: str
    read: object


SIMULATE = "train simulate out --size 320x180 --seconds 0.5 --fps 4 --scenes"
RECORD = "train record out --source {clip} --action"
BRIEFLY = "--steps 4 --batch 2 -o w.safetensors --overwrite"
NO_FLOOR = "--min-contact-iou 0 --min-volumetric-iou 0 --min-peak-f1 0"
JOBS = {
    "run": Job(
        "run {toy} {still} --precision int8 --overlay out.mp4 --jsonl out.jsonl",
        "run {toy} {clip} --precision int8 --overlay out.mp4 --jsonl out.jsonl",
        outputs,
    ),
    "record": Job(
        f"{RECORD} thumb_press_low --seconds 0.1", f"{RECORD} index_press_low", recordings
    ),
    "build": Job("build {toy} --precision fp32", "build {toy} --precision int8", engines),
    "simulate": Job(f"{SIMULATE} 1", f"{SIMULATE} 5", recordings),
    "export": Job("", "export --fp32 --checkpoint demo", bundle),
    "fit": Job("", f"train fit {{scenes}} --checkpoint demo {BRIEFLY}", weights),
    "distill": Job(
        "",
        f"train distill {{clip}} --teacher demo --views 6 --no-imagenet {BRIEFLY} {NO_FLOOR}",
        weights,
    ),
    "forecast": Job("", "train forecast --simulate 4 --steps 9 -o f.npz --overwrite", forecaster),
}


class Rehearsal:
    """Runs a job once without a fault, and then as often as a test likes, from the same start."""

    def __init__(self, job, inputs, root):
        self._job, self._inputs, self._start, self.folder = (
            job,
            inputs,
            root / "start",
            root / "work",
        )
        self.folder.mkdir()
        if job.earlier:
            assert self.finish(self.launch(job.earlier)) == 0
        else:
            shutil.copytree(inputs["toy"], self.folder / "pvpp-bundle")
            shutil.copy(DEMO_WEIGHTS, self.folder / "w.safetensors")
            shutil.copy(DEMO_FORECASTER, self.folder / "f.npz")
        shutil.copytree(self.folder, self._start)
        self._before, began = job.read(self.folder), time.monotonic()
        assert self.finish(self.launch()) == 0, self.said
        self.seconds, self.steps = time.monotonic() - began, int(self._printed)
        self._finished = job.read(self.folder)
        old, new = sizes(self._start), sizes(self.folder)
        largest = max(
            size for name, size in new.items() if size != old.get(name, 0) or name in REPLACED
        )
        self.new_bytes = max(sum(new.values()) - sum(old.values()), largest)
        assert self._finished != self._before

    def reset(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self._start, self.folder)
        return sum(sizes(self.folder).values())

    def launch(self, line=None, wrapper=(), **environment):
        words = [word.format(**self._inputs) for word in (line or self._job.line).split()]
        environment |= {"PVPP_CACHE": str(self.folder)} if words[0] == "build" else {}
        return subprocess.Popen(
            [*wrapper, sys.executable, "-c", LAUNCH, *words],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(shared.REPOSITORY)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process):
        """Its pipes close only once its workers have ended too."""
        self._printed, self.said = process.communicate(timeout=120)
        return process.returncode

    def check_nothing_is_lost_and_a_rerun_succeeds(self):
        now = self._job.read(self.folder)
        for name, earlier in self._before.items():
            assert now[name] in (earlier, self._finished.get(name))
        assert self.finish(self.launch()) == 0, self.said
        assert set(self._finished.values()) <= set(self._job.read(self.folder).values())
        litter = [*self.folder.rglob(".partial.*"), *self.folder.rglob("crops.db*")]
        assert [path for path in litter if "session-" not in str(path)] == []


@pytest.fixture(scope="module")
def inputs(toy_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_scene(folder / "index_press", scenes.holding_scene(), 30)
    return {
        "toy": toy_bundle,
        "clip": write_video(folder / "clip.mp4", scenes.holding() * 2),
        "still": write_video(folder / "still.mp4", scenes.holding()[:1]),
        "scenes": folder,
    }


@pytest.fixture(
    scope="module",
    params=[
        *((name, 1) for name in ("run", "record", "build")),
        *(pytest.param((name, 3), marks=pytest.mark.slow) for name in JOBS),
    ],
    ids=lambda param: "{} x{}".format(*param),
)
def rehearsal(request, inputs, tmp_path_factory):
    name, trials = request.param
    made = Rehearsal(JOBS[name], inputs, tmp_path_factory.mktemp(name))
    made.name = name
    made.shares = [
        (trial + random.Random(f"{name}{trial}").random()) / trials for trial in range(trials)
    ]
    return made


def test_a_kill_at_a_random_write(rehearsal):
    if rehearsal.name == "simulate":
        pytest.skip("only its workers write")
    assert rehearsal.steps
    for share in rehearsal.shares:
        rehearsal.reset()
        process = rehearsal.launch(KILL_AT_STEP=str(1 + int(share * rehearsal.steps)))
        assert rehearsal.finish(process) == -signal.SIGKILL
        rehearsal.check_nothing_is_lost_and_a_rerun_succeeds()


def test_a_kill_at_a_random_moment(rehearsal):
    for share in rehearsal.shares:
        rehearsal.reset()
        process = rehearsal.launch()
        time.sleep((0.5 + 0.5 * share) * rehearsal.seconds)  # The first half goes on imports.
        process.kill()
        rehearsal.finish(process)
        rehearsal.check_nothing_is_lost_and_a_rerun_succeeds()


def test_a_disk_that_fills(rehearsal):
    for share in rehearsal.shares:
        size = rehearsal.reset() + int(0.8 * share * rehearsal.new_bytes / PAGE) * PAGE
        small_disk = [*in_namespace("mount"), "sh", "-c", ON_A_SMALL_DISK, str(size)]
        assert rehearsal.finish(rehearsal.launch(wrapper=small_disk)) == 1, rehearsal.said
        assert "Traceback" not in rehearsal.said
        assert "room" in rehearsal.said.splitlines()[-1]
        rehearsal.check_nothing_is_lost_and_a_rerun_succeeds()


def test_a_bundle_on_a_read_only_disk_runs(inputs):
    script = 'mount --bind -o ro "$0" "$0" && ! touch "$0/x" && exec "$@"'
    line = [Path(sys.executable).with_name("pvpp-run"), inputs["toy"], inputs["still"]]
    done = subprocess.run(
        [*in_namespace("mount"), "sh", "-c", script, inputs["toy"], *line], capture_output=True
    )
    assert b"1 with hands" in done.stderr


def test_two_runs_never_write_one_file(inputs, tmp_path):
    with replacing(tmp_path / "out.jsonl") as partial:
        partial.write_text("the first run's")
        done = run(
            "pvpp-run", inputs["toy"], inputs["still"], "--jsonl", tmp_path / "out.jsonl", status=1
        )
    assert "Another process is writing it" in done.stderr
    assert (tmp_path / "out.jsonl").read_text() == "the first run's"
