"""Runs a bundle on this machine: in your process with `load`, or as `pvpp-serve`."""

import os

# Both libraries report their use to their makers unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# With them, Windows can take a minute to open a camera. OpenCV reads this when it is imported.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

try:
    from pvpp_runtime.estimator import load
except ModuleNotFoundError as error:
    _advice = f'{error}. In the pvpp folder, run: pip install ".[runtime]"'
    raise ModuleNotFoundError(_advice, name=error.name) from None

__all__ = ["load"]
