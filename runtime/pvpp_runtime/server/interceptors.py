"""What stands in front of every gRPC call: the token, and a limit on calls that send nothing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health

from pvpp._transport.connection import SERVICE
from pvpp_runtime.server.calls import Call
from pvpp_runtime.server.reading import PromptRequests
from pvpp_runtime.server.security import NEEDS_TOKEN, Security

_MAX_SILENT_CALLS = 32  # Calls that arrive together are all silent for a moment.


class TokenCheck(grpc.ServerInterceptor):
    """Refuses a call without the token before its request is read. Health checks need none."""

    def __init__(self, security: Security, on_refusal: Callable[[], None]) -> None:
        self._security, self._on_refusal = security, on_refusal

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(handler_call_details.invocation_metadata).get("authorization", ""))
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or self._security.admits(given):
            return continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    def _refuse(self, _: object, context: grpc.ServicerContext) -> None:
        self._on_refusal()
        context.abort(grpc.StatusCode.UNAUTHENTICATED, NEEDS_TOKEN)


class SilenceLimit(grpc.ServerInterceptor):
    """Keeps calls to health and reflection that send no request from using up the threads.

    Past a few, the oldest is ended. Our own service has its own limits.
    """

    def __init__(self) -> None:
        self._requests = PromptRequests(_MAX_SILENT_CALLS)

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        handler = continuation(handler_call_details)
        if not handler or handler_call_details.method.startswith(f"/{SERVICE.full_name}/"):
            return handler
        method = handler.unary_unary or handler.unary_stream or handler.stream_stream

        def answer(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            receive = partial(self._requests.receive, Call(context, requests))
            if handler.request_streaming:
                return method(iter(receive, None), context)
            if (request := receive()) is None:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, "The call has no request.")
            return method(request, context)

        kind = "stream_stream" if handler.response_streaming else "stream_unary"
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            answer, handler.request_deserializer, handler.response_serializer
        )
