"""Times one crop to one map in pvpp and in its peers, in turn, with each one's agreement with fp32.

python bench/peers/crop_to_map.py CHECKPOINT BUNDLE --calib SOURCE... --data SOURCE...
"""

from __future__ import annotations

import argparse
import copy
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from numpy.typing import NDArray
from onnxruntime import quantization

import pvpp_runtime
from pvpp import Contact
from pvpp.paper import CROP_SIZE, RGB_MEAN, RGB_STD
from pvpp_bench import agreement, latency
from pvpp_bench.dataset import open_footage
from pvpp_bench.sampling import evenly, sample_frames
from pvpp_export.checkpoint import load_checkpoint
from pvpp_export.footage import divide_footage
from pvpp_runtime.pipeline import CroppedFrame
from pvpp_runtime.pressure import Reading, read_pressure
from pvpp_runtime.sources import CameraSettings, open_source

Crop = NDArray[np.uint8]
Peer = Callable[[Crop], Reading]

NNCF = "NNCF with OpenVINO"


def normalize(crop: Crop) -> NDArray[np.float32]:
    mean, std = np.float32(RGB_MEAN)[:, None, None], np.float32(RGB_STD)[:, None, None]
    planes = crop.transpose(2, 0, 1).astype(np.float32, order="C")
    return ((planes - 255 * mean) / (255 * std))[None]


def reading(bin_logits: NDArray[np.float32], label_logits: NDArray[np.float32]) -> Reading:
    bins = torch.from_numpy(bin_logits[0]).max(dim=0).indices.to(torch.uint8).numpy()
    labels = torch.from_numpy(label_logits[0]).sigmoid().tolist()
    return Reading(bins, Contact(*labels[:5], *labels[6:]))


def eager(network: torch.nn.Module) -> Peer:
    """The authors also run their domain head, which has the label head's shape."""
    domain_head = copy.deepcopy(network.bottleneck_logits_model)

    @torch.no_grad()
    def run(crop: Crop) -> Reading:
        features = network.encoder(torch.from_numpy(normalize(crop)))
        bin_logits = network.segmentation_head(network.decoder(features))
        domain_head(features[-1])
        return reading(bin_logits.numpy(), network.bottleneck_logits_model(features[-1]).numpy())

    return run


def onnxruntime_int8(graph: Path, crops: Sequence[Crop]) -> Peer:
    """Its best ordinary settings: uint8 activations, and weights per channel."""

    class Reader(quantization.CalibrationDataReader):
        batches = ({"normalized": normalize(crop)} for crop in crops)

        def get_next(self) -> dict[str, NDArray[np.float32]] | None:
            return next(self.batches, None)

    quantized = graph.with_name("int8.onnx")
    quantization.quantize_static(
        graph, quantized, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(quantized, options)
    return lambda crop: reading(*session.run(None, {"normalized": normalize(crop)}))


def stock_nncf(graph: Path, crops: Sequence[Crop]) -> Peer:
    core = openvino.Core()
    model = nncf.quantize(core.read_model(graph), nncf.Dataset(crops, normalize))
    request = core.compile_model(model, "CPU").create_infer_request()
    return lambda crop: reading(
        *request.infer(normalize(crop), share_inputs=True, share_outputs=True).to_tuple()
    )


def answers(peer: Peer, frames: Sequence[CroppedFrame]) -> list[agreement.FrameAnswers]:
    return [[agreement.Answer.of(crop, peer(crop.pixels)) for crop in f.crops] for f in frames]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--calib", action="append", required=True)
    parser.add_argument("--data", action="append", required=True)
    parser.add_argument("--student", type=Path, help="a bundle distilled from the checkpoint")
    parser.add_argument("--frames", type=int, default=150, help="how many to judge by")
    arguments = parser.parse_args()

    ours = pvpp_runtime.load(arguments.bundle, backend="openvino", precision="int8")
    ours_ort = pvpp_runtime.load(arguments.bundle, backend="onnxruntime", precision="int8")
    footage = [open_footage(spec, CameraSettings()) for spec in arguments.calib]
    crops = divide_footage(ours.hand_models, footage).calibration
    takes = (take for spec in arguments.data for take in open_source(spec).takes())
    frames = sample_frames(ours.hand_models, takes, arguments.frames)

    network = load_checkpoint(arguments.checkpoint).network
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch) / "fp32.onnx"
        example = (torch.zeros(1, 3, CROP_SIZE, CROP_SIZE),)
        torch.onnx.export(network, example, graph, external_data=False, verbose=False)
        peers: dict[str, Peer] = {
            "eager PyTorch": eager(network),
            "onnxruntime INT8": onnxruntime_int8(graph, crops),
            NNCF: stock_nncf(graph, crops),
            "pvpp, onnxruntime": lambda crop: read_pressure(ours_ort.network, [crop])[0],
            "pvpp, OpenVINO": lambda crop: read_pressure(ours.network, [crop])[0],
        }
    if arguments.student:
        student = pvpp_runtime.load(arguments.student, backend="openvino", precision="int8")
        peers["student, OpenVINO"] = lambda crop: read_pressure(student.network, [crop])[0]

    # A peer runs twice in its turn and the second run counts, so the one before can't disturb it.
    turns = {key: peer for name, peer in peers.items() for key in (f"{name} (unused)", name)}
    times = latency.time_in_turn(turns, (frame.crops[0].pixels for frame in evenly(frames, 43)))
    references = answers(peers["eager PyTorch"], frames)
    print(f"\n{ours.info().device}, {os.cpu_count()} cores, {len(frames)} frames")
    print(f"{'':20} median ms  NNCF/this  contact IoU  volumetric IoU  peak F1")
    for name, peer in peers.items():
        judged = references if name == "eager PyTorch" else answers(peer, frames)
        found, median = agreement.compare(references, judged), times[name].p50
        print(
            f"{name:20} {median:9.1f} {times[NNCF].p50 / median:10.2f} {found.contact_iou:12.4f} "
            f"{found.volumetric_iou:15.4f} {found.peak_f1:8.4f}"
        )


if __name__ == "__main__":
    main()
