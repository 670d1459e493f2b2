"""Times pvpp and all its peers in turn, in one run, with each network's agreement with fp32.

python bench/scripts/peers/campaign.py CHECKPOINT BUNDLE STUDENT_BUNDLE --mediapipe PYTHON \\
    --calib SOURCE... --data VIDEO...

PYTHON has the mediapipe package, which replaces OpenCV. It runs without a network, since the
package reports its use to Google. Whole frames come from the first VIDEO, scaled to 1080p.
"""

import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from networks import EAGER, NNCF, Peer, all_peers
from resized import resized
from typer import Option

import pvpp
import pvpp_runtime
from pvpp import Frame
from pvpp_bench.data import open_footage
from pvpp_bench.data.footage import as_jpeg
from pvpp_bench.data.sampling import sample_frames
from pvpp_bench.metrics import agreement
from pvpp_bench.speed import latency
from pvpp_bench.speed.replay import back_and_forth
from pvpp_bench.speed.server_process import ServerProcess
from pvpp_bench.speed.timing import time_frames
from pvpp_export.holdout import split_footage
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_runtime.commands.program import Program
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.sources import CameraSettings, open_source
from pvpp_runtime.steps.crop import CroppedFrame, crop, crop_box
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.network import run_network
from pvpp_runtime.storage.files import cache_folder

Work = dict[str, Callable[[int], object]]

OURS, STUDENT = "pvpp", "pvpp, distilled"
TIMED_FRAMES = 60


def as_peer(estimator: LocalEstimator) -> Peer:
    return lambda pixels: run_network(estimator.network, [pixels])[0]


