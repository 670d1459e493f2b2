"""The keyboard example. Its typist is a simulation, and so are its words per minute."""

import importlib
import re
import string
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pvpp_runtime
from pvpp import Result, Touch
from pvpp_runtime.sources import open_source
from tests.support.commands import run, serving
from tests.support.shared import REPOSITORY


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "examples")
    return importlib.import_module


@pytest.mark.parametrize(
    ("typed", "errors"), [("sitting", 0), ("kitten", 3), ("siting", 1), ("sittting", 1), ("", 7)]
)
def test_errors_are_the_edit_distance(example, typed, errors):
    assert example("paper_keyboard").count_errors(typed, "sitting") == errors


def test_net_speed_is_the_papers_formula(example):
    typed = "a" * 98 + "bb"
    assert example("paper_keyboard").net_words_per_minute(typed, "a" * 100, 30) == (20 - 2) * 2


def test_backspace_mends_a_line_and_its_time_counts(example):
    keys = zip("ax\bb\nc", [1, 2, 3, 4, 9, 10], strict=True)
    assert example("paper_keyboard").read_line(keys) == ("ab", 3)


def test_no_two_keys_overlap(example):
    keys = example("paper_keyboard").KEYS
    assert not [
        (a, b)
        for a in keys
        for b in keys
        if a < b and a.y == b.y and abs(a.x - b.x) < (a.width + b.width) / 2
    ]


def simulated_speed(example, bundle, folder, phrase, seed):
    example("typist").write_typist(folder, example("typist").typist(phrase, 40, seed))
    keyboard = example("paper_keyboard")
    with pvpp_runtime.load(bundle, surface=folder / "surface.json") as estimator:
        results = estimator.stream(open_source(folder / "typist.mp4").frames(), maps=False)
        return keyboard.typing_test(keyboard.keystrokes(results), phrase)


@given(st.text(string.ascii_lowercase + " ,.", min_size=2, max_size=40), st.data())
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_taps_anywhere_on_their_keys_type_the_phrase_at_their_pace(example, phrase, data):
    """How well the network finds a typist's taps is the slow test's matter."""
    keyboard, inside = example("paper_keyboard"), st.floats(-0.49, 0.49)
    keys, results = {key.character: key for key in keyboard.KEYS}, []
    for number, character in enumerate(f"\n{phrase}\n"):
        key = keys[character]
        x_mm = 200 + key.x + data.draw(inside) * key.width
        y_mm = 150 + key.y + data.draw(inside) * keyboard.KEY_MM
        for step, phase in enumerate(("down", "move", "up")):
            touch = Touch(number, 0, "index", phase, 0, 0, 12, x_mm, y_mm)
            result = Result(0, (3 * number + step) * 10**8, 1, 1, (), (touch,))
            results.append(replace(result, surface_width_mm=400, surface_height_mm=300))
    words, minutes = len(phrase) / 5, 0.3 * (len(phrase) - 1) / 60
    speed = keyboard.typing_test(keyboard.keystrokes(results), phrase)
    assert speed == pytest.approx(words / minutes)


@pytest.mark.slow
def test_six_simulated_typists_get_36_net_on_a_long_phrase(example, demo_bundle, tmp_path):
    phrase = "sphinx of black quartz, judge my vow. pack my box with five dozen liquor jugs."
    speeds = [
        simulated_speed(example, demo_bundle, tmp_path, phrase, seed) for seed in range(12, 18)
    ]
    print("Simulated net words per minute:", *(f"{speed:.1f}" for speed in speeds))
    assert sum(speeds) / len(speeds) >= 36


@pytest.mark.slow
def test_the_typing_test_runs_against_a_live_server(demo_bundle, tmp_path):
    run("python", REPOSITORY / "examples/typist.py", tmp_path)
    options = ("--source", tmp_path / "typist.mp4", "--surface", tmp_path / "surface.json")
    with serving(demo_bundle, *options) as server:
        done = run(
            "python", REPOSITORY / "examples/paper_keyboard.py", "test", "--server", server.address
        )
    assert "simulation" in done.stderr
    assert float(re.search(r"([\d.]+) net words", done.stdout)[1]) >= 36
