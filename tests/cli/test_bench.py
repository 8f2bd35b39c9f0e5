"""What the command reports; how fast anything is belongs to benchmarks/."""

import numpy as np
import pytest

import litemirror as lm
import models
from support import DIGITS, SEVEN, cli, cli_error, cli_json, saved


def test_the_figures():
    result = cli_json("bench", DIGITS, SEVEN, "--runs", 20, "--threads", 1)
    assert (result["runs"], result["threads"], result["kernels"]) == (20, 1, "xnnpack")
    assert 0 < result["median_ms"] <= result["p90_ms"] <= result["p99_ms"]
    assert min(result["load_ms"], result["first_inference_ms"]) > 0
    assert result["peak_memory_bytes"] < 5e6


def test_the_peak_memory_is_the_models_own():
    """Three tensors of 16 MB, and a copy of the output."""
    assert 48e6 < lm.benchmark(models.add((4_000_000,)), runs=1).peak_memory_bytes < 80e6


def test_the_sweep_names_options_that_can_be_used():
    arguments = (
        "bench",
        "example:add_and_multiply.tflite",
        "--signature",
        "multiply",
        "--sweep",
        "--runs",
        3,
    )
    result = cli_json(*arguments)
    assert {row["kernels"] for row in result["sweep"]} == {"xnnpack", "builtin"}
    assert result["best"] == min(result["sweep"], key=lambda row: row["median_ms"])["options"]
    assert lm.InterpreterOptions(**result["best"]).num_threads >= 1
    assert "best: InterpreterOptions(num_threads=" in cli(*arguments).stdout


def test_a_model_that_cannot_run(tmp_path):
    assert "Mine (custom)" in cli_error(
        "bench", saved(tmp_path, models.with_operators(("Mine", 1)))
    )


def test_a_time_needs_no_preprocessing_to_be_settled_but_takes_one(tmp_path):
    model = saved(tmp_path, models.identity("float32", (1, 8, 8, 3)))
    assert cli("bench", model, SEVEN, "--runs", 1).stderr == ""
    stated = "--mean", 0, "--std", 1, "--color", "rgb", "--resize", "stretch"
    assert cli("bench", model, SEVEN, "--runs", 1, *stated).stderr == ""
    assert "mean" in cli_error("bench", model, SEVEN, "--mean", "1,2", "--std", 1)


def test_a_model_that_never_ends_is_stopped(tmp_path):
    model = saved(tmp_path, models.count_up(step=0))
    np.save(tmp_path / "n.npy", np.int32([-1]))
    assert "timeout" in cli_error("bench", model, tmp_path / "n.npy", "--timeout", 2)


def test_the_library_gives_release_ones_keys():
    keys = "threads kernels load_ms first_inference_ms runs median_ms p90_ms p99_ms".split()
    report = lm.benchmark(DIGITS, inputs=[SEVEN], runs=2)
    assert (list(report.to_dict()), report.best) == ([*keys, "peak_memory_bytes"], None)

    report = lm.benchmark(DIGITS, runs=2, sweep=True)
    assert list(report.to_dict())[-2:] == ["sweep", "best"]
    assert list(report.to_dict()["sweep"][0]) == ["options", *keys]
    assert report.best == min(report.sweep, key=lambda trial: trial.timing.median_ms).options


def test_inputs_that_do_not_fit():
    with pytest.raises(lm.InvalidInputCountError, match=r"1 input.*2 were given"):
        lm.benchmark(DIGITS, inputs=[SEVEN, SEVEN])
    with pytest.raises(lm.InvalidOptionError, match="a list with a source for each input"):
        lm.benchmark(DIGITS, inputs=SEVEN)
    with pytest.raises(lm.InvalidOptionError, match="sweeep"):
        lm.benchmark(DIGITS, sweeep=True)
