"""What the benchmark measures: a bundle on this machine, or a server somewhere."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass, field

import numpy as np
from numpy.typing import NDArray

import pvpp
from pvpp import BackendError, BundleError, DeviceLostError, Estimator, Frame
from pvpp.paper import CROP_SIZE
from pvpp_bench.speed.server_process import ServerProcess
from pvpp_runtime.backends import Backend, Runner
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.bundle.signatures import Outputs
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.steps.hands import HandModels

BLANK_CROP = np.zeros((CROP_SIZE, CROP_SIZE, 3), np.uint8)


@dataclass(frozen=True)
class Reference:
    """What answers are judged by: a bundle's fp32 network or its teacher, and its hand models."""

    bundle: Bundle
    network: Runner
    hand_models: HandModels
    student: Runner | None = None
    """Beside a teacher: the student in fp32, which its lower precisions are judged by too."""


@dataclass(frozen=True)
class Subject:
    estimator: Estimator
    connect: Callable[[], Estimator]
    """Returns a new client of the server."""
    networks: dict[str, Runner]
    """By precision, the lowest first."""
    reference: Reference | None
    backend: Backend | None = None
    """This and the rest are for a bundle on this machine."""
    process: ServerProcess | None = None
    first_result_seconds: float | None = None
    unusable: dict[str, str] = field(default_factory=dict)
    """Why each of the bundle's other precisions doesn't load."""


@contextmanager
def local_subject(
    bundle: Bundle, backend: Backend, precision: str, glass: bool
) -> Iterator[Subject]:
    """Load every precision here, and start a server with the one that `precision` chooses."""
    with ExitStack() as stack:
        estimator = stack.enter_context(LocalEstimator(bundle, backend, precision, glass=glass))
        running, standard = estimator.info().precision, bundle.reference(backend.target)
        networks: dict[str, Runner] = {}
        unusable: dict[str, str] = {}
        for graph in bundle.graphs("pressure", backend.target):
            try:
                networks[graph.precision] = (
                    estimator.network
                    if graph.precision == running
                    else stack.enter_context(backend.load(bundle, graph))
                )
            except BackendError as error:
                if graph.precision == "fp32" or isinstance(error, DeviceLostError):
                    raise
                unusable[graph.precision] = str(error)
        fp32 = (
            stack.enter_context(backend.load(bundle, standard))
            if standard.role == "teacher"
            else networks["fp32"]
        )
        options = ("--backend", backend.name, "--precision", running, *["--glass"] * glass)
        process = stack.enter_context(ServerProcess(bundle.folder, *options))
        connect = functools.partial(pvpp.connect, process.address)
        with connect() as client:
            client.estimate_crop(Frame.rgb(BLANK_CROP))
        yield Subject(
            estimator,
            connect,
            networks,
            Reference(
                bundle,
                fp32,
                estimator.models.hands,
                networks.get("fp32") if standard.role == "teacher" else None,
            ),
            backend,
            process,
            time.monotonic() - process.started_at,
            unusable,
        )


@contextmanager
def remote_subject(
    connect: Callable[[], Estimator], reference: tuple[Bundle, Backend] | None, glass: bool
) -> Iterator[Subject]:
    """Raises `BundleError` if the `reference` holds other weights than the server runs."""
    with ExitStack() as stack:
        client = stack.enter_context(connect())
        info, standard = client.info(), None
        if reference:
            bundle, backend = reference
            if bundle.manifest.weights.sha256 != info.weights_sha256:
                raise BundleError(
                    f"{bundle.folder} holds other weights than the server's {info.weights!r}. "
                    "Give --reference the bundle that it runs."
                )
            fp32 = stack.enter_context(backend.load(bundle, bundle.reference(backend.target)))
            own = bundle.graph("pressure", backend.target, "fp32")
            student = (
                stack.enter_context(backend.load(bundle, own))
                if bundle.manifest.weights.teacher
                else None
            )
            standard = Reference(
                bundle, fp32, HandModels.load(bundle, backend, stack, glass), student
            )
        yield Subject(client, connect, {info.precision: _ServedNetwork(client)}, standard)


class _ServedNetwork(Runner):
    """A server's network, reached through EstimateCrop."""

    def __init__(self, client: Estimator) -> None:
        super().__init__(BLANK_CROP.shape, ["bins", "contact"])
        self._client = client

    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        results = [self._client.estimate_crop(Frame.rgb(crop)) for crop in batch]
        labels = np.array([astuple(result.contact) for result in results])
        return {"bins": np.stack([result.pressure_bins for result in results]), "contact": labels}

    def _release(self) -> None:
        """The client is its owner's to close."""
