"""The commands' entry points. They are in the base install, so that each can name its extra."""

import os
import sys
from functools import partial
from importlib import import_module

import pvpp


def _launch(module: str, extra: str) -> None:
    if sys.argv[1:] == ["--version"]:
        print(f"pvpp {pvpp.__version__}")
        return
    # Both print their own words ahead of our message, and OpenCV's can quote a password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        import_module(module).main()
    except KeyboardInterrupt:
        sys.exit(130)
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: This command needs pvpp's {extra!r} extra ({error.name} is missing). "
            f'In the pvpp folder, run: pip install ".[{extra}]"'
        )


serve = partial(_launch, "pvpp_runtime.commands.serve", extra="runtime")
run = partial(_launch, "pvpp_runtime.commands.run", extra="runtime")
build = partial(_launch, "pvpp_runtime.commands.build", extra="runtime")
surface = partial(_launch, "pvpp_runtime.commands.surface", extra="runtime")
bench = partial(_launch, "pvpp_bench.command", extra="runtime")
export = partial(_launch, "pvpp_export.command", extra="export")
train = partial(_launch, "pvpp_train.commands", extra="train")
