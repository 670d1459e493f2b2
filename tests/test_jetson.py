"""What can be checked of a Jetson's install on another machine."""

import subprocess
import sys
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement

from pvpp_runtime.sources import CameraSettings
from pvpp_runtime.sources.camera import gstreamer_pipeline
from tests.support.commands import program, run
from tests.support.shared import REPOSITORY

SYSTEM_PYTHON = "/usr/bin/python3"


def requirements_on_a_jetson(*extras):
    board = {"platform_machine": "aarch64", "platform_release": "5.15.148-tegra"}
    return [
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, requires("pvpp"))
        if not needed.marker or any(needed.marker.evaluate(board | {"extra": e}) for e in extras)
    ]


def make_environment(python, folder, packages, *options):
    subprocess.run([python, "-m", "venv", *options, folder], check=True)
    pip = [folder / "bin/python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, *packages], check=True)
    subprocess.run([*pip, "--no-deps", "--editable", REPOSITORY], check=True)
    return folder / "bin/python"


@pytest.mark.parametrize(("python", "cuda", "glibc"), [("3.10", "cu12", 35), ("3.12", "cu13", 39)])
def test_the_runtime_resolves_to_aarch64_wheels_and_leaves_jetpacks_own(python, cuda, glibc):
    pytest.importorskip("uv")
    target = ("--python-version", python, "--python-platform", f"aarch64-manylinux_2_{glibc}")
    options = ("--only-binary", ":all:", "--python", sys.executable, "--no-annotate", "--no-header")
    wanted = "\n".join(requirements_on_a_jetson("runtime", cuda))
    resolved = run("uv", "pip", "compile", "-", *target, *options, stdin=None, input=wanted).stdout
    assert f"cuda-bindings=={cuda[2:]}." in resolved
    assert not [name for name in ("opencv", "tensorrt", "onnxruntime", "torch") if name in resolved]


def test_a_csi_camera_is_asked_for_its_size_and_rate():
    pipeline = gstreamer_pipeline("csi://1", CameraSettings(1280, 720, 60))
    assert pipeline.startswith("nvarguscamerasrc sensor-id=1 ! ")
    assert "width=1280,height=720,framerate=60/1" in pipeline


READ_A_RED_PIPELINE = """
from pvpp_runtime.sources import open_source
pipeline = "videotestsrc num-buffers=5 pattern=red ! video/x-raw,format=BGRx,width=64,height=48"
(take,) = open_source("gst:" + pipeline).takes()
images = [frame.content for frame in take.frames]
print([(image.order, image.pixels.shape, image.pixels[0, 0].tolist()) for image in images])
"""


@pytest.mark.slow
def test_a_gstreamer_source_works_with_the_systems_own_opencv_and_numpy(tmp_path):
    has_gstreamer = "import cv2; assert cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER)"
    if subprocess.run([program(SYSTEM_PYTHON), "-c", has_gstreamer]).returncode:
        pytest.skip("needs the system's OpenCV, with GStreamer")
    packages = requirements_on_a_jetson("runtime")
    python = make_environment(SYSTEM_PYTHON, tmp_path, packages, "--system-site-packages")
    assert not [*tmp_path.glob("lib/*/site-packages/numpy"), *tmp_path.glob("lib/*/*/cv2")]
    printed = subprocess.check_output([python, "-c", READ_A_RED_PIPELINE], text=True)
    assert printed.splitlines()[-1] == str([("bgr", (48, 64, 3), [0, 0, 255])] * 5)


@pytest.mark.slow
def test_the_runtimes_tests_pass_with_jetpack_6s_python_numpy_and_opencv(toy_export, tmp_path):
    from pvpp_export.graphs.simulator import with_single_quantizers

    # The stand-in device runs graphs in that Python's onnxruntime, which needs this rewrite.
    toy_bundle = toy_export.write_bundle(tmp_path / "bundle", with_single_quantizers)
    jetpack = ["numpy==1.21.6", "opencv-python-headless==4.8.0.74"]
    testing = ["hypothesis", "onnxruntime>=1.20", "pytest"]
    packages = [*requirements_on_a_jetson("runtime", "cu12"), *jetpack, *testing]
    python = make_environment(program("python3.10"), tmp_path, packages)
    folders = [f"tests/{name}" for name in ("sdk", "runtime", "bench", "tensorrt", "gpu")]
    line = [
        python,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "--ignore=tests/runtime/test_surface.py",
        f"--toy-bundle={toy_bundle}",
        *folders,
    ]
    assert subprocess.run(line, cwd=REPOSITORY).returncode == 0
