"""Every command that runs a model can be kept from hanging on it."""

import numpy as np
import pytest

import litemirror as lm
import models
from support import cli_error, saved


@pytest.mark.parametrize(
    "arguments",
    [
        "run endless.tflite n.npy",
        "bench endless.tflite n.npy",
        "golden endless.tflite n.npy -o out",
        "generate endless.tflite n.npy --language kotlin -o out",
        "verify golden --model endless.tflite",
    ],
    ids=lambda arguments: arguments.split()[0],
)
@pytest.mark.slow
def test_a_timeout_stops_an_endless_model(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("n.npy", np.int32([-1]))
    saved(tmp_path, models.count_up(0), "endless.tflite")
    lm.record_golden(models.count_up(6), "n.npy", "golden")
    assert "timeout of 1 s" in cli_error(*arguments.split(), "--timeout", 1)
    assert not (tmp_path / "out").exists()
