"""Adds forecasts and hints to a stream's results."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pvpp import BundleError, Forecast, Hand, Hint, Intent, Result, Side
from pvpp.asked import Asked
from pvpp.forecast import ACTIONS
from pvpp.frame import FRAME_INTERVAL_NS
from pvpp.results import FINGERS
from pvpp_runtime.forecast.coding import (
    BETWEEN_KNOTS,
    Conditions,
    Floats,
    HandSpace,
    as_complex,
    as_points,
    features,
)
from pvpp_runtime.forecast.history import History
from pvpp_runtime.forecast.model import LANDING_STEPS, Forecaster
from pvpp_runtime.hands.landmarks import FINGERTIPS
from pvpp_runtime.surface import Surface

HINT_CHANCE = 0.8


class HandForesight:
    """Follows one hand."""

    def __init__(self) -> None:
        self._history = History()
        self._hinted_at_ns: dict[int, int] = {}

    def add(self, time_ns: int, landmarks: Floats, pressing: tuple[bool, ...]) -> None:
        self._history.add(time_ns, as_complex(landmarks), pressing)
        self._time_ns, self._pressing = time_ns, pressing
        # A finger is hinted at once, until it lands or its time has passed.
        self._hinted_at_ns = {
            finger: then
            for finger, then in self._hinted_at_ns.items()
            if not pressing[finger] and 0 < time_ns - then <= LANDING_STEPS * FRAME_INTERVAL_NS
        }

    def forecast(
        self, forecaster: Forecaster, side: Side, intent: Intent
    ) -> tuple[Forecast, Floats]:
        """Also return each finger's chance of landing soon."""
        past, contacts = self._history.past()
        target, goal = (
            np.full(shape, np.nan + 0j) if points is None else as_complex(np.asarray(points))
            for points, shape in ((intent.target, ()), (intent.goal, (21,)))
        )
        action = ACTIONS.index(intent.action) if intent.action else -1
        given = Conditions(np.array([action]), target[None], goal[None], np.array([intent.steps]))
        space = HandSpace.of(past[:1], np.array([side == "left"]))
        answer = forecaster(features(space, past[None], contacts[None], given))
        moves = BETWEEN_KNOTS[: intent.steps] @ as_complex(answer.moves)
        (path,) = space.outward(space.inward(past[None, :1]) + moves)
        if intent.goal is not None:  # The model comes close, and this eases in the rest.
            way = np.linspace(0, 1, intent.steps + 1)[1:, None]
            path += way**2 * (3 - 2 * way) * (goal - path[-1])
        contact = _chances(answer.contact_logits[0, : intent.steps])
        return Forecast(as_points(path), contact.astype(np.float32)), _chances(
            answer.landing_logits[0]
        )

    def hints(self, hand_id: int, forecast: Forecast, landing: Floats) -> list[Hint]:
        hints = []
        for finger in np.flatnonzero(landing > HINT_CHANCE).tolist():
            if not self._pressing[finger] and finger not in self._hinted_at_ns:
                self._hinted_at_ns[finger] = self._time_ns
                soon = forecast.contact[:LANDING_STEPS, finger]
                step = int(np.argmax(soon >= soon.max() / 2))
                x, y = forecast.landmarks[step, FINGERTIPS[finger]].tolist()
                in_ms = (step + 1) * FRAME_INTERVAL_NS / 1e6
                hints.append(Hint(hand_id, FINGERS[finger], float(landing[finger]), in_ms, x, y))
        return hints


class Foresight:
    """Follows one stream's hands. It runs the forecaster only for a frame that asks."""

    def __init__(self, forecaster: Forecaster | None) -> None:
        self._forecaster = forecaster
        self._hands: dict[int, HandForesight] = {}

    def update(self, result: Result, asked: Asked, surface: Surface | None) -> Result:
        self._hands = {
            hand.id: self._hands.get(hand.id) or HandForesight() for hand in result.hands
        }
        for hand in result.hands:
            self._hands[hand.id].add(result.capture_time_ns, hand.landmarks, hand.pressing)
        if not (asked.intent or asked.hints):
            return result
        forecaster, hands = require_forecaster(self._forecaster), []
        hints: list[Hint] = []
        for hand in result.hands:
            followed, intent = (
                self._hands[hand.id],
                _intent_for(hand, result, asked.intent or Intent()),
            )
            forecast, landing = followed.forecast(forecaster, hand.side, intent)
            hands.append(replace(hand, forecast=forecast) if asked.intent else hand)
            hints += followed.hints(hand.id, forecast, landing) if asked.hints else ()
        result = replace(result, hands=tuple(hands), hints=tuple(hints))
        return replace(result, hints=hints_on(surface, result)) if surface and hints else result


def require_forecaster(forecaster: Forecaster | None) -> Forecaster:
    if not forecaster:
        raise BundleError(
            "The bundle has no forecaster. Export it again, with --forecaster demo or your own."
        )
    return forecaster


def _intent_for(hand: Hand, result: Result, intent: Intent) -> Intent:
    """A target and a goal are each for the hand that is nearest to it."""

    def if_nearest(points: ArrayLike | None) -> ArrayLike | None:
        if points is None:
            return None
        middle = np.reshape(points, (-1, 2)).mean(axis=0)
        apart = [np.hypot(*(each.landmarks.mean(axis=0) - middle)) for each in result.hands]
        return points if result.hands[int(np.argmin(apart))] is hand else None

    return replace(intent, target=if_nearest(intent.target), goal=if_nearest(intent.goal))


def hints_on(surface: Surface, result: Result) -> tuple[Hint, ...]:
    """Give the hints their millimetres, and drop those that are off the surface."""
    pixels = np.reshape([(hint.x, hint.y) for hint in result.hints], (-1, 2))
    places = surface.plane(result.width, result.height).to_mm(pixels).tolist()
    placed = (replace(h, x_mm=x, y_mm=y) for h, (x, y) in zip(result.hints, places, strict=True))
    return tuple(filter(surface.holds, placed))


def _chances(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
