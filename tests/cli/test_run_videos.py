"""``litemirror run`` on videos."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import models
from inputs.test_recordings import digits
from recordings import read_video, set_matrix, write_video
from support import DIGITS, SEVEN, cli, cli_error, cli_json, environment, in_child, saved


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", digits(), [0, 40, 200])


def test_a_line_and_an_object_for_each_frame(clip):
    first, *lines = cli("run", DIGITS, clip, "--top", 1).stdout.splitlines()
    assert first.startswith("input 0 'image': grayscale")
    words = [line.split()[:3] for line in lines]
    assert words == [["0.00", "s", "two"], ["0.04", "s", "four"], ["0.20", "s", "seven"]]
    frames = cli_json("run", DIGITS, clip)["windows"]
    found = [(frame["start"], frame["classes"][0]["label"]) for frame in frames]
    assert found == [(0, "two"), (0.04, "four"), (0.2, "seven")]


@pytest.mark.parametrize("name", ["out.mp4", "out.mov", "out.mkv", "out.webm"])
def test_the_drawn_video_is_upright_with_the_same_times_and_colours(tmp_path, name):
    red = np.full((200, 300, 3), (200, 30, 30), np.uint8)
    set_matrix(write_video(tmp_path / "a.mp4", [red] * 4, [0, 40, 200, 230]), 0, 1, -1, 0)
    cli("run", saved(tmp_path, models.detector()), "a.mp4", "--draw", name, cwd=tmp_path)
    times, frames = read_video(tmp_path / name)
    assert_allclose(times, [0, 0.04, 0.2, 0.23], atol=0.001)
    for frame in frames:
        assert frame.shape == (300, 200, 3)
        is_drawn = np.abs(frame.astype(int) - red[0, 0]).max(axis=2) > 10
        assert 0.01 < is_drawn.mean() < 0.4


def test_a_video_is_drawn_only_as_a_video_and_never_over_itself(clip, tmp_path):
    content = clip.read_bytes()
    assert "must end in .mp4" in cli_error("run", DIGITS, clip, "--draw", tmp_path / "out.png")
    assert "inputs" in cli("run", DIGITS, clip, "--draw", clip, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["clip.mp4"]
    assert clip.read_bytes() == content


def test_a_folder_may_hold_videos(tmp_path):
    (tmp_path / "in").mkdir()
    write_video(tmp_path / "in/a.3gp.mov", digits()).rename(tmp_path / "in/a.3gp")
    (tmp_path / "in/b.png").write_bytes(SEVEN.read_bytes())
    (tmp_path / "in/bad.mp4").write_bytes(b"none")
    for _ in range(2):
        report = cli_json("run", DIGITS, "in", "--draw", "out", status=2, cwd=tmp_path)
    assert (len(report["results"][0]["windows"]), report["failed"]) == (3, 1)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.3gp.mp4", "b.png"]
    assert len(read_video(tmp_path / "out/a.3gp.mp4")[0]) == 3


def test_lost_frames_fail_the_command(tmp_path):
    path = write_video(tmp_path / "a.mkv", digits() * 20)
    path.write_bytes(path.read_bytes()[:-600])
    done = cli("run", DIGITS, path, status=2)
    assert "cut short" in done.stderr
    assert 10 < len(done.stdout.splitlines()) < 60
    assert "cut short" in cli_json("run", DIGITS, path, status=2)["error"]


@pytest.mark.parametrize("flags", [["--draw", "o.mp4"], ["-o", "out"]])
def test_a_closed_pipe_is_no_success(clip, tmp_path, flags):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "litemirror", "run", DIGITS, clip, *flags]
    done = subprocess.run(command, stdout=writer, cwd=tmp_path, env=environment(), check=False)
    os.close(writer)
    assert done.returncode == 141
    assert os.listdir(tmp_path) == ["clip.mp4"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak in kilobytes")
@pytest.mark.parametrize("source", ["in/a.mp4", "in"])
def test_json_takes_no_more_memory_for_a_longer_video(tmp_path, source):
    model = saved(tmp_path, models.identity("uint8", (1, 32, 32, 3)))
    code = """
        import resource, subprocess, sys
        subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
        """
    (tmp_path / "in").mkdir()
    flags, peaks = ["--decoder", "values", "--json"], []
    for count in 20, 400:
        write_video(tmp_path / "in/a.mp4", [digits()[0]] * count)
        peaks.append(
            int(in_child(code, "-m", "litemirror", "run", model, tmp_path / source, *flags))
        )
    assert peaks[1] - peaks[0] < 20_000  # All answers would take 40 MB, and their text more.
