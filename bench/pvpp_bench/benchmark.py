"""The benchmark's steps, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from pvpp import Frame
from pvpp.options import Request
from pvpp_bench.data import RecordedFootage
from pvpp_bench.data.footage import Footage, RecordedTake, frames_of
from pvpp_bench.data.sampling import evenly, thin
from pvpp_bench.metrics.accuracy import Accuracy, AccuracyTally
from pvpp_bench.metrics.differences import Difference, judge
from pvpp_bench.report.model import Report, ServerCosts
from pvpp_bench.speed import load, mlperf, power, timing
from pvpp_bench.speed.latency import Percentiles
from pvpp_bench.speed.machine import describe_machine
from pvpp_bench.speed.replay import Replay
from pvpp_bench.speed.sensors import find_sensors
from pvpp_bench.subject import BLANK_CROP, Subject
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.manifest import Floor, Weights
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.pipeline import Models, Pipeline
from pvpp_runtime.steps.crop import CroppedFrame


@dataclass(frozen=True)
class BenchmarkSize:
    judged_frames: int
    timed_frames: int
    """For the figures that budgets apply to. A p99 needs 100 samples, and its interval 368."""
    compared_frames: int
    """For the other precisions, and the stages."""
    seconds: float
    """Of each run under load."""
    more_clients: tuple[int, ...]
    """The numbers of clients to try after one."""
    mlperf: bool
    scored_recordings: int | None = None
    every: int = 1
    """One frame in so many of the footage is read."""


FULL = BenchmarkSize(600, 400, 100, seconds=6, more_clients=(2, 4, 8), mlperf=True)
QUICK = BenchmarkSize(60, 100, 15, seconds=0.5, more_clients=(), mlperf=False, scored_recordings=12)


def run_benchmark(
    subject: Subject, footage: Sequence[Footage], floor: Floor, size: BenchmarkSize, fps: float
) -> tuple[Report, list[Difference]]:
    """Measure `subject`. The report holds no verdict yet: see `with_verdict`."""
    info, reference, backend = subject.estimator.info(), subject.reference, subject.backend
    network, replay = subject.networks[info.precision], Replay()

    judged, accuracy = _read_footage(subject, network, footage, replay, size)
    standards = (reference.network, reference.student) if reference else (network, None)
    agreements, with_student, worst = judge(subject.networks, *standards, judged)

    crops = [frame.crops[0].pixels for frame in judged] or [BLANK_CROP]
    times = timing.time_networks({"network": network}, crops, size.timed_frames)
    if len(subject.networks) > 1:
        named = {f"network_{precision}": each for precision, each in subject.networks.items()}
        times |= timing.time_networks(named, crops, size.compared_frames)
    frames, seconds = replay.jpeg(), size.seconds
    frame_times, stages = _time_frames(subject, replay.raw(), frames, size)

    sensors = find_sensors(backend.is_gpu) if backend else None
    meters = sensors if seconds >= power.POWER_SECONDS else None
    with power.sampling(meters) as samples:
        throughput = [load.measure_throughput(subject.connect, frames, 1, seconds)]
    for clients in track(size.more_clients, "Adding clients") if size.more_clients else ():
        throughput.append(load.measure_throughput(subject.connect, frames, clients, seconds))
    camera = load.measure_camera(subject.connect, frames, fps, seconds)
    notes, scenarios = [], {}
    try:
        if size.mlperf:
            scenarios = mlperf.run_scenarios(network, crops, times["network"].p50, seconds)
    except ImportError:
        notes.append("MLPerf's scenarios need `pip install mlcommons-loadgen`, and a compiler.")
    if sensors and not meters:
        notes.append(
            f"Power isn't measured, as meters need --seconds {power.POWER_SECONDS} or more."
        )
    if not replay.saw_a_hand:
        notes.append("No hand was seen, so frames were timed blank, and the network ran on none.")

    rate = throughput[0].frames_per_second
    return Report(
        failures=[],
        notes=notes,
        time=datetime.now(timezone.utc).replace(microsecond=0),
        pvpp_version=info.version,
        backend=info.backend,
        backend_version=backend.version if backend else None,
        precision=info.precision,
        device=info.device,
        remote=backend is None,
        machine=describe_machine(sensors),
        weights=reference.bundle.manifest.weights
        if reference
        else Weights(name=info.weights, sha256=info.weights_sha256),
        weights_notice=info.weights_notice,
        data=[part.name for part in footage],
        every=size.every,
        floor=floor,
        agreement=agreements[info.precision],
        agreement_by_precision=agreements,
        fp32_agreement_by_precision=with_student,
        accuracy=accuracy,
        timed_frame_size=replay.size,
        latency_ms=times | frame_times,
        stages_ms=stages,
        throughput=throughput,
        camera=camera,
        mlperf=scenarios,
        server=_server_costs(subject),
        power=power.summarize(meters.covers, samples, rate) if meters else None,
    ), worst


def _read_footage(
    subject: Subject,
    network: Runner,
    footage: Sequence[Footage],
    replay: Replay,
    size: BenchmarkSize,
) -> tuple[list[CroppedFrame], Accuracy | None]:
    """Track the hands once: to fill `replay`, to draw frames to judge by, and to score labels."""
    if not (reference := subject.reference):
        for take in (take for part in footage for take in part.takes()):
            for number, frame in enumerate(frames_of(take, size.every)):
                replay.add(
                    frame, bool(subject.estimator.estimate(frame, maps=False).hands), not number
                )
                if replay.is_complete:
                    return [], None
        return [], None
    recordings = [r for p in footage if isinstance(p, RecordedFootage) for r in p.recordings]
    scored = set(evenly(recordings, size.scored_recordings or len(recordings)))
    weights = reference.bundle.manifest.weights
    tally = AccuracyTally(network, reference.network, weights.contact_from_map)

    def frames_with_hands(part: Footage) -> Iterator[CroppedFrame]:
        for take in part.takes():
            recording = take.recording if isinstance(take, RecordedTake) else None
            score = (
                tally.scorer(recording, size.every) if recording and recording in scored else None
            )
            pipeline = Pipeline(Models(reference.hand_models))
            for frame in frames_of(take, size.every):
                cropped = pipeline.prepare(Request(frame)).cropped
                replay.add(frame, bool(cropped.crops), starts_take=not cropped.number)
                if score:
                    score(cropped)
                if cropped.crops:
                    yield cropped

    # Sampling can leave as few as half of what it is asked for.
    share = max(min(2 * size.judged_frames, FULL.judged_frames) // (len(footage) or 1), 1)
    drawn = [frame for part in footage for frame in thin(frames_with_hands(part), share)]
    return evenly(drawn, size.judged_frames), tally.accuracy()


def _time_frames(
    subject: Subject, raw_frames: Sequence[Frame], jpegs: Sequence[Frame], size: BenchmarkSize
) -> tuple[dict[str, Percentiles], dict[str, Percentiles]]:
    """Return the times of raw frames and of JPEGs, and the stages of the JPEGs."""
    local = subject.estimator if isinstance(subject.estimator, LocalEstimator) else None
    raw, _ = timing.time_frames(local, subject.connect, raw_frames, size.timed_frames)
    jpeg, stages = timing.time_frames(local, subject.connect, jpegs, size.compared_frames)
    stages |= {"wire": jpeg.pop("wire")} if stages else {}
    return raw | {f"{name}_jpeg": times for name, times in jpeg.items()}, stages


def _server_costs(subject: Subject) -> ServerCosts | None:
    if not subject.process or subject.first_result_seconds is None:
        return None
    return ServerCosts(
        ready_seconds=subject.process.ready_seconds,
        first_result_seconds=subject.first_result_seconds,
        peak_memory_mb=subject.process.peak_memory_mb(),
    )
