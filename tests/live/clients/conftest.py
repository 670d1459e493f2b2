"""Programs with the interface of examples/cpp/touches.cc. Each fixture gives its command line."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import program
from tests.support.shared import REPOSITORY

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def node_project(js_package, tmp_path_factory):
    """A user's folder, with the package installed from its tarball."""
    folder = tmp_path_factory.mktemp("node")
    (folder / "package.json").write_text('{"type": "module"}')
    npm = program("npm")
    subprocess.run([npm, "pack", "--pack-destination", folder], cwd=js_package, check=True)
    subprocess.run(
        [npm, "install", "--prefer-offline", *folder.glob("*.tgz")], cwd=folder, check=True
    )
    return folder


@pytest.fixture(scope="session")
def typescript(node_project):
    script = shutil.copy(HERE / "touches.js", node_project)
    return lambda server: [program("node"), script, server.address]


@pytest.fixture(scope="session")
def compile_csharp():
    sources = [*REPOSITORY.glob("sdk/unity/Runtime/*.cs"), HERE / "UnityEngine.cs"]
    return lambda *more: subprocess.run(
        [program("mcs"), "-warnaserror", *sources, *more], check=True
    )


@pytest.fixture(scope="session")
def csharp(compile_csharp, tmp_path_factory):
    built = tmp_path_factory.mktemp("csharp") / "Touches.exe"
    compile_csharp(HERE / "Touches.cs", f"-out:{built}")
    return lambda server: [program("mono"), built, server.url]


@pytest.fixture(scope="session")
def cpp(tmp_path_factory):
    program("grpc_cpp_plugin")
    folder = tmp_path_factory.mktemp("cpp")
    subprocess.run([program("cmake"), "-S", REPOSITORY / "examples/cpp", "-B", folder], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)
    return lambda server: [folder / "touches", server.address]
