import itertools
import os
import subprocess
from contextlib import contextmanager

import pytest
from yarl import URL

import pvpp
from pvpp_runtime.server import Security, Server
from tests.support.commands import serving
from tests.support.live import TOKEN

WITH_TOKEN = {"PVPP_TOKEN": TOKEN, "LC_ALL": "C"}


@pytest.fixture(params=["typescript", "csharp", "cpp"])
def command(request):
    return request.getfixturevalue(request.param)


def run(line, **environment):
    return subprocess.run(
        line, env=os.environ | environment, capture_output=True, text=True, timeout=60
    )


def parsed(line):
    identity, finger, phase, *values = line.lower().split()
    return int(identity), finger.split("_")[-1], phase.split("_")[-1], *map(float, values)


def expected(results):
    touches = (touch for result in results for touch in result.touches)
    return [
        pytest.approx((t.id, t.finger, t.phase, t.x, t.y, t.pressure_kpa), abs=1e-3)
        for t in touches
    ]


def test_the_same_frames_give_pythons_touches(command, guarded, jpegs, python_results):
    done = run([*command(guarded), *jpegs], **WITH_TOKEN)
    assert done.returncode == 0, done.stderr
    assert list(map(parsed, done.stdout.splitlines())) == expected(python_results)


def test_csharp_unpacks_pythons_maps(csharp, guarded, jpegs, python_results):
    sums = map(float, run([*csharp(guarded), *jpegs], **WITH_TOKEN).stderr.split())
    assert list(sums) == [sum(h.pressure_kpa.sum() for h in r.hands) for r in python_results[:-1]]


def test_a_wrong_token_is_an_error_that_says_so(command, guarded, tmp_path):
    (tmp_path / "large").write_bytes(bytes(2**22))
    done = run([*command(guarded), tmp_path / "large"], PVPP_TOKEN="another")
    assert (done.returncode, done.stdout) == (1, "")
    assert "needs its token" in done.stderr


def test_a_bad_frame_gives_the_servers_reason(command, guarded):
    done = run([*command(guarded), __file__], **WITH_TOKEN)
    assert done.returncode == 1
    assert "not a JPEG" in done.stderr


@pytest.mark.parametrize("command", ["typescript", "cpp"], indirect=True)
def test_tls_works_with_a_certificate_of_ones_own(command, demo, secrets, jpegs):
    with Server(
        "127.0.0.1:0", Security(secrets / "cert.pem", secrets / "key.pem", TOKEN)
    ) as server:
        server.start(demo)
        done = run(
            [*command(server), *jpegs[-5:]], PVPP_TLS_CA=str(secrets / "cert.pem"), **WITH_TOKEN
        )
    assert parsed(done.stdout.splitlines()[0])[1:3] == ("index", "down"), done.stderr


@contextmanager
def following(line):
    """Yield a function that returns the phase of the next down or up."""
    with subprocess.Popen(
        line, env=os.environ | WITH_TOKEN, stdout=subprocess.PIPE, text=True
    ) as process:
        phases = (parsed(said)[2] for said in process.stdout)
        try:
            yield lambda: next(phase for phase in phases if phase != "move")
        finally:
            process.kill()


def test_a_subscriber_lifts_its_touch_when_the_server_stops_or_dies_and_goes_on_with_the_next(
    command, demo_bundle, held, secrets
):
    options = ("--source", held, "--precision", "int8", "--token-file", secrets / "token")
    with serving(demo_bundle, *options, "--web", 0) as first, following(command(first)) as event:
        assert event() == "down"
        first.kill()
        assert event() == "up"
        again = ("--listen", first.address, "--web", URL(first.url).port)
        with serving(demo_bundle, *options, *again) as second:
            assert event() == "down"
            second.terminate()
            assert (second.wait(2), event()) == (0, "up")


@pytest.mark.parametrize("command", ["csharp"], indirect=True)
def test_unity_does_not_replay_the_taps_of_a_pause(command, demo_bundle, taps, tmp_path):
    with (
        serving(demo_bundle, "--source", taps, "--precision", "int8", "--web", 0) as server,
        pvpp.connect(server.address) as client,
        subprocess.Popen(
            command(server),
            env=os.environ | {"PAUSED_WHILE": str(tmp_path / "pause")},
            stdout=subprocess.PIPE,
            text=True,
        ) as game,
    ):
        try:
            downs = (int(line.split()[0]) for line in game.stdout if " Down " in line)
            first = next(downs)
            (tmp_path / "pause").touch()
            touches = (touch for result in client.subscribe() for touch in result.touches)
            last_in_pause = next(touch.id for touch in touches if touch.id > first + 8)
            (tmp_path / "pause").unlink()
            heard = list(itertools.takewhile(lambda each: each < last_in_pause, downs))
        finally:
            game.kill()
    assert len(heard) <= 2, "only taps from just before the pause took hold"
