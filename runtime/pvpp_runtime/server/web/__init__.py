"""The web port: the viewer's files, and the same calls as gRPC's, by WebSocket."""

from pvpp_runtime.server.web.listener import WebListener

__all__ = ["WebListener"]
