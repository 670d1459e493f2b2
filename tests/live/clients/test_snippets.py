"""The manual's snippets in TypeScript, C# and C++."""

import shutil
import subprocess

import pytest

from pvpp_runtime.sources import open_source
from tests.support.commands import program
from tests.support.manual import snippets
from tests.support.shared import REPOSITORY


@pytest.fixture
def first_line(server, demo, held):
    def first_line(command):
        server.start(demo, open_source(held))
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                return process.stdout.readline()
            finally:
                process.kill()

    return first_line


def test_the_typescript_has_the_packages_types_and_prints_a_touch(
    node_project, js_package, server, first_line
):
    (snippet,) = snippets("ts")
    (node_project / "snippet.ts").write_text(snippet.replace("127.0.0.1:50051", server.address))
    strictly = ["--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck"]
    subprocess.run(
        [js_package / "node_modules/.bin/tsc", *strictly, "snippet.ts"],
        cwd=node_project,
        check=True,
    )
    assert " index down " in first_line([program("node"), node_project / "snippet.js"])


def test_the_unity_script_compiles(compile_csharp, tmp_path):
    (snippet,) = snippets("csharp")
    (tmp_path / "Presses.cs").write_text(snippet)
    compile_csharp(tmp_path / "Presses.cs", "-target:library", f"-out:{tmp_path / 'game.dll'}")
    assert (tmp_path / "game.dll").exists()


@pytest.mark.slow
def test_the_cpp_prints_a_touch(server, first_line, tmp_path):
    (snippet,) = snippets("cpp")
    source = shutil.copytree(REPOSITORY / "examples/cpp", tmp_path / "source")
    (source / "touches.cc").write_text(snippet.replace("127.0.0.1:50051", server.address))
    configure = [
        program("cmake"),
        "-S",
        source,
        "-B",
        tmp_path,
        f"-DPROTO_ROOT={REPOSITORY / 'proto'}",
    ]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert "PHASE_DOWN" in first_line([tmp_path / "touches"])
