"""Answers the calls of pvpp.v1.PressureService."""

from __future__ import annotations

import logging
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from pvpp import DeviceLostError, InvalidFrameError, Result, SourceError, UnavailableError, wire
from pvpp.connection import SERVICE, STATUS_OF, SUBSCRIBED
from pvpp.sharing import Opener, stream_opener
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.pipeline import CroppedFrame, Cropper
from pvpp_runtime.prefetch import OneAhead
from pvpp_runtime.server.admission import Limits, Places, Turns
from pvpp_runtime.server.broadcast import Broadcast, Wants
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.touch import follow_touches

_log = logging.getLogger(__name__)

_Message = TypeVar("_Message", bound=Message)
_Request: TypeAlias = "pb.EstimateRequest | pb.EstimateStreamRequest"
_Context: TypeAlias = grpc.ServicerContext

# Enough to decode one frame while the network runs another. More would only take memory.
_FRAMES_AT_ONCE = 3
_STOPPING = "The server is stopping."


class PressureService:
    """Takes and gives bytes: rubbish gets a clear status, and subscribers share one encoding.

    `source` names the camera that feeds `broadcast`, if there is one.
    """

    def __init__(
        self,
        estimator: LocalEstimator,
        source: str | None,
        limits: Limits,
        metrics: Metrics,
        on_device_lost: Callable[[DeviceLostError], None],
    ) -> None:
        self._estimator, self._metrics, self._on_device_lost = estimator, metrics, on_device_lost
        self._info = replace(estimator.info(), source=source)
        self.broadcast = Broadcast(estimator.surface, limits.subscribers)
        self._streams = Places(limits.streams, "open streams")
        self._queue = Places(limits.queue, "frames waiting")
        self._decoding, self._network = Turns(_FRAMES_AT_ONCE), Turns(1)
        self._readers: weakref.WeakKeyDictionary[OneAhead[Any], None] = weakref.WeakKeyDictionary()
        self._stopping = False
        metrics.describe(self._info)
        metrics.watch("pvpp_streams", "Open streams", lambda: self._streams.taken)
        metrics.watch("pvpp_queue_depth", "Single frames waiting", lambda: self._queue.taken)
        metrics.watch("pvpp_subscribers", "Open subscriptions", lambda: len(self.broadcast))

    def handler(self) -> grpc.GenericRpcHandler:
        methods: dict[str, Any] = {
            "GetInfo": grpc.unary_unary_rpc_method_handler(self._get_info),
            "Estimate": grpc.unary_unary_rpc_method_handler(self._estimate),
            "EstimateCrop": grpc.unary_unary_rpc_method_handler(self._estimate_crop),
            "EstimateStream": grpc.stream_stream_rpc_method_handler(self._estimate_stream),
            "Subscribe": grpc.unary_stream_rpc_method_handler(self._subscribe),
        }
        return grpc.method_handlers_generic_handler(SERVICE.full_name, methods)

    def stop(self) -> None:
        """Have each stream and subscription lift its touches, and end as UNAVAILABLE."""
        self._stopping = True
        self.broadcast.end(UnavailableError(_STOPPING))
        for reference in self._readers.keyrefs():
            if reader := reference():
                reader.interrupt(UnavailableError(_STOPPING))

    def _get_info(self, _: bytes, context: _Context) -> bytes:
        with self._reported("GetInfo", context):
            return pb.GetInfoResponse(info=wire.encode_info(self._info)).SerializeToString()

    def _estimate(self, data: bytes, context: _Context) -> bytes:
        with self._reported("Estimate", context), self._queue.take():
            request = _parse(pb.EstimateRequest, data)
            result = self._read(
                self._crop(self._estimator.cropper(), request, context), request, context
            )
            return pb.EstimateResponse(result=wire.encode_result(result)).SerializeToString()

    def _estimate_crop(self, data: bytes, context: _Context) -> bytes:
        with self._reported("EstimateCrop", context), self._queue.take():
            frame = wire.decode_frame(_parse(pb.EstimateCropRequest, data).frame)
            with self._network.take(context):
                result = self._estimator.estimate_crop(frame)
            self._metrics.frames.labels("client").inc()
            return wire.encode_crop_result(result).SerializeToString()

    def _estimate_stream(self, messages: Iterator[bytes], context: _Context) -> Iterator[bytes]:
        cropper, overlaps = self._estimator.cropper(), self._estimator.overlaps
        opener = stream_opener()

        def prepare(request: _Request) -> tuple[CroppedFrame, _Request]:
            return self._crop(cropper, request, context, opener), request

        with self._reported("EstimateStream", context), self._streams.take():
            requests = (_parse(pb.EstimateStreamRequest, data) for data in messages)
            # A reader of its own can be interrupted. On a GPU, it finds the next frame's hands too.
            reader: OneAhead[Any] = OneAhead(map(prepare, requests) if overlaps else requests, 0)
            self._readers[reader] = None
            with reader:
                if self._stopping:
                    raise UnavailableError(_STOPPING)
                prepared = reader if overlaps else map(prepare, reader)
                results = (self._read(frame, request, context) for frame, request in prepared)
                for result in follow_touches(results, self._estimator.surface):
                    response = pb.EstimateStreamResponse(result=wire.encode_result(result))
                    yield response.SerializeToString()

    def _subscribe(self, data: bytes, context: _Context) -> Iterator[bytes]:
        with self._reported("Subscribe", context):
            request = _parse(pb.SubscribeRequest, data)
            if self._info.source is None:
                raise SourceError("The server has no camera. Start it with --source.")
            wants = Wants(not request.omit_hands, request.maps, request.surface_image)
            with self.broadcast.subscription(wants) as mailbox:
                context.add_callback(mailbox.end)
                context.send_initial_metadata(((SUBSCRIBED, "yes"),))
                for result in mailbox:
                    yield self.broadcast.encode(result, wants)

    def _crop(
        self, cropper: Cropper, request: _Request, context: _Context, opener: Opener | None = None
    ) -> CroppedFrame:
        with self._decoding.take(context), self._metrics.stages.labels("client", "hands").time():
            return cropper.crop(wire.decode_frame(request.frame, opener))

    def _read(self, frame: CroppedFrame, request: _Request, context: _Context) -> Result:
        with self._network.take(context), self._metrics.stages.labels("client", "network").time():
            maps, image = not request.omit_maps, request.surface_image
            result = self._estimator.read(frame, maps=maps, surface_image=image)
        self._metrics.frames.labels("client").inc()
        return result

    @contextmanager
    def _reported(self, method: str, context: _Context) -> Iterator[None]:
        """Count and log a call, and give the client a status for whatever goes wrong."""
        code, details, started, peer = grpc.StatusCode.OK, "", time.monotonic(), context.peer()
        try:
            yield
        except (grpc.RpcError, GeneratorExit):
            code = grpc.StatusCode.CANCELLED
        except DeviceLostError as error:
            self._on_device_lost(error)
            code, details = (
                grpc.StatusCode.UNAVAILABLE,
                "The server's GPU failed, so it is stopping.",
            )
        except Exception as error:
            code, details = STATUS_OF.get(type(error), grpc.StatusCode.INTERNAL), str(error)
            if code == grpc.StatusCode.INTERNAL:
                _log.exception("A call failed")
                details = "This is a bug. See the server's log."
        self._metrics.calls.labels(method, code.name).inc()
        if method in ("EstimateStream", "Subscribe"):
            seconds = round(time.monotonic() - started, 3)
            facts = {"method": method, "peer": peer, "code": code.name, "seconds": seconds}
            _log.info(
                "%(method)s from %(peer)s ended with %(code)s",
                facts,
                extra={"event": "call_ended", **facts},
            )
        if code != grpc.StatusCode.OK:
            context.set_code(code)
            context.set_details(details)


def _parse(kind: type[_Message], data: bytes) -> _Message:
    try:
        return kind.FromString(data)
    except DecodeError as error:
        raise InvalidFrameError(f"The request is no {kind.DESCRIPTOR.name} message.") from error
