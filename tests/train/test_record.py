import signal
import subprocess

import pytest

from pvpp_bench.data import find_recordings, labelled_frames
from pvpp_bench.data.actions import label_of_action
from pvpp_train.record import READY_SECONDS, SECONDS, USUAL_ACTIONS
from tests.support import scenes
from tests.support.commands import command_line, run
from tests.support.live import NetworkCamera, eventually
from tests.support.media import write_video


def test_each_prompt_for_a_press_has_a_label_of_its_own_and_they_fit_in_three_minutes():
    presses = [name for name in USUAL_ACTIONS if "no-contact" not in name]
    assert len({tuple(label_of_action(name)) for name in presses}) == len(presses) == 18
    assert label_of_action("index_slide").tolist() == [0, 1, 0, 0, 0, -1]
    assert label_of_action("fingers-onebyone").tolist() == [1, 1, 1, 1, 1, -1]
    assert len(USUAL_ACTIONS) * (SECONDS + READY_SECONDS) <= 180


def test_a_video_is_recorded_under_its_prompts_in_a_new_session_each_time(tmp_path, local):
    clip = write_video(tmp_path / "hold.mp4", scenes.holding() * 2)
    prompts = ("--action", "Index_press_high", "--action", "ring_no-contact", "--seconds", 0.29)
    for _ in range(2):
        run("pvpp-train", "record", tmp_path / "desk", "--source", clip, *prompts)
    recordings = find_recordings(tmp_path / "desk")
    assert [r.folder.relative_to(tmp_path / "desk").as_posix() for r in recordings[1:3]] == [
        "session-001/ring_no-contact",
        "session-002/index_press_high",
    ]
    frames = list(labelled_frames(local.models.hands, recordings[0]))
    assert [item.label.tolist() for (item,) in frames] == [[0, 1, 0, 0, 0, 1]] * 10


def test_a_video_is_taken_whole_but_never_under_a_guessed_label(tmp_path):
    source = ("--source", "sample")
    assert "--action" in run("pvpp-train", "record", tmp_path, *source, status=2).stderr
    run("pvpp-train", "record", tmp_path, *source, "--action", "index_press_low")
    assert [recording.meta().num_frames for recording in find_recordings(tmp_path)] == [450]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "unplugged"])
def test_a_recording_that_is_cut_short_keeps_what_it_has(tmp_path, ending):
    with NetworkCamera(scenes.holding()) as camera:
        options = ("--source", camera.url, "--ready", 0.2, "--seconds", 60)
        line = command_line("pvpp-train", "record", tmp_path, *options)
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
            eventually(lambda: len(list(tmp_path.rglob("*.jpg"))) > 15)
            if ending == "unplugged":
                camera.state = ending
            else:
                process.send_signal(ending)
            said = process.stderr.read()
    assert said.index("Get ready to press lightly") < said.index("Recording: press lightly")
    (recording,) = find_recordings(tmp_path)
    lost = len(list(tmp_path.rglob("*.jpg"))) - len(list(recording.frames()))
    assert lost <= (10 if ending == signal.SIGKILL else 0)


def test_a_prompt_during_which_no_hand_was_seen_is_refused_and_the_others_are_kept(tmp_path):
    clip = write_video(tmp_path / "v.mp4", [0 * scenes.holding()[0]] * 10 + scenes.holding())
    prompts = ("--action", "index_press_high", "--action", "thumb_press_low", "--seconds", 0.29)
    done = run("pvpp-train", "record", tmp_path / "desk", "--source", clip, *prompts, status=1)
    assert done.stderr.endswith("record them again with: --action index_press_high\n")
    assert [each.folder.name for each in find_recordings(tmp_path / "desk")] == ["thumb_press_low"]


def test_the_benchmark_fails_a_model_that_contradicts_the_prompts(tmp_path, demo_bundle):
    clip = write_video(tmp_path / "hold.mp4", scenes.holding() * 2)
    run("pvpp-train", "record", tmp_path / "desk", "--source", clip, "--action", "index_no-contact")
    done = run("pvpp-bench", demo_bundle, "--quick", "--data", tmp_path / "desk", status=1)
    assert "FAILED: Contact accuracy against the prompts is 0.0000" in done.stdout
    assert done.stdout.count("FAILED") == 1
