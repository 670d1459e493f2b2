"""Fingertip pressure from an RGB camera: frames, results, and clients for `pvpp-serve`."""

import os
from importlib.metadata import version

# gRPC's own resolver knows no mDNS, and so no name such as kiosk.local.
os.environ.setdefault("GRPC_DNS_RESOLVER", "native")

from pvpp import aio
from pvpp.alerts import REMEDIES, Alert
from pvpp.client import RemoteEstimator, connect
from pvpp.errors import (
    AuthenticationError,
    BackendError,
    BundleError,
    DeadlineExceededError,
    DeviceLostError,
    InvalidFrameError,
    LimitExceededError,
    PvppError,
    ServerError,
    SourceError,
    SurfaceError,
    UnavailableError,
)
from pvpp.estimator import Estimator
from pvpp.forecast import Forecast, Intent
from pvpp.frame import Frame
from pvpp.parts import HandParts
from pvpp.results import (
    Box,
    Contact,
    CropResult,
    Finger,
    Hand,
    Hint,
    Info,
    Peak,
    Phase,
    Result,
    Side,
    StageTimes,
    SurfaceImage,
    Touch,
)

__version__ = version("pvpp")

__all__ = [
    "REMEDIES",
    "Alert",
    "AuthenticationError",
    "BackendError",
    "Box",
    "BundleError",
    "Contact",
    "CropResult",
    "DeadlineExceededError",
    "DeviceLostError",
    "Estimator",
    "Finger",
    "Forecast",
    "Frame",
    "Hand",
    "HandParts",
    "Hint",
    "Info",
    "Intent",
    "InvalidFrameError",
    "LimitExceededError",
    "Peak",
    "Phase",
    "PvppError",
    "RemoteEstimator",
    "Result",
    "ServerError",
    "Side",
    "SourceError",
    "StageTimes",
    "SurfaceError",
    "SurfaceImage",
    "Touch",
    "UnavailableError",
    "aio",
    "connect",
]
