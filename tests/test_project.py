"""Promises about the product as a whole."""

import runpy
import sys

import pytest

from tests.support import shared
from tests.support.commands import run
from tests.support.shared import REPOSITORY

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


def test_the_runtime_without_its_extra_says_which_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pvpp_runtime.estimator", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*runtime"):
        runpy.run_path(str(REPOSITORY / "runtime/pvpp_runtime/__init__.py"))


def test_the_first_example_names_the_hands(address):
    picture = shared.data("stills/pv1_headline.jpg")
    done = run("python", shared.REPOSITORY / "examples/first_press.py", picture, address)
    assert done.stdout.startswith("1 hand(s)")


def test_the_runtime_never_imports_torch(toy_bundle):
    code = f"""
import sys, pvpp, pvpp_runtime, pvpp_bench.command, pvpp_runtime.server.web
from pvpp_runtime.commands import build, run, serve, surface
from pvpp_runtime.sources import open_source
for backend in ("auto", "onnxruntime"):
    estimator = pvpp_runtime.load({str(toy_bundle)!r}, backend=backend)
    estimator.estimate(next(open_source("sample").frames()))
print(*sys.modules)"""
    assert not {"torch", "onnx", "scipy"} & set(run("python", "-c", code).stdout.split())
