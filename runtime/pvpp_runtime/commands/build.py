"""`pvpp-build`."""

import logging
from typing import Annotated

from typer import Option

from pvpp_runtime.backends import Backend, tensorrt_backend
from pvpp_runtime.backends.precision import load_fastest, load_network
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.commands import options
from pvpp_runtime.commands.program import Program

_log = logging.getLogger(__name__)


def build(
    bundle: options.BundleArgument = DEFAULT_BUNDLE,
    precision: options.PrecisionOption = "auto",
    workspace_mib: Annotated[
        int | None,
        Option(min=1, envvar="PVPP_WORKSPACE_MIB", help="Limit scratch memory, if builds run out."),
    ] = None,
) -> None:
    """Build and check the TensorRT engines on this device, ahead of the first start.

    Engines that are already cached are only checked. With auto, INT8 and FP16 are timed again.

    Examples:
      pvpp-build
      pvpp-build my-bundle --precision fp32
    """
    build_engines(Bundle.open(bundle), tensorrt_backend(workspace_mib), precision)


def build_engines(bundle: Bundle, backend: Backend, precision: str = "auto") -> None:
    """Load, and so build, check and cache, every engine that serving in `precision` needs."""
    backend.load(bundle, bundle.graph("palm", backend.target)).close()
    backend.load(bundle, bundle.graph("landmarks", backend.target)).close()
    graph, network = (
        load_fastest(bundle, backend)
        if precision == "auto"
        else load_network(bundle, backend, precision)
    )
    network.close()
    _log.info("The engines passed their self-check: %s on %s", graph.precision, backend.device)


main = Program(build)
