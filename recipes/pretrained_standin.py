"""Makes a stand-in that is as hard to quantize as weights that began on ImageNet.

ImageNet's ResNet-50 stays frozen, with its dead channels and outliers, under the paper's decoder,
which learns the first stand-in's maps. Like that one, it measures no pressure.

python recipes/pretrained_standin.py STANDIN OUTPUT.safetensors FOOTAGE...
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

from pvpp_bench.data import open_footage
from pvpp_export.weights.checkpoint import load_checkpoint, save_checkpoint
from pvpp_runtime.bundle.manifest import Floor
from pvpp_runtime.sources import CameraSettings
from pvpp_train.distill import DistillSettings, distill
from pvpp_train.recipe import DISTILLING
from pvpp_train.start import new_network

ENCODER = "tu-resnet50.a1_in1k"
RECIPE = replace(DISTILLING, steps=500, batch=4, freeze_statistics=True)
VIEWS = 600


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    standin, output, *specs = sys.argv[1:]
    network = new_network(ENCODER, imagenet=True, seed=0)
    network.encoder.requires_grad_(False)
    footage = [open_footage(spec, CameraSettings()) for spec in specs]
    settings = DistillSettings(
        load_checkpoint(Path(standin)),
        footage,
        VIEWS,
        hold_out=0.02,
        floor=Floor(contact_iou=0.2, volumetric_iou=0.2, peak_f1=0.5),
    )
    distill(network, settings, RECIPE, Path(output), crops=None)
    # Without its teacher, it is judged against its own fp32, as the authors' weights are.
    save_checkpoint(Path(output), network, simulated=False)


if __name__ == "__main__":
    main()
