"""Answers the calls of pvpp.v1.PressureService."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from pvpp import Result, UnavailableError, wire
from pvpp.asked import Asked
from pvpp.connection import SUBSCRIBED
from pvpp.sharing import Opener, stream_opener
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.forecast.foresight import Foresight, require_forecaster
from pvpp_runtime.pipeline import CroppedFrame, Cropper
from pvpp_runtime.prefetch import OneAhead
from pvpp_runtime.server.admission import Limits, Places, Turns
from pvpp_runtime.server.broadcast import Broadcast, Wants
from pvpp_runtime.server.calls import CallLog, Context, Methods, parse
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.surface import Surface
from pvpp_runtime.touch import follow_touches

_Request: TypeAlias = "pb.EstimateRequest | pb.EstimateStreamRequest"

# Enough to decode one frame while the network runs another. More would only take memory.
_FRAMES_AT_ONCE = 3
_STOPPING = "The server is stopping."


class PressureService:
    """Takes and gives bytes: rubbish gets a clear status, and subscribers share one encoding."""

    def __init__(
        self,
        estimator: LocalEstimator,
        broadcast: Broadcast,
        limits: Limits,
        metrics: Metrics,
        log: CallLog,
    ) -> None:
        self._estimator, self._broadcast = estimator, broadcast
        self._metrics, self._reported = metrics, log.reported
        self._streams = Places(limits.streams, "open streams")
        self._queue = Places(limits.queue, "frames waiting")
        self._decoding, self._network = Turns(_FRAMES_AT_ONCE), Turns(1)
        self._readers: weakref.WeakKeyDictionary[OneAhead[Any], None] = weakref.WeakKeyDictionary()
        self._stopping = False
        metrics.describe(estimator.info())
        metrics.watch("pvpp_streams", "Open streams", lambda: self._streams.taken)
        metrics.watch("pvpp_queue_depth", "Single frames waiting", lambda: self._queue.taken)
        metrics.watch("pvpp_subscribers", "Open subscriptions", lambda: len(broadcast))

    def methods(self) -> Methods:
        return {
            "GetInfo": self._get_info,
            "Estimate": self._estimate,
            "EstimateCrop": self._estimate_crop,
            "EstimateStream": self._estimate_stream,
            "Subscribe": self._subscribe,
        }

    def stop(self) -> None:
        """Have each stream and subscription lift its touches, and end as UNAVAILABLE."""
        self._stopping = True
        self._broadcast.end(UnavailableError(_STOPPING))
        for reference in self._readers.keyrefs():
            if reader := reference():
                reader.interrupt(UnavailableError(_STOPPING))

    def _get_info(self, _: bytes, context: Context) -> bytes:
        with self._reported("GetInfo", context):
            info = replace(self._estimator.info(), source=self._broadcast.source)
            return pb.GetInfoResponse(info=wire.encode_info(info)).SerializeToString()

    def _estimate(self, data: bytes, context: Context) -> bytes:
        with self._reported("Estimate", context), self._queue.take():
            request = parse(pb.EstimateRequest, data)
            frame = self._crop(self._estimator.cropper(), request, context)
            result = self._read(frame, Asked.of(request), self._surface_for(request), context)
            return pb.EstimateResponse(result=wire.encode_result(result)).SerializeToString()

    def _estimate_crop(self, data: bytes, context: Context) -> bytes:
        with self._reported("EstimateCrop", context), self._queue.take():
            frame = wire.decode_frame(parse(pb.EstimateCropRequest, data).frame)
            with self._network.take(context):
                result = self._estimator.estimate_crop(frame)
            self._metrics.frames.labels("client").inc()
            return wire.encode_crop_result(result).SerializeToString()

    def _estimate_stream(self, messages: Iterator[bytes], context: Context) -> Iterator[bytes]:
        cropper, overlaps = self._estimator.cropper(), self._estimator.overlaps
        opener = stream_opener()

        def prepare(request: _Request) -> tuple[CroppedFrame, _Request]:
            return self._crop(cropper, request, context, opener), request

        with self._reported("EstimateStream", context), self._streams.take():
            requests = (parse(pb.EstimateStreamRequest, data) for data in messages)
            # A reader of its own can be interrupted. On a GPU, it finds the next frame's hands too.
            reader: OneAhead[Any] = OneAhead(map(prepare, requests) if overlaps else requests, 0)
            self._readers[reader] = None
            with reader:
                if self._stopping:
                    raise UnavailableError(_STOPPING)
                for result in self._follow(reader if overlaps else map(prepare, reader), context):
                    response = pb.EstimateStreamResponse(result=wire.encode_result(result))
                    yield response.SerializeToString()

    def _follow(
        self, prepared: Iterator[tuple[CroppedFrame, _Request]], context: Context
    ) -> Iterator[Result]:
        """A stream keeps the surface that its first frame had."""
        if not (first := next(prepared, None)):
            return iter(())
        surface, prepared = self._surface_for(first[1]), itertools.chain([first], prepared)
        foresight = Foresight(self._estimator.forecaster)

        def answer(frame: CroppedFrame, request: _Request) -> Result:
            asked = Asked.of(request)
            return foresight.update(self._read(frame, asked, surface, context), asked, surface)

        return follow_touches(itertools.starmap(answer, prepared), surface)

    def _subscribe(self, data: bytes, context: Context) -> Iterator[bytes]:
        with self._reported("Subscribe", context):
            request = parse(pb.SubscribeRequest, data)
            wants = Wants.of(request)
            if wants.forecast_steps or wants.hints:
                require_forecaster(self._estimator.forecaster)
            with self._broadcast.subscription(wants) as mailbox:
                context.add_callback(mailbox.end)
                context.send_initial_metadata(((SUBSCRIBED, "yes"),))
                for result in mailbox:
                    yield self._broadcast.encode(result, wants)

    def _surface_for(self, request: _Request) -> Surface | None:
        return None if request.omit_surface else self._estimator.surface

    def _crop(
        self, cropper: Cropper, request: _Request, context: Context, opener: Opener | None = None
    ) -> CroppedFrame:
        with self._decoding.take(context), self._metrics.stages.labels("client", "hands").time():
            return cropper.crop(wire.decode_frame(request.frame, opener))

    def _read(
        self, frame: CroppedFrame, asked: Asked, surface: Surface | None, context: Context
    ) -> Result:
        with self._network.take(context), self._metrics.stages.labels("client", "network").time():
            result = self._estimator.read(frame, surface, asked)
        self._metrics.frames.labels("client").inc()
        return result
