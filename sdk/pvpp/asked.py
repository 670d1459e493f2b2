"""What a caller wants in its results, besides hands and touches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pvpp.errors import InvalidFrameError
from pvpp.forecast import ACTIONS, Intent
from pvpp.v1 import pressure_pb2 as pb

Forecasting: TypeAlias = "bool | Intent | Callable[[], Intent]"
"""True is `Intent()`. A function is called for each frame."""


@dataclass(frozen=True)
class Asked:
    maps: bool = True
    surface_image: bool = False
    parts: bool = False
    intent: Intent | None = None
    hints: bool = False

    def forecasting(self, forecast: Forecasting) -> Asked:
        """Return this with the intent that `forecast` has now."""
        intent = forecast() if callable(forecast) else Intent() if forecast is True else forecast
        if intent and not isinstance(intent, Intent):
            raise InvalidFrameError(f"forecast= takes True or a pvpp.Intent, not {intent!r}.")
        return replace(self, intent=intent) if intent else self

    @classmethod
    def of(cls, request: pb.EstimateRequest | pb.EstimateStreamRequest) -> Asked:
        """Raises `InvalidFrameError` for an intent that can't be followed."""
        asked = cls(not request.omit_maps, request.surface_image, request.parts)
        if isinstance(request, pb.EstimateRequest):
            return asked
        intent = _decode_intent(request.forecast) if request.HasField("forecast") else None
        return replace(asked, intent=intent, hints=request.hints)

    def estimate_request(self) -> pb.EstimateRequest:
        return pb.EstimateRequest(
            omit_maps=not self.maps, surface_image=self.surface_image, parts=self.parts
        )

    def stream_request(self) -> pb.EstimateStreamRequest:
        return pb.EstimateStreamRequest(
            omit_maps=not self.maps,
            surface_image=self.surface_image,
            parts=self.parts,
            forecast=_encode_intent(self.intent) if self.intent else None,
            hints=self.hints,
        )

    def subscribe_request(self, hands: bool) -> pb.SubscribeRequest:
        intent = self.intent
        if intent and (intent.action or intent.target is not None or intent.goal is not None):
            raise InvalidFrameError(
                "Subscribers share one forecast, so their intent has only steps."
            )
        return pb.SubscribeRequest(
            omit_hands=not hands,
            maps=self.maps,
            surface_image=self.surface_image,
            parts=self.parts,
            forecast_steps=intent.steps if intent else 0,
            hints=self.hints,
        )


def _encode_intent(intent: Intent) -> pb.Intent:
    def points(values: ArrayLike | None) -> list[pb.Point]:
        pairs = [] if values is None else np.reshape(values, (-1, 2)).tolist()
        return [pb.Point(x=x, y=y) for x, y in pairs]

    action = f"ACTION_{intent.action or 'unspecified'}".upper()
    target = next(iter(points(intent.target)), None)
    return pb.Intent(steps=intent.steps, action=action, target=target, goal=points(intent.goal))


def _decode_intent(message: pb.Intent) -> Intent:
    return Intent(
        message.steps,
        dict(enumerate(ACTIONS, 1)).get(message.action),
        (message.target.x, message.target.y) if message.HasField("target") else None,
        [(point.x, point.y) for point in message.goal[:22]] or None,
    )