def authors_pipeline(
    python: str, eager: Peer, raw: Sequence[Frame], jpeg: Sequence[Frame], stack: ExitStack
) -> Work:
    """mediapipe, the crop and the eager network. It stops at the map, where ours go on."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "frames.npy")
    np.save(path, [decode(frame).pixels for frame in raw])
    script = Path(__file__).with_name("landmarker.py")
    line = ["unshare", "-rn", python, script, cache_folder("mediapipe"), path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    trackers = [stack.enter_context(subprocess.Popen(line, text=True, **pipes)) for _ in range(2)]

    def from_raw(index: int, tracker: subprocess.Popen[str] = trackers[0]) -> object:
        print(index, file=tracker.stdin, flush=True)
        landmarks, image = json.loads(tracker.stdout.readline()), decode(raw[index])
        whole = [(0, 0), (image.width, image.height)]  # What they crop when they find no hand.
        return eager(crop(image, crop_box(np.array(landmarks or whole), image.width, image.height)))

    def from_jpeg(index: int) -> object:
        cv2.imdecode(np.frombuffer(jpeg[index].content, np.uint8), cv2.IMREAD_COLOR)
        return from_raw(index, trackers[1])

    return {"the authors, raw": from_raw, "the authors, JPEG": from_jpeg}


def our_pipelines(
    name: str, local: LocalEstimator, address: str, kinds: dict[str, list[Frame]], stack: ExitStack
) -> Work:
    work: Work = {}
    for kind, frames in kinds.items():
        for way, estimator in (("", local), (", gRPC", stack.enter_context(pvpp.connect(address)))):
            step = stack.enter_context(latency.frame_by_frame(estimator))
            work[f"{name}, {kind}{way}"] = lambda index, s=step, f=frames: s(f[index])
    return work


def time_all(work: Work) -> dict[str, latency.Percentiles]:
    """Each runs a few times in its turn. The first doesn't count: another's data fills the cache.

    Four count, so that each turn holds one of the tracker's searches for a second hand.
    """
    order = list(back_and_forth(range(TIMED_FRAMES), 2 * TIMED_FRAMES))
    times_ms: dict[str, list[float]] = {name: [] for name in work}
    for turn in np.array_split(order, len(order) // 5):
        for name, function in work.items():
            times_ms[name] += latency.times_in_turn({name: function}, turn, warm_up=1)[name]
    return {name: latency.percentiles(times[4:]) for name, times in times_ms.items()}


def print_networks(
    peers: dict[str, Peer], times: dict[str, latency.Percentiles], frames: Sequence[CroppedFrame]
) -> None:
    answers = {
        name: [
            [agreement.Prediction.of(each, peer(each.pixels)) for each in f.crops] for f in frames
        ]
        for name, peer in peers.items()
    }
    print(f"\n{'crop to map':24} median ms  contact IoU  volumetric IoU  peak F1")
    for name in peers:
        found = agreement.compare(answers[EAGER], answers[name])
        print(
            f"{name:24} {times[name].p50:9.1f} {found.contact_iou:12.4f} "
            f"{found.volumetric_iou:15.4f} {found.peak_f1:8.4f}"
        )


def print_ratios(times: dict[str, latency.Percentiles], stages: dict[str, float]) -> None:
    ms = {name: each.p50 for name, each in times.items()}
    around = sum(stages.values()) - stages["network"] - stages["decode"]
    print("\nmean ms of each stage:", ", ".join(f"{n} {t:.2f}" for n, t in stages.items()))
    print(f"all but the network and decoding: {around:.2f} ms, {around / ms[NNCF]:.1%} of NNCF")
    for name in (OURS, STUDENT):
        speed_ups = {
            "NNCF": ms[NNCF] / ms[name],
            "eager": ms[EAGER] / ms[name],
            "the authors on raw frames": times["the authors, raw"].mean
            / times[f"{name}, raw"].mean,
            "on JPEGs over gRPC": times["the authors, JPEG"].mean
            / times[f"{name}, JPEG, gRPC"].mean,
        }
        print(f"{name}:", ", ".join(f"{ratio:.2f}× {what}" for what, ratio in speed_ups.items()))
        for kind in ("raw", "JPEG"):
            wire = ms[f"{name}, {kind}, gRPC"] - ms[f"{name}, {kind}"]
            print(f"  gRPC adds {wire:.2f} ms to a {kind} frame, {wire / ms[NNCF]:.1%} of NNCF")


def main(
    checkpoint: Path,
    bundle: Path,
    student: Path,
    mediapipe: Annotated[str, Option()],
    calib: Annotated[list[str], Option()],
    data: Annotated[list[str], Option()],
    judged_frames: int = 150,
    keep: Path | None = None,
) -> None:
    """With `keep`, the plain graph is left in that folder, for trtexec.sh."""
    with ExitStack() as stack:
        bundles = {OURS: bundle, STUDENT: student}
        ours = {
            n: pvpp_runtime.load(b, backend="openvino", precision="int8")
            for n, b in bundles.items()
        }
        models = ours[OURS].models.hands
        footage = [open_footage(spec, CameraSettings()) for spec in calib]
        takes = (take for spec in data for take in open_source(spec).takes())
        judged = sample_frames(models, takes, judged_frames)
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        network = load_checkpoint(checkpoint).network
        peers = all_peers(network, split_footage(models, footage).calibration, folder)
        on_any_cpu = pvpp_runtime.load(bundle, backend="onnxruntime", precision="int8")
        peers["pvpp on onnxruntime"] = as_peer(on_any_cpu)
        peers |= {name: as_peer(estimator) for name, estimator in ours.items()}

        crops = [frame.crops[0].pixels for frame in judged]
        work: Work = {n: lambda i, p=peer: p(crops[i % len(crops)]) for n, peer in peers.items()}
        raw = list(map(Frame.rgb, resized(data[0], 1920, 1080, TIMED_FRAMES)))
        assert all(
            len(result.hands) == 1
            for result in ours[STUDENT].stream(raw)
            if not result.end_of_stream
        )
        kinds = {"raw": raw, "JPEG": list(map(as_jpeg, raw))}
        work |= authors_pipeline(mediapipe, peers[EAGER], raw, kinds["JPEG"], stack)
        servers = {}
        for name, served in bundles.items():
            servers[name] = stack.enter_context(ServerProcess(served, "--backend", "openvino"))
            work |= our_pipelines(name, ours[name], servers[name].address, kinds, stack)
        times, connect = time_all(work), lambda: pvpp.connect(servers[OURS].address)
        _, stages = time_frames(ours[OURS], connect, kinds["JPEG"], TIMED_FRAMES)

        print(f"\n{ours[OURS].info().device}; agreement on {len(judged)} frames")
        print_networks(peers, times, judged)
        print(f"\n{'1080p frame':32} median ms  mean ms")
        for name in (name for name in work if name not in peers):
            print(f"{name:32} {times[name].p50:9.1f} {times[name].mean:8.1f}")
        print_ratios(times, {name: each.mean for name, each in stages.items()})
        for name, server in servers.items():
            print(
                f"{name}: ready in {server.ready_seconds:.1f} s, {server.peak_memory_mb():.0f} MB"
            )


if __name__ == "__main__":
    Program(main)()
