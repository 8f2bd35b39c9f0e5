"""Pipes and devices in place of files. Opening or reading one must never hang."""

import os

import pytest

import litemirror as lm
from support import DIGITS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no FIFOs")

READERS = {
    "model.tflite": lm.Model.load,
    "photo.png": lambda path: lm.Task(DIGITS).run(path),
    "array.npy": lambda path: lm.Task(DIGITS).run(path),
    "labels.txt": lambda path: lm.infer_task(DIGITS, labels=path),
    "task.json": lambda path: lm.infer_task(DIGITS, path),
}


@pytest.mark.parametrize("name", READERS)
def test_a_pipe_without_a_writer_and_a_device_are_refused(tmp_path, name):
    path = tmp_path / name
    os.mkfifo(path)
    with pytest.raises(lm.LiteMirrorError, match="a pipe that nothing writes to"):
        READERS[name](path)
    path.unlink()
    path.symlink_to("/dev/zero")
    with pytest.raises(lm.LiteMirrorError, match="a device"):
        READERS[name](path)


def test_a_shells_pipe_is_read():
    reading, writing = os.pipe()
    os.write(writing, "\n".join("abcdefghij").encode())
    os.close(writing)
    assert lm.infer_task(DIGITS, labels=f"/dev/fd/{reading}").decoder.labels == tuple("abcdefghij")
    os.close(reading)
