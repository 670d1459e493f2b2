"""Scores a network on stored crops, before, during and after a fit."""

from collections.abc import Sequence

import numpy as np

from pvpp import Box
from pvpp.paper import BIN_PRESSURE_KPA
from pvpp_bench.metrics.fingers import FingerTally
from pvpp_bench.metrics.scores import Tally
from pvpp_export.weights.network import Network
from pvpp_runtime.parts.skeleton import distances_between
from pvpp_runtime.steps.network import run_network
from pvpp_runtime.steps.peaks import contact_patches
from pvpp_train.devices import Worker
from pvpp_train.inference import TorchRunner
from pvpp_train.progress import Row
from pvpp_train.store import Store

_UNIT_SQUARE = Box(0, 0, 1, 1)


def validate(store: Store, ids: Sequence[int], worker: Worker, network: Network) -> Row:
    """Maps are scored where there is a sensor, and each finger wherever there is a label."""
    maps, fingers = Tally(), FingerTally()
    with TorchRunner(network, worker) as runner:
        for example in (store.read([each])[0] for each in ids):
            (output,) = run_network(runner, [example.pixels])
            if example.bins is not None:
                maps.add([BIN_PRESSURE_KPA[example.bins]], [output.bins])
            if example.fingertips is not None:
                centres = [patch.centre for patch in contact_patches(output.bins, _UNIT_SQUARE)]
                distances = distances_between(np.reshape(centres, (-1, 2)), example.fingertips)
                fingers.add(example.label, distances.argmin(axis=1).tolist())
    return maps.scores().ratios() | fingers.ratios()
