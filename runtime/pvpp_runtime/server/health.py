"""The standard health service. It needs no token, so it gets little room."""

from collections.abc import Iterator
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_health.v1.health_pb2 import HealthCheckResponse

from pvpp import LimitExceededError
from pvpp._transport.connection import SERVICE
from pvpp_runtime.server.admission import CapacityLimit
from pvpp_runtime.server.calls import Call

LIVENESS = "liveness"
"""A name that stays SERVING while an engine is built, or the camera is away."""

CAMERA = "camera"
"""A name that is SERVING while the server's own camera gives a usable view."""

MAX_WATCHERS = 16

_READINESS = (health.OVERALL_HEALTH, SERVICE.full_name)
_STATUS = {True: HealthCheckResponse.SERVING, False: HealthCheckResponse.NOT_SERVING}


class Health(health.HealthServicer):  # type: ignore[misc]
    def __init__(self) -> None:
        # By default, Watch can deadlock gRPC when one watcher leaves as another is told.
        super().__init__(experimental_non_blocking=False)
        self._watchers = CapacityLimit(MAX_WATCHERS, f"It has {MAX_WATCHERS} health watchers.")
        self.set(LIVENESS, HealthCheckResponse.SERVING)
        self.set_serving(False)
        self._camera_is_well: bool | None = None

    def enter_graceful_shutdown(self) -> None:
        self.serving = False
        super().enter_graceful_shutdown()

    def set_serving(self, serving: bool) -> None:
        self.serving = serving
        for name in _READINESS:
            self.set(name, _STATUS[serving])

    def set_camera(self, *, is_well: bool) -> None:
        if is_well != self._camera_is_well:
            self._camera_is_well = is_well
            self.set(CAMERA, _STATUS[is_well])

    def Watch(self, request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        """Each watcher holds a thread that other calls need."""
        if request.service not in (*_READINESS, LIVENESS, CAMERA):
            request.service = "unknown"  # The library keeps each name for ever.
        try:
            with self._watchers.take(Call(context, iter(()))):
                yield from super().Watch(request, context)
        except LimitExceededError as error:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, str(error))
