"""Makes the probe that an engine must reproduce, from drawn pictures and never a user's frames."""

import itertools

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp_export.graphs.graph import Graph
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.bundle.probe import Probe, relative_error, run_singly

_CANDIDATES = 10
_PRESSED_PIXELS = 100
_NOISE_MARGIN = 2
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.05, 0.5


def make_probe(graph: Graph, fp32: Graph, backend: CpuBackend) -> Probe:
    """Return a probe of `graph`, which is `fp32` or a lower precision of it.

    An engine rounds in its own order, so it may stray from its graph about as far as that strays
    from fp32. Of several drawings, the pair is taken that shows pressure, if any does, and on which
    swapped colours stand out most from that noise.
    """
    main = graph.outputs[0].name
    with backend.open(graph.to_bytes()) as runner:
        pictures = np.stack([_drawing(seed, runner.item_shape[0]) for seed in range(_CANDIDATES)])
        outputs = run_singly(runner, pictures)
        swapped = run_singly(runner, pictures[..., ::-1])[main]
    exact = expected = outputs[main]
    if graph is not fp32:
        with backend.open(fp32.to_bytes()) as runner:
            exact = run_singly(runner, pictures)[main]
    bins = outputs.pop("bins", np.zeros(_CANDIDATES))

    def tolerance(pair: list[int]) -> float:
        noise = relative_error(exact[pair], expected[pair])
        return float(np.clip(_NOISE_MARGIN * noise, _LEAST_TOLERANCE, _MOST_TOLERANCE))

    def merit(pair: list[int]) -> tuple[bool, float]:
        contrast = relative_error(swapped[pair], expected[pair]) / tolerance(pair)
        return contrast > 2 and int(np.count_nonzero(bins[pair])) >= _PRESSED_PIXELS, contrast

    best = max(map(list, itertools.combinations(range(_CANDIDATES), 2)), key=merit)
    return Probe(pictures[best], {name: o[best] for name, o in outputs.items()}, tolerance(best))


def _drawing(seed: int, size: int) -> NDArray[np.uint8]:
    """Draw something like a hand on a mottled surface, so that the networks have work to do."""
    rng = np.random.default_rng(seed)
    mottle = rng.uniform(40, 200, 3) + rng.normal(0, 18, (7, 7, 3))
    picture = cv2.resize(mottle, (size, size), interpolation=cv2.INTER_CUBIC)
    skin = np.array([225, 165, 135]) * rng.uniform(0.55, 1.05)
    heading = rng.uniform(0, 2 * np.pi)

    def point(angle: float, distance: float) -> list[int]:
        offset = distance * np.array([np.cos(heading + angle), np.sin(heading + angle)])
        return [round(value) for value in size * (0.5 + offset)]

    limbs = [(point(np.pi, 0.6), point(np.pi, 0.1), 0.2), (point(np.pi, 0.1), point(0, 0), 0.27)]
    for angle in np.linspace(-0.9, 0.9, 5):
        limbs.append((point(angle, 0.08), point(angle, rng.uniform(0.26, 0.36)), 0.06))
    for shade, slimming in ((0.7, 1), (0.88, 0.8), (1, 0.5)):
        for start, end, width in limbs:
            cv2.line(picture, start, end, (skin * shade).tolist(), round(size * width * slimming))
    blurred = np.asarray(cv2.GaussianBlur(picture, (0, 0), size / 300))
    return np.clip(blurred, 0, 255).astype(np.uint8)
