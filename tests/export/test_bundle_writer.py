import itertools
import multiprocessing
import os
import resource
import signal
import sys
from types import SimpleNamespace
from typing import get_args

import pytest

from pvpp import BundleError
from pvpp_export.bundle.writer import BundleWriter
from pvpp_export.targets import CPU
from pvpp_export.variants import Variant
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.manifest import Role
from tests.support import toy_export

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def write(folder, version):
    graph = SimpleNamespace(to_bytes=lambda: version * 50_000)
    variants = [Variant(role, "fp32", (CPU,), graph, graph) for role in get_args(Role)]
    toy_export.write_variants(folder, variants, licence=version)


def version_of(folder):
    bundle = Bundle.open(folder)
    (version,) = {bundle.read(file)[:1] for file in bundle.manifest.files()}
    return version


def exit_code_of(function):
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join()
    return process.exitcode


@pytest.mark.parametrize("earlier", [b"1", None])
def test_a_kill_at_any_step_leaves_one_whole_bundle_and_a_rerun_succeeds(tmp_path, earlier):
    seen = set()
    for fatal_step in itertools.count():
        folder = tmp_path / str(fatal_step) / "bundle"
        if earlier:
            write(folder, earlier)

        def write_until_killed(folder=folder, fatal_step=fatal_step):
            steps = itertools.count()

            def on_event(event, _):
                if event in ("open", "os.rename", "os.remove") and next(steps) == fatal_step:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.addaudithook(on_event)
            write(folder, b"2")

        code = exit_code_of(write_until_killed)
        seen.add(version_of(folder) if folder.exists() else None)
        write(folder, b"3")
        assert version_of(folder) == b"3"
        assert len(list(folder.parent.rglob("*"))) == 3 + len(get_args(Role))
        if code != -signal.SIGKILL:
            break
    assert (code, seen) == (0, {earlier, b"2"})


def test_a_full_disk_is_explained_and_leaves_the_earlier_bundle_as_it_was(tmp_path):
    write(tmp_path / "bundle", b"1")
    before = sorted(tmp_path.rglob("*"))

    def write_with_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        for name in ("bundle", "new"):
            with pytest.raises(BundleError, match="Make room"):
                write(tmp_path / name, b"2")

    assert exit_code_of(write_with_no_room) == 0
    assert sorted(tmp_path.rglob("*")) == before
    assert version_of(tmp_path / "bundle") == b"1"


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_that_is_no_bundle_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).write_text('{"name": "a web app"}')
    with pytest.raises(BundleError, match="won't be overwritten"):
        BundleWriter(tmp_path)
    with pytest.raises(BundleError, match="isn't a folder"):
        BundleWriter(tmp_path / name)


def test_a_users_own_files_in_a_bundle_outlive_the_next_export(tmp_path):
    write(tmp_path, b"1")
    (tmp_path / "my.onnx").write_text("mine")
    write(tmp_path, b"2")
    assert (version_of(tmp_path), (tmp_path / "my.onnx").read_text()) == (b"2", "mine")
