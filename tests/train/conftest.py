import pytest

from tests.support.commands import run

SMALL = ("--size", "640x360", "--fps", 4, "--seconds", 2)


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """One scene of each activity, none of which the demo weights have seen."""
    folder = tmp_path_factory.mktemp("simulated") / "my scenes 手"
    run("pvpp-train", "simulate", folder, "--scenes", 7, "--seed", 77, *SMALL)
    return folder


@pytest.fixture(scope="session")
def prompted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "prompted"
    run("pvpp-train", "simulate", folder, "--scenes", 16, "--seed", 78, "--weak", *SMALL)
    return folder
