"""``litemirror run --draw DIR``."""

import numpy as np
import pytest
from PIL import Image

import models
from support import cli, photo, saved, tree

NAMES = ["a.JPG", "deep/a.png", "b.bmp"]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    for seed, name in enumerate(NAMES):
        photo((200, 150), seed).save(tmp_path / "in" / name)
    model = saved(tmp_path, models.detector())
    return lambda *words, status=0: cli("run", model, *words, status=status, cwd=tmp_path)


def test_each_photo_is_drawn_as_it_would_be_alone(run, tmp_path):
    run("in", "--draw", "out")
    assert set(tree(tmp_path / "out")) == {"a.JPG", "deep", "deep/a.png", "b.bmp.png"}
    run("in/b.bmp", "--draw", "alone.png")
    paths = "out/b.bmp.png", "alone.png", "in/b.bmp"
    among, alone, plain = (np.asarray(Image.open(tmp_path / path)) for path in paths)
    assert np.array_equal(among, alone)
    assert not np.array_equal(among, plain)


def test_only_earlier_drawings_are_replaced(run, tmp_path):
    run("in", "--draw", "out")
    (tmp_path / "out/notes.txt").write_text("mine")
    before = tree(tmp_path / "out")
    run("in", "--draw", "out", "--top", 1)
    after = tree(tmp_path / "out")
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"a.JPG", "deep/a.png", "b.bmp.png"}

    photo().save(tmp_path / "out/a.JPG")
    everything = tree(tmp_path)
    for folder in "out", "in":
        assert "in the way" in run("in", "--draw", folder, status=2).stderr
    assert "takes a folder" in run("in", "--draw", "out.png", status=2).stderr
    assert "a folder each" in run("in", "--draw", "new", "-o", "new/", status=2).stderr
    assert tree(tmp_path) == everything
