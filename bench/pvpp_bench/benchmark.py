"""The benchmark: is this bundle right on this machine, and how fast is it?"""

from __future__ import annotations

import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

import pvpp
from pvpp import BackendError, Frame
from pvpp.paper import CROP_SIZE
from pvpp_bench import agreement, latency
from pvpp_bench.accuracy import measure_accuracy
from pvpp_bench.dataset import RecordedFootage
from pvpp_bench.report import Report
from pvpp_bench.sampling import evenly, sample_frames
from pvpp_runtime.backends import Backend, Runner
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.capture import WHAT_TO_RECORD
from pvpp_runtime.commands.footage import Footage
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.decoding import decode
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.hands import HandModels
from pvpp_runtime.manifest import PRECISIONS, Floor
from pvpp_runtime.pipeline import CroppedFrame, Cropper
from pvpp_runtime.precision import contenders
from pvpp_runtime.pressure import read_pressure
from pvpp_runtime.server import Server
from pvpp_runtime.sources import CameraSettings, Take

_log = logging.getLogger(__name__)

_MAX_REPLAY_BYTES = 2**28
_BLANK = np.zeros((CameraSettings.height, CameraSettings.width, 3), np.uint8)


@dataclass(frozen=True)
class Effort:
    judged_frames: int
    timed_frames: int
    scored_recordings: int | None = None


FULL = Effort(judged_frames=600, timed_frames=200)
QUICK = Effort(judged_frames=60, timed_frames=30, scored_recordings=12)


def run_benchmark(
    bundle: Bundle,
    backend: Backend,
    precision: str,
    footage: Sequence[Footage],
    floor: Floor,
    effort: Effort,
) -> Report:
    """Judge `precision` against fp32 on `footage`, and time it. Without footage it can't pass."""
    with ExitStack() as stack:
        estimator = stack.enter_context(LocalEstimator(bundle, backend, precision))
        info = estimator.info()
        others = _other_precisions(bundle, backend, info.precision, stack)
        fp32 = (
            stack.enter_context(backend.load(bundle, bundle.reference(backend.target)))
            if bundle.manifest.weights.teacher
            else others.get("fp32", estimator.network)
        )
        replay = _Replay(estimator.hand_models, effort.timed_frames)
        share = max(FULL.judged_frames // max(len(footage), 1), 1)
        sampled = [
            frame
            for part in footage
            for frame in sample_frames(estimator.hand_models, replay.watch(part.takes()), share)
        ]
        judged = evenly(sampled, effort.judged_frames)
        measured = agreement.compare(
            (agreement.answer(fp32, frame) for frame in track(judged, "Comparing with fp32")),
            (agreement.answer(estimator.network, frame) for frame in judged),
        )
        recordings = [r for p in footage if isinstance(p, RecordedFootage) for r in p.recordings]
        scored = evenly(recordings, effort.scored_recordings or len(recordings))
        accuracy = measure_accuracy(estimator.hand_models, estimator.network, fp32, scored)
        frames = replay.frames or [Frame.rgb(_BLANK)]
        times = _time_networks(estimator.network, others, judged, effort)
        times |= _time_frames(estimator, frames, effort)
    image = decode(frames[0])
    where = "the footage" if footage else "no footage (give some with --data)"
    lacking = agreement.too_little_contact(measured.frames_with_contact, measured.frames, where)
    failures = [f"{lacking} {WHAT_TO_RECORD}"] if lacking else agreement.shortfalls(measured, floor)
    notes = []
    if not replay.frames:
        notes.append("No hand was seen, so frames were timed blank, and the network ran on none.")
    if fp32 is estimator.network:
        notes.append("fp32 is the reference, so its agreement is with itself.")
    network_ms = {name: times[f"network_{name}"].p50 for name in others}
    network_ms[info.precision] = times["network"].p50
    notes += [
        f"{lower} is slower than {higher} on this device."
        for lower, higher in itertools.combinations([p for p in PRECISIONS if p in network_ms], 2)
        if network_ms[lower] > network_ms[higher]
    ]
    return Report(
        passed=not failures,
        failures=failures,
        notes=notes,
        pvpp_version=pvpp.__version__,
        backend=backend.name,
        backend_version=backend.version,
        precision=info.precision,
        device=info.device,
        weights=bundle.manifest.weights,
        data=[part.name for part in footage],
        floor=floor,
        agreement=measured,
        accuracy=accuracy,
        timed_frame_size=(image.width, image.height),
        latency_ms=times,
    )


def _other_precisions(
    bundle: Bundle, backend: Backend, running: str, stack: ExitStack
) -> dict[str, Runner]:
    """Load the fp32 reference, and whatever else "auto" would time, bar the one `running`."""
    runners: dict[str, Runner] = {}
    reference = bundle.graph("pressure", backend.target, "fp32")
    for graph in dict.fromkeys([*contenders(bundle, backend), reference]):
        if graph.precision != running:
            try:
                runners[graph.precision] = stack.enter_context(backend.load(bundle, graph))
            except BackendError as error:
                if graph == reference:
                    raise
                _log.warning("%s isn't timed. %s", graph.precision, error)
    return runners


class _Replay:
    """Keeps a run of frames from the first hand on, since a camera can't be read twice."""

    def __init__(self, models: HandModels, most: int) -> None:
        self.frames: list[Frame] = []
        self._models = models
        self._most = most
        self._bytes = 0

    def watch(self, takes: Iterable[Take]) -> Iterator[Take]:
        for take in takes:
            yield take if self.frames else replace(take, frames=self._keeping(take.frames))

    def _keeping(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        cropper = Cropper(self._models)
        for frame in frames:
            room = len(self.frames) < self._most and self._bytes < _MAX_REPLAY_BYTES
            if room and (self.frames or cropper.crop(frame).crops):
                self.frames.append(replace(frame, capture_time_ns=None))
                self._bytes += decode(frame).pixels.nbytes
            yield frame


def _time_networks(
    network: Runner, others: dict[str, Runner], frames: Sequence[CroppedFrame], effort: Effort
) -> dict[str, latency.Percentiles]:
    crops = [frame.crops[0].pixels for frame in frames] or [_BLANK[:CROP_SIZE, :CROP_SIZE]]
    count = latency.WARM_UP + effort.timed_frames
    batches = ([crop] for crop in itertools.islice(itertools.cycle(crops), count))
    runners = {f"network_{name}": runner for name, runner in others.items()} | {"network": network}
    work = {name: functools.partial(read_pressure, runner) for name, runner in runners.items()}
    return latency.time_in_turn(work, track(batches, "Timing the network", count))


def _time_frames(
    estimator: LocalEstimator, frames: list[Frame], effort: Effort
) -> dict[str, latency.Percentiles]:
    count = latency.WARM_UP + effort.timed_frames
    # There and back, so that the hand never jumps and the tracker never has to search for it.
    replayed = itertools.islice(itertools.cycle(frames + frames[::-1]), count)
    with Server("127.0.0.1:0") as server:
        server.start(estimator)
        with (
            pvpp.connect(server.address) as client,
            latency.frame_by_frame(estimator) as local,
            latency.frame_by_frame(client) as remote,
        ):
            work = {"pipeline": local, "grpc": remote}
            return latency.time_in_turn(work, track(replayed, "Timing whole frames", count))
