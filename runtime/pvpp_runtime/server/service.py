"""Answers the calls of pvpp.v1.PressureService."""

import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from google.protobuf.message import Message

from pvpp import Result, UnavailableError
from pvpp._transport import wire
from pvpp._transport.connection import SUBSCRIBED
from pvpp._transport.requests import FrameRequest, decode_frame, decode_options, split_pixels
from pvpp.options import Request
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.estimator import LocalEstimator, with_surface
from pvpp_runtime.pipeline import Pipeline
from pvpp_runtime.server.admission import (
    CapacityLimit,
    Limits,
    WorkSlots,
)
from pvpp_runtime.server.calls import Call, Methods, parse
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.server.reading import FirstFrames, PromptRequests
from pvpp_runtime.server.session import CameraSession, require_camera
from pvpp_runtime.sources.prefetch import Prefetcher

_Parsed = TypeVar("_Parsed", bound=Message)

_STOPPING = "The server is stopping."
_COPIES_OF_A_FRAME = 5  # Of the one being worked on, and of the next, in gRPC and protobuf too.


class PressureService:
    """Takes and gives bytes: rubbish gets a clear status, and subscribers share one encoding."""

    def __init__(
        self,
        estimator: LocalEstimator,
        camera: CameraSession | None,
        limits: Limits,
        metrics: Metrics,
    ) -> None:
        self._estimator, self._camera, self._metrics = estimator, camera, metrics
        self._streams = CapacityLimit(limits.streams, f"It has {limits.streams} open streams.")
        self._queue = CapacityLimit(limits.queue, f"It has {limits.queue} frames waiting.")
        self._memory = CapacityLimit(
            limits.frames_mib * 2**20,
            f"Clients' frames fill its {limits.frames_mib} MiB. Send JPEGs or smaller frames, or "
            "raise --max-frames-mib.",
        )
        self._first_frames = FirstFrames()
        self._requests = PromptRequests(limits.silent_calls)
        self._slots = WorkSlots(camera.is_behind if camera else lambda: False)
        self._readers: weakref.WeakKeyDictionary[Prefetcher[bytes], None] = (
            weakref.WeakKeyDictionary()
        )
        self._stopping = False
        metrics.describe(estimator.info())
        metrics.watch("pvpp_streams", "Open streams", lambda: self._streams.taken)
        metrics.watch("pvpp_queue_depth", "Single frames waiting", lambda: self._queue.taken)
        metrics.watch(
            "pvpp_subscribers", "Open subscriptions", lambda: len(camera.broadcast) if camera else 0
        )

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
        if self._camera:
            self._camera.broadcast.end(UnavailableError(_STOPPING), for_good=True)
        for reference in self._readers.keyrefs():
            if reader := reference():
                reader.interrupt(UnavailableError(_STOPPING))

    def _get_info(self, call: Call) -> bytes:
        parse(pb.GetInfoRequest, self._requests.receive(call))
        info = self._estimator.info()
        if camera := self._camera:
            info = with_surface(replace(info, source=camera.source.name), camera.surface)
        return pb.GetInfoResponse(info=wire.encode_info(info)).SerializeToString()

    def _estimate(self, call: Call) -> bytes:
        with self._only_frame(call) as data:
            request, pixels = _parse_frame(pb.EstimateRequest, data)
            pipeline = self._pipeline_for(request)
            with self._slots.for_hands(call):
                prepared = pipeline.prepare(_decoded(request, pixels))
            with self._slots.for_network(call):
                result = prepared.estimate()
            self._metrics.count_frame("client", pipeline.stage_times)
            return pb.EstimateResponse(result=wire.encode_result(result)).SerializeToString()

    def _estimate_crop(self, call: Call) -> bytes:
        with self._only_frame(call) as data:
            request, pixels = _parse_frame(pb.EstimateCropRequest, data)
            frame = decode_frame(request.frame, pixels)
            with self._slots.for_network(call):
                result = self._estimator.estimate_crop(frame)
            self._metrics.count_frame("client")
            return wire.encode_crop_result(result).SerializeToString()

    def _estimate_stream(self, call: Call) -> Iterator[bytes]:
        with (
            self._streams.take(call),
            self._memory.take(call, 0),
            # A reader of its own can be interrupted.
            Prefetcher(self._stream_frames(call), grace_seconds=0) as reader,
        ):
            self._readers[reader] = None
            if self._stopping:
                raise UnavailableError(_STOPPING)
            requests = map(partial(_parse_frame, pb.EstimateStreamRequest), reader)
            for result in self._results(call, requests):
                yield pb.EstimateStreamResponse(
                    result=wire.encode_result(result)
                ).SerializeToString()

    def _subscribe(self, call: Call) -> Iterator[bytes]:
        options = decode_options(parse(pb.SubscribeRequest, self._requests.receive(call)))
        camera = require_camera(self._camera)
        with camera.subscription(options) as mailbox:
            call.context.add_callback(mailbox.end)
            call.context.send_initial_metadata(((SUBSCRIBED, "yes"),))
            for result in mailbox:
                yield camera.broadcast.encode(result, options)

    @contextmanager
    def _only_frame(self, call: Call) -> Iterator[bytes | None]:
        with self._queue.take(call):
            data = self._first_frames.receive(call)
            with self._memory.take(call, _COPIES_OF_A_FRAME * len(data or b"")):
                yield data

    def _stream_frames(self, call: Call) -> Iterator[bytes]:
        data = self._first_frames.receive(call)
        while data is not None:
            self._memory.resize(call, _COPIES_OF_A_FRAME * len(data))
            yield data
            data = call.receive()

    def _results(
        self, call: Call, requests: Iterator[tuple[FrameRequest, memoryview | None]]
    ) -> Iterator[Result]:
        """A stream keeps the surface that its first frame had."""
        if not (first := next(requests, None)):
            return
        pipeline, requests = self._pipeline_for(first[0]), itertools.chain(iter([first]), requests)
        del first  # It can be large, and a stream can be long.
        slots = partial(self._slots.for_hands, call), partial(self._slots.for_network, call)
        for result in pipeline.run(itertools.starmap(_decoded, requests), *slots):
            call.was_served = True
            if not result.end_of_stream:
                self._metrics.count_frame("client", pipeline.stage_times)
            yield result

    def _pipeline_for(self, request: FrameRequest) -> Pipeline:
        """The surface of the server's own camera is never that of a client's frames."""
        takes_ours = not (request.omit_surface or self._camera)
        return self._estimator.pipeline(request.surface_file or takes_ours)


def _parse_frame(kind: type[_Parsed], data: bytes | None) -> tuple[_Parsed, memoryview | None]:
    rest, pixels = split_pixels(data) if data else (data, None)
    return parse(kind, rest), pixels


def _decoded(request: FrameRequest, pixels: memoryview | None) -> Request:
    return Request(decode_frame(request.frame, pixels), decode_options(request))
