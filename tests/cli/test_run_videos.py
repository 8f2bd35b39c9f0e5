"""``litemirror run`` on videos."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import models
from inputs.test_recordings import digits
from recordings import read_video, set_matrix, write_video
from support import DIGITS, SEVEN, cli, cli_error, cli_json, saved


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
