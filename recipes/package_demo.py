"""Shrinks trained weights and a simulated clip, and puts them into the packages.

python recipes/package_demo.py WEIGHTS CLIP
"""

import sys
from pathlib import Path

import av

from pvpp_export.weights.checkpoint import load_checkpoint, save_checkpoint
from pvpp_export.weights.named import DEMO_WEIGHTS
from pvpp_runtime.sources import open_source


def main() -> None:
    weights, clip = map(Path, sys.argv[1:])
    checkpoint = load_checkpoint(weights)
    save_checkpoint(
        DEMO_WEIGHTS,
        checkpoint.network,
        simulated=checkpoint.weights.simulated,
        contact_from_map=checkpoint.weights.contact_from_map,
        half=True,
    )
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
