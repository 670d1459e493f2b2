"""Small inputs that ask for great work are refused by name, within a cap on memory and time."""

import hashlib
import io
import json
import multiprocessing
import pickle
import resource
import struct
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import pvpp_runtime
from pvpp import Frame, PvppError
from pvpp._transport import wire
from pvpp.v1 import pressure_pb2 as pb
from pvpp_bench.data.force import read_force_kpa
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.surface import Surface
from tests.support.media import encode, png_declaring, quadrants

pytestmark = pytest.mark.filterwarnings("ignore")

CPU_SECONDS, MEGABYTES = 10, 700


def refusal(read, *arguments):
    """Return the error's words, from a process of its own, which a crash or a cap would end."""
    context = multiprocessing.get_context("fork")
    outcome = context.SimpleQueue()

    def attempt():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        torch.set_num_threads(1)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        with pytest.raises(PvppError) as failure:
            read(*arguments)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 1024 * MEGABYTES
        outcome.put(str(failure.value)[:2000])

    process = context.Process(target=attempt)
    process.start()
    process.join()
    assert process.exitcode == 0
    return outcome.get()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def as_checkpoint(pickled):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("w/data.pkl", pickled)
        archive.writestr("w/version", "3")
    return file.getvalue()


PICKLES = {
    "a key that doubles 99 times": b"\x80\x02})" + b"q\0h\0\x86" * 99 + b"Ns.",
    "a key nested 300,000 deep": b"\x80\x02})" + b"\x85" * 300_000 + b"Ns.",
    "a far slot in the memo": b"\x80\x02Nr" + struct.pack("<I", 100_000_000) + b".",
    "two million steps": b"\x80\x02](" + b"N" * 2_000_000 + b"e.",
    "raw memory": b"\x80\x02cbuiltins\nbytearray\nJ" + struct.pack("<i", 1_500_000_000) + b"\x85R.",
}


@pytest.mark.parametrize("kind", ["force", "zipped checkpoint", "old checkpoint"])
@pytest.mark.parametrize("bomb", PICKLES)
def test_a_pickle(tmp_path, kind, bomb):
    data = as_checkpoint(PICKLES[bomb]) if kind.startswith("zipped") else PICKLES[bomb]
    (tmp_path / "a.pkl").write_bytes(data)
    said = refusal(read_force_kpa if kind == "force" else load_checkpoint, tmp_path / "a.pkl")
    assert "too large or too deeply nested" in said or "raw memory" in said


def test_a_checkpoint_that_unpacks_to_far_more(tmp_path):
    members = {"w/data.pkl": pickle.dumps({}, 2), "w/version": "3", "w/data/0": bytes(2**24)}
    (tmp_path / "w.pth").write_bytes(zipped(**members))
    assert "unpacks to over" in refusal(load_checkpoint, tmp_path / "w.pth")


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [("tu-regnety_2560", "too small for the encoder"), ("tu-hf-hub:a/b", "unknown encoder")],
)
def test_a_checkpoint_that_names_a_huge_encoder_or_one_to_fetch(tmp_path, encoder, cause):
    head = {"segmentation_head.0.weight": torch.zeros(1)}
    safetensors.torch.save_file(head, tmp_path / "w", {"encoder": encoder})
    assert cause in refusal(load_checkpoint, tmp_path / "w")


def test_a_sensors_png(tmp_path):
    (tmp_path / "a.png").write_bytes(png_declaring(9000, 9000))
    assert "cells" in refusal(read_force_kpa, tmp_path / "a.png")


def test_a_forecaster():
    assert "too large" in refusal(Forecaster.from_bytes, zipped(a=bytes(2**25)), "it")


def test_a_jpeg_with_thousands_of_scans():
    data = bytearray(encode(np.zeros((8, 8), np.uint8), "JPEG", progressive=True))
    struct.pack_into(">2H", data, data.index(b"\xff\xc2") + 5, 8000, 8000)
    scans = data[data.rindex(b"\xff\xda") : -2] * 20_000
    assert "progressive scans" in refusal(decode, Frame.encoded(data[:-2] + scans + data[-2:]))


def test_a_small_tiff_with_a_huge_tile():
    tags = {256: 8, 257: 8, 258: 8, 259: 8, 262: 1, 322: 40_000, 323: 40_000, 324: 8, 325: 9}
    table = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    data = b"II*\0" + struct.pack("<IH", 8, len(tags)) + table + bytes(4)
    assert "too large" in refusal(decode, Frame.encoded(data))


def test_a_video_of_huge_frames(tmp_path):
    data = bytearray(encode(quadrants(), "JPEG"))
    struct.pack_into(">2H", data, data.index(b"\xff\xc0") + 5, 16_000, 16_000)
    (tmp_path / "a.mjpeg").write_bytes(data * 9)
    assert "a.mjpeg" in refusal(list, open_source(tmp_path / "a.mjpeg").frames())


@pytest.mark.parametrize(
    ("content", "cause"), [(b"[" * 60_000, "nested too deeply"), (bytes(2**21), "is over")], ids=len
)
def test_a_manifest_or_a_surface(tmp_path, content, cause):
    (path := tmp_path / "manifest.json").write_bytes(content)
    assert cause in refusal(Bundle.open, tmp_path)
    assert cause in refusal(Surface.open, path)


def test_a_bundles_file_that_never_ends(bundle_copy):
    bundle = Bundle.open(bundle_copy)
    file = bundle.manifest.graphs[0].file
    (bundle_copy / file.name).unlink()
    (bundle_copy / file.name).symlink_to("/dev/zero")
    assert "no plain file" in refusal(bundle.read, file)


@pytest.mark.parametrize(("content", "cause"), [(b"text", "can't load"), (None, "no palm graph")])
def test_a_graph_that_is_none_or_another_with_the_right_checksum(
    bundle_copy, any_backend, content, cause
):
    bundle = Bundle.open(bundle_copy)
    content = content or bundle.read(bundle.graph("landmarks", "cpu").file)
    (bundle_copy / "other.onnx").write_bytes(content)
    manifest = bundle.manifest.model_dump(mode="json")
    digest = hashlib.sha256(content).hexdigest()
    manifest["graphs"][0]["file"] = {"name": "other.onnx", "sha256": digest}
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(PvppError, match=f"other.onnx.*{cause}|{cause}.*other.onnx"):
        pvpp_runtime.load(bundle_copy, backend=any_backend.name, precision="int8")


def test_a_reply_with_thousands_of_maps():
    runs = wire.encode_map(np.zeros((448, 448), np.uint8))
    hand = pb.Hand(box={"x1": 1, "y1": 1}, landmarks=[{}] * 21, pressure_map=runs)
    assert "malformed" in refusal(
        wire.decode_result, pb.Result(width=1, height=1, hands=[hand] * 9000)
    )
