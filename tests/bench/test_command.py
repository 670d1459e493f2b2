import re
from html.parser import HTMLParser

import pytest

from tests.support import shared
from tests.support.commands import run
from tests.support.media import quadrants, write_video


@pytest.mark.slow
def test_the_standin_passes_on_footage_that_it_was_not_calibrated_on(bench, standin_bundle):
    report = bench(standin_bundle, "--data", shared.clip("air"), "--precision", "int8", status=0)
    assert (report["precision"], report["data"]) == ("int8", ["air.mp4"])
    assert report["agreement"]["frames_with_contact"] > 40
    assert 0.95 < report["agreement"]["contact_iou"] < 1


def test_spoiled_int8_weights_with_right_checksums_fail_whichever_precision_runs(
    bench, toy_export, short_clip, tmp_path
):
    sound, spoiled = toy_export.network(), toy_export.network(gain=6)
    bundle = toy_export.write_ungated(tmp_path / "bundle", fp32=sound, int8=spoiled)
    failures = bench(bundle, "--data", short_clip, "--html", tmp_path / "r.html", status=1)[
        "failures"
    ]
    assert any(failure.startswith("In int8, volumetric IoU") for failure in failures)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<img" not in page, "nobody asked for pictures"
    assert "accuracy" not in re.sub(r"(?s)<style>.*</style>", "", page), "there were no labels"


def test_hands_that_never_touch_do_not_pass(bench, toy_export, short_clip, tmp_path):
    numb = toy_export.network(gain=0)
    bundle = toy_export.write_ungated(tmp_path / "bundle", fp32=numb, int8=numb)
    report = bench(bundle, "--data", short_clip, status=1)
    assert report["agreement"]["frames"] > 50
    assert "too little contact" in report["failures"][0]
    assert "Record" in report["failures"][0]


def test_footage_without_hands_does_not_pass_and_a_missed_budget_is_named(
    bench, toy_bundle, tmp_path
):
    video = write_video(tmp_path / "v.mp4", [quadrants()])
    failures = bench(toy_bundle, "--data", video, "--max-p50-ms", 0.001, status=1)["failures"]
    assert "no hand" in failures[0]
    assert failures[1].startswith("--max-p50-ms 0.001 is missed")


def test_a_missed_budget_alone_fails_a_server_that_agrees_with_its_bundle(
    bench, address, toy_bundle, short_clip, passing
):
    options = ("--reference", toy_bundle, "--data", short_clip, "--max-p99-ms", 0.5)
    report = bench(address, *options, status=1)
    (failure,) = report["failures"]
    assert failure.startswith("--max-p99-ms 0.5 is missed")
    assert report["agreement"] == passing["agreement_by_precision"]["int8"]


def test_a_server_without_a_reference_is_timed_but_does_not_pass(bench, address, short_clip):
    report = bench(address, "--data", short_clip, status=1)
    assert "--reference" in report["failures"][0]
    assert report["timed_frame_size"] == [720, 720]


def test_a_server_is_not_judged_by_other_weights(address, demo_bundle):
    done = run("pvpp-bench", address, "--reference", demo_bundle, status=1)
    assert "other weights" in done.stderr


def test_every_precision_is_judged_and_no_time_is_negative(passing):
    assert list(passing["agreement_by_precision"]) == ["int8", "fp16", "fp32"]
    stages = {name: times["mean"] for name, times in passing["stages_ms"].items()}
    assert " ".join(stages) == "decode hands crop alerts network peaks touches wire"
    for times in (*passing["stages_ms"].values(), *passing["latency_ms"].values()):
        assert min(times["p50"], times["mean"], *times["intervals"]["p50"]) > 0
    assert passing["stages_ms"]["decode"]["p99"] is None
    assert 0 < passing["server"]["ready_seconds"] < passing["server"]["first_result_seconds"]
    assert passing["server"]["peak_memory_mb"] > 50


def test_the_page_fetches_nothing_and_keeps_a_file_name_as_text(passing):
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = text.append
    parser.feed(passing["page"].read_text(encoding="utf-8"))
    assert "<script>alert(1)<b>.mp4" in text
    assert not {"script", "link", "b"} & {tag for tag, _ in tags}
    sources = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(sources) == 18
    assert all(re.match("data:image/jpeg;base64,/9j/", source) for source in sources)


def test_a_report_never_overwrites_its_baseline(toy_bundle, passing):
    path = passing["path"]
    done = run("pvpp-bench", toy_bundle, "--baseline", path, "--json", path, status=1)
    assert "named twice" in done.stderr
