"""The peers' ways from one crop to its map, each with its best ordinary settings."""

import copy
import os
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

from pvpp import Contact
from pvpp.paper import CROP_SIZE, RGB_MEAN, RGB_STD
from pvpp_runtime.steps.network import NetworkOutput

Crop = NDArray[np.uint8]
Peer = Callable[[Crop], NetworkOutput]

EAGER = "eager PyTorch"
NNCF = "NNCF with OpenVINO"


def all_peers(network: torch.nn.Module, crops: Sequence[Crop], folder: Path) -> dict[str, Peer]:
    """The quantizers calibrate on `crops`. The plain graph is left in `folder`, as fp32.onnx."""
    graph, core = folder / "fp32.onnx", openvino.Core()
    example = (torch.zeros(1, 3, CROP_SIZE, CROP_SIZE),)
    torch.onnx.export(network, example, graph, external_data=False, verbose=False)
    floats = (
        ["f32", "bf16"]
        if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        else ["f32"]
    )
    quantized = nncf.quantize(core.read_model(graph), nncf.Dataset(crops, normalize))
    return {
        EAGER: eager(network),
        "onnxruntime fp32": on_onnxruntime(graph),
        "onnxruntime INT8": on_onnxruntime(quantize_for_onnxruntime(graph, crops)),
        **{
            f"OpenVINO {name}": on_openvino(
                core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": name})
            )
            for name in floats
        },
        NNCF: on_openvino(core.compile_model(quantized, "CPU")),
    }


def normalize(crop: Crop) -> NDArray[np.float32]:
    mean, std = np.float32(RGB_MEAN)[:, None, None], np.float32(RGB_STD)[:, None, None]
    planes = crop.transpose(2, 0, 1).astype(np.float32, order="C")
    return ((planes - 255 * mean) / (255 * std))[None]


def reading(bin_logits: NDArray[np.float32], label_logits: NDArray[np.float32]) -> NetworkOutput:
    bins = torch.from_numpy(bin_logits[0]).max(dim=0).indices.to(torch.uint8).numpy()
    labels = torch.from_numpy(label_logits[0]).sigmoid().tolist()
    return NetworkOutput(bins, Contact(*labels[:5], *labels[6:]))


def eager(network: torch.nn.Module) -> Peer:
    """The authors also run their domain head, which has the label head's shape."""
    domain_head = copy.deepcopy(network.bottleneck_logits_model)

    @torch.no_grad()
    def run(crop: Crop) -> NetworkOutput:
        features = network.encoder(torch.from_numpy(normalize(crop)))
        bin_logits = network.segmentation_head(network.decoder(features))
        domain_head(features[-1])
        return reading(bin_logits.numpy(), network.bottleneck_logits_model(features[-1]).numpy())

    return run


def quantize_for_onnxruntime(graph: Path, crops: Sequence[Crop]) -> Path:
    """uint8 activations and weights per channel take half the time of its defaults."""

    class Reader(quantization.CalibrationDataReader):
        batches = ({"normalized": normalize(crop)} for crop in crops)

        def get_next(self) -> dict[str, NDArray[np.float32]] | None:
            return next(self.batches, None)

    quantized = graph.with_name("onnxruntime-int8.onnx")
    quantization.quantize_static(
        graph, quantized, Reader(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    return quantized


def on_onnxruntime(graph: Path) -> Peer:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options)
    return lambda crop: reading(*session.run(None, {"normalized": normalize(crop)}))


def on_openvino(model: openvino.CompiledModel) -> Peer:
    request = model.create_infer_request()
    return lambda crop: reading(
        *request.infer(normalize(crop), share_inputs=True, share_outputs=True).to_tuple()
    )
