"""Finishes the trained weights, shrinks them and a simulated clip, and puts them into the packages.

python recipes/package_demo.py FIRST_WEIGHTS SECOND_WEIGHTS CLIP
"""

import sys
from pathlib import Path

import av

from pvpp.paper import FIRST_CONTACT_BIN
from pvpp_export.weights.checkpoint import load_checkpoint, save_checkpoint
from pvpp_export.weights.named import DEMO_WEIGHTS
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.contact import LOG_ODDS_PER_MARGIN

# Training shows far more touches than a desk does, which makes the network too eager.
CAUTION_LOG_ODDS = 0.5


def main() -> None:
    first, second, clip = map(Path, sys.argv[1:])
    package_weights(first, second)
    package_clip(clip)


def package_weights(first: Path, second: Path) -> None:
    """Average the two stages, which does better on real hands than either."""
    earlier, network = load_checkpoint(first).network.state_dict(), load_checkpoint(second).network
    for name, tensor in network.state_dict().items():
        # Only the second stage trains the label head.
        if tensor.is_floating_point() and not name.startswith("bottleneck_logits_model."):
            tensor.lerp_(earlier[name], 0.5)
    bias = network.segmentation_head[0].state_dict()["bias"]
    bias[FIRST_CONTACT_BIN:] -= CAUTION_LOG_ODDS / LOG_ODDS_PER_MARGIN
    save_checkpoint(DEMO_WEIGHTS, network, simulated=True, contact_from_map=True, half=True)


def package_clip(clip: Path) -> None:
    (sample,) = open_source("sample").files
    with av.open(clip) as source, av.open(sample, "w", options={"movflags": "faststart"}) as small:
        original = source.streams.video[0]
        stream = small.add_stream("libx264", 30, {"preset": "slow", "crf": "22.5"})
        for name in ("width", "height", "colorspace"):
            setattr(stream.codec_context, name, getattr(original.codec_context, name))
        for frame in source.decode(original):
            frame.pict_type = av.video.frame.PictureType.NONE
            small.mux(stream.encode(frame))
        small.mux(stream.encode(None))


if __name__ == "__main__":
    main()
