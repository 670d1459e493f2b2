"""Answers the calls of pvpp.v1.PressureService."""

import itertools
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from pvpp import Result, UnavailableError
from pvpp._transport import wire
from pvpp._transport.connection import SUBSCRIBED
from pvpp._transport.requests import FrameRequest, decode_frame, decode_options
from pvpp.options import Request
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.estimator import LocalEstimator, with_surface
from pvpp_runtime.pipeline import Pipeline
from pvpp_runtime.server.admission import CapacityLimit, Limits, WorkSlots
from pvpp_runtime.server.calls import Call, Methods, parse
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.server.session import CameraSession, require_camera
from pvpp_runtime.sources.prefetch import Prefetcher

_STOPPING = "The server is stopping."
_FRAMES_AT_ONCE = 3  # Enough to decode one frame while the network runs another.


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
        self._streams = CapacityLimit(limits.streams, "open streams")
        self._queue = CapacityLimit(limits.queue, "frames waiting")
        self._hands, self._network = WorkSlots(_FRAMES_AT_ONCE), WorkSlots(1)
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
        info = self._estimator.info()
        if camera := self._camera:
            info = with_surface(replace(info, source=camera.source.name), camera.surface)
        return pb.GetInfoResponse(info=wire.encode_info(info)).SerializeToString()

    def _estimate(self, call: Call) -> bytes:
        with self._queue.take():
            request = parse(pb.EstimateRequest, next(call.requests, None))
            pipeline = self._pipeline_for(request)
            with self._hands.take(call.context):
                prepared = pipeline.prepare(_decoded(request))
            with self._network.take(call.context):
                result = prepared.estimate()
            self._metrics.count_frame("client", pipeline.stage_times)
            return pb.EstimateResponse(result=wire.encode_result(result)).SerializeToString()

    def _estimate_crop(self, call: Call) -> bytes:
        with self._queue.take():
            frame = decode_frame(parse(pb.EstimateCropRequest, next(call.requests, None)).frame)
            with self._network.take(call.context):
                result = self._estimator.estimate_crop(frame)
            self._metrics.count_frame("client")
            return wire.encode_crop_result(result).SerializeToString()

    def _estimate_stream(self, call: Call) -> Iterator[bytes]:
        # A reader of its own can be interrupted.
        with self._streams.take(), Prefetcher(call.requests, grace_seconds=0) as reader:
            self._readers[reader] = None
            if self._stopping:
                raise UnavailableError(_STOPPING)
            for result in self._results(
                call, map(partial(parse, pb.EstimateStreamRequest), reader)
            ):
                yield pb.EstimateStreamResponse(
                    result=wire.encode_result(result)
                ).SerializeToString()

    def _subscribe(self, call: Call) -> Iterator[bytes]:
        options = decode_options(parse(pb.SubscribeRequest, next(call.requests, None)))
        camera = require_camera(self._camera)
        with camera.subscription(options) as mailbox:
            call.context.add_callback(mailbox.end)
            call.context.send_initial_metadata(((SUBSCRIBED, "yes"),))
            for result in mailbox:
                yield camera.broadcast.encode(result, options)

    def _results(self, call: Call, requests: Iterator[FrameRequest]) -> Iterator[Result]:
        """A stream keeps the surface that its first frame had."""
        if not (first := next(requests, None)):
            return
        pipeline, requests = self._pipeline_for(first), itertools.chain(iter([first]), requests)
        del first  # It can be large, and a stream can be long.
        slots = (partial(each.take, call.context) for each in (self._hands, self._network))
        for result in pipeline.run(map(_decoded, requests), *slots):
            if not result.end_of_stream:
                self._metrics.count_frame("client", pipeline.stage_times)
            yield result

    def _pipeline_for(self, request: FrameRequest) -> Pipeline:
        return self._estimator.pipeline(request.surface_file or not request.omit_surface)


def _decoded(request: FrameRequest) -> Request:
    return Request(decode_frame(request.frame), decode_options(request))
