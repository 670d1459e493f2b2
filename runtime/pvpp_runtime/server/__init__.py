"""The gRPC server."""

from pvpp_runtime.server.admission import Limits
from pvpp_runtime.server.security import Security
from pvpp_runtime.server.server import Server

__all__ = ["Limits", "Security", "Server"]
