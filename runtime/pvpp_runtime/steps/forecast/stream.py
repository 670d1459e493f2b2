"""Adds forecasts and hints to a stream's results."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pvpp import BundleError, Forecast, Hand, Hint, Intent, Result, Side
from pvpp.forecast import ACTIONS
from pvpp.frame import FRAME_INTERVAL_NS, interval_ns
from pvpp.options import ResultOptions
from pvpp.results import FINGERS
from pvpp_runtime.parts.skeleton import FINGERTIPS
from pvpp_runtime.steps.forecast.coding import (
    BETWEEN_KNOTS,
    Conditions,
    Floats,
    HandSpace,
    as_complex,
    as_points,
    features,
)
from pvpp_runtime.steps.forecast.damping import ForecastDamper
from pvpp_runtime.steps.forecast.history import MAX_GAP_NS, History
from pvpp_runtime.steps.forecast.model import LANDING_STEPS, Forecaster
from pvpp_runtime.steps.touches import DEBOUNCE_NS
from pvpp_runtime.surface import Surface

# A finger that is only likely to land some time soon gives hints that come too early.
_LANDING_CHANCE = 0.72
_CONTACT_CHANCE, _CONTACT_STEP = 0.5, 4


class HandForecaster:
    """Follows one hand."""

    def __init__(self) -> None:
        self._history, self._damper = History(), ForecastDamper()
        self.seen_at_ns: int | None = None
        self._clock_ns = 0
        self._quiet_until_ns = np.zeros(len(FINGERS), np.int64)

    def add(self, time_ns: int, landmarks: Floats, pressing: tuple[bool, ...]) -> None:
        self._clock_ns += interval_ns(self.seen_at_ns, time_ns)
        self.seen_at_ns = time_ns
        self._history.add(self._clock_ns, as_complex(landmarks), pressing)
        # A finger isn't hinted at for as long as its touch may be open.
        self._quiet_until_ns[list(pressing)] = self._clock_ns + DEBOUNCE_NS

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
        elif intent.target is None:
            path = self._damper.damped(self._clock_ns, past[0], path, abs(space.unit.item()))
        contact = _chances(answer.contact_logits[0, : intent.steps])
        forecast = Forecast(as_points(path), contact.astype(np.float32))
        return forecast, _chances(answer.landing_logits[0])

    def hints(self, hand_id: int, forecast: Forecast, landing: Floats) -> list[Hint]:
        hints = []
        due = (landing > _LANDING_CHANCE) & (forecast.contact[_CONTACT_STEP - 1] > _CONTACT_CHANCE)
        for finger in np.flatnonzero(due).tolist():
            if self._clock_ns > self._quiet_until_ns[finger]:
                self._quiet_until_ns[finger] = self._clock_ns + LANDING_STEPS * FRAME_INTERVAL_NS
                soon = forecast.contact[:LANDING_STEPS, finger]
                step = int(np.argmax(soon >= soon.max() / 2))
                x, y = forecast.landmarks[step, FINGERTIPS[finger]].tolist()
                in_ms = (step + 1) * FRAME_INTERVAL_NS / 1e6
                hints.append(Hint(hand_id, FINGERS[finger], float(landing[finger]), in_ms, x, y))
        return hints


class StreamForecaster:
    """Follows one stream's hands. It runs the forecaster only for a frame that asks."""

    def __init__(self, forecaster: Forecaster | None) -> None:
        self._forecaster = forecaster
        self._hands: dict[int, HandForecaster] = {}
        self._size = (0, 0)

    def update(self, result: Result, options: ResultOptions, surface: Surface | None) -> Result:
        now_ns, size = result.capture_time_ns, (result.width, result.height)
        if size != self._size:  # Their histories are in other pixels.
            self._hands, self._size = {}, size
        for hand in result.hands:
            followed = self._hands.setdefault(hand.id, HandForecaster())
            followed.add(now_ns, hand.landmarks, hand.pressing)
        # A hand that is lost for a frame or two comes back with its id.
        self._hands = {
            key: followed
            for key, followed in self._hands.items()
            if abs(now_ns - (followed.seen_at_ns or 0)) <= MAX_GAP_NS
        }
        if not (options.intent or options.hints):
            return result
        forecaster, hands = require_forecaster(self._forecaster), []
        hints: list[Hint] = []
        for hand in result.hands:
            followed = self._hands[hand.id]
            intent = _intent_for(hand, result, options.intent or Intent())
            forecast, landing = followed.forecast(forecaster, hand.side, intent)
            hands.append(replace(hand, forecast=forecast) if options.intent else hand)
            hints += followed.hints(hand.id, forecast, landing) if options.hints else ()
        result = replace(result, hands=tuple(hands), hints=tuple(hints))
        return replace(result, hints=_hints_on(surface, result)) if surface and hints else result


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


def _hints_on(surface: Surface, result: Result) -> tuple[Hint, ...]:
    """Give the hints their millimetres, and drop those that are off the surface."""
    if "camera_moved" in result.alerts:
        return ()
    pixels = np.reshape([(hint.x, hint.y) for hint in result.hints], (-1, 2))
    places = surface.touch_plane(result.width, result.height).to_mm(pixels).tolist()
    placed = (replace(h, x_mm=x, y_mm=y) for h, (x, y) in zip(result.hints, places, strict=True))
    return tuple(filter(surface.holds, placed))


def _chances(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
