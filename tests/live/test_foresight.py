"""Parts, forecasts and hints, through each interface."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvpp
from pvpp import Intent
from pvpp_runtime import pipeline
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.steps.forecast.stream import HandForecaster
from tests.support import scenes
from tests.support.commands import run
from tests.support.live import open_touches


def test_a_press_is_on_the_index_tip_and_other_parts_are_unknown(either):
    (hand,) = either.estimate(pvpp.Frame.rgb(scenes.holding()[0]), maps=False, parts=True).hands
    states = list(hand.parts.states.values())
    assert (hand.parts.states["index_tip"], states.count("not_touching")) == ("touching", 4)
    assert states.count("unknown") == 11
    assert np.nanmax(hand.parts.vertex_kpa) == hand.parts.pressure_kpa["index_tip"]


def test_what_is_not_asked_for_is_not_worked_out(demo, server, client, held, monkeypatch):
    monkeypatch.setattr(pipeline, "with_parts", None)
    monkeypatch.setattr(Forecaster, "__call__", None)
    server.start(demo, open_source(held))
    for results in (client.stream(scenes.frames(scenes.holding())), client.subscribe()):
        (hand,) = next(results).hands
        assert (hand.parts, hand.forecast) == (None, None)


def test_a_server_foresees_what_the_local_estimator_does_and_touches_stay_the_same(
    demo, server, client
):
    server.start(demo)
    frames = scenes.frames(scenes.tapping())
    asked = {"parts": True, "hints": True, "forecast": Intent(30, "tap", target=(400, 300))}
    local, remote = (list(each.stream(frames, **asked)) for each in (demo, client))
    assert [result.to_dict() for result in remote] == [result.to_dict() for result in local]
    assert [result.touches for result in local] == [
        result.touches for result in demo.stream(frames)
    ]
    assert not open_touches(local)
    forecast = remote[-1].hands[0].forecast
    assert (forecast.landmarks.shape, forecast.contact.shape) == ((30, 21, 2), (30, 5))


def test_a_hint_is_its_own_message_with_a_place_on_the_surface(either, monkeypatch):
    for least in ("_LANDING_CHANCE", "_CONTACT_CHANCE"):
        monkeypatch.setattr(f"pvpp_runtime.steps.forecast.stream.{least}", -1)
    first, second = either.stream(scenes.frames(scenes.tapping()[:2]), hints=True)
    assert [hint.finger for hint in first.hints] == list(pvpp.results.FINGERS)
    assert (first.touches, first.hands[0].forecast, second.hints) == ((), None, ())
    index = first.hints[1]
    assert (index.x_mm, index.y_mm) == pytest.approx((290, 215), abs=30)


def test_a_goal_is_reached_by_way_of_the_poses_between(either):
    frames = scenes.frames(scenes.holding())
    goal = either.estimate(frames[-1]).hands[0].landmarks + np.float32([60, -20])
    intents = iter([Intent()] * 9 + [Intent(goal=goal)])
    hand = list(either.stream(frames, forecast=lambda: next(intents)))[9].hands[0]
    way = (hand.forecast.landmarks - hand.landmarks).mean(axis=1)[:, 0]
    np.testing.assert_allclose(hand.forecast.landmarks[-1], goal, atol=0.01)
    assert way[0] < 10 < way[8] < 58


def test_each_subscriber_gets_what_it_asked_for(demo, server, client, held):
    server.start(demo, open_source(held))
    wishes = {"forecast": Intent(30)}, {"forecast": True, "parts": True}, {}
    feeds = zip(*(client.subscribe(**wish) for wish in wishes), strict=True)
    long, short, plain = (result.hands[0] for result in next(feeds))
    assert (len(long.forecast.landmarks), len(short.forecast.contact)) == (30, 16)
    assert (long.parts, plain.parts, plain.forecast) == (None, None, None)
    assert short.parts.states["index_tip"] == "touching"
    with pytest.raises(pvpp.InvalidFrameError, match="only steps"):
        next(client.subscribe(forecast=Intent(action="tap")))


def test_a_bundle_without_a_forecaster_says_so(estimator):
    assert estimator.info().forecaster is None
    with pytest.raises(pvpp.BundleError, match="--forecaster"):
        list(estimator.stream(scenes.frames(scenes.holding()), hints=True))


@pytest.mark.parametrize(
    "wrong",
    [
        {"steps": 20},
        {"action": "wave"},
        {"target": "here"},
        {"target": (1, np.nan)},
        {"goal": np.zeros((20, 2))},
    ],
)
def test_an_intent_that_cannot_be_followed_is_refused(wrong):
    with pytest.raises(pvpp.InvalidFrameError):
        Intent(**wrong)


@pytest.fixture(scope="module")
def track(demo):
    return [
        (r.hands[0].landmarks, r.hands[0].pressing)
        for r in demo.stream(scenes.frames(scenes.tapping()[:25]))
        if not r.end_of_stream
    ]


def foreseen(forecaster, moments, side="right"):
    followed = HandForecaster()
    for moment in moments:
        followed.add(*moment)
    return followed.forecast(forecaster, side, Intent())[0].landmarks


@given(
    scale=st.floats(0.3, 4),
    shift=st.floats(-900, 900),
    start_ns=st.integers(-(2**61), 2**61),
    mirror=st.booleans(),
)
def test_a_forecast_follows_the_frames_scale_mirror_and_clock(
    demo, track, scale, shift, start_ns, mirror
):
    def moved(points):
        return points * (-scale if mirror else scale, scale) + shift

    plain = [(number * 33_333_333, *row) for number, row in enumerate(track)]
    other = [(start_ns + time_ns, moved(points), pressing) for time_ns, points, pressing in plain]
    found = foreseen(demo.models.forecaster, other, "left" if mirror else "right")
    np.testing.assert_allclose(found, moved(foreseen(demo.models.forecaster, plain)), atol=0.05)


def test_a_clock_that_stands_counts_as_30_frames_a_second(demo, track):
    moments = [(number * 33_333_333, *row) for number, row in enumerate(track)]
    standing = foreseen(demo.models.forecaster, [(5, *row) for row in track])
    np.testing.assert_array_equal(standing, foreseen(demo.models.forecaster, moments))


def test_pvpp_run_writes_them(demo_bundle, held):
    said = run("pvpp-run", demo_bundle, held, "--parts", "--forecast", 30).stdout
    first = json.loads(said.splitlines()[0])
    (hand,) = first["hands"]
    assert (hand["parts"]["states"]["palm"], hand["parts"]["pressure_kpa"]["palm"]) == (
        "unknown",
        None,
    )
    assert (len(hand["forecast"]["landmarks"]), first["hints"]) == (30, [])


def test_a_forecaster_that_learnt_only_in_simulation_says_so(either, demo_bundle):
    assert "simulated" in either.info().forecaster_notice
