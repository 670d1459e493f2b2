import json

import pytest

from tests.support.commands import run


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    """Return a function that runs a quick benchmark. Its report's `path` is the JSON file."""

    def bench(*arguments, status):
        path = tmp_path_factory.mktemp("bench") / "report.json"
        done = run("pvpp-bench", *arguments, "--quick", "--json", path, status=status)
        assert ("FAILED" if status else "PASSED") in done.stdout
        report = json.loads(path.read_text())
        assert report["passed"] is (status == 0)
        for stage in ("network", "grpc") if report["remote"] else ("network", "pipeline", "grpc"):
            times = report["latency_ms"][stage]
            assert 0 < times["p50"] <= times["p90"] <= times["p99"]
        return report | {"path": path}

    return bench


@pytest.fixture(scope="session")
def passing(bench, toy_bundle, short_clip, tmp_path_factory):
    """A run within its budgets, on footage whose name is markup. `page` is its HTML file."""
    folder = tmp_path_factory.mktemp("passing")
    clip = folder / "<script>alert(1)<b>.mp4"
    clip.write_bytes(short_clip.read_bytes())
    budgets = ("--max-p99-ms", 5000, "--min-fps", 0.5, "--max-start-seconds", 100)
    page = folder / "report.html"
    return bench(
        toy_bundle, "--data", clip, *budgets, "--html", page, "--html-pictures", status=0
    ) | {"page": page}
