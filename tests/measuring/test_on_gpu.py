"""The commands and calls that take an accelerator and a precision."""

import json

import numpy as np
import pytest

import litemirror as lm
import models
from gpu_support import needs_gpu, needs_lavapipe, needs_litert
from support import DIGITS, SEVEN, cli, cli_error, cli_json, saved

DATA = lm.example_path("digits")
FLOAT_DIGITS = lm.example_path("digits_float.tflite")
FLOAT16 = lm.InterpreterOptions(precision="float16")


@needs_gpu
def test_compare_sets_one_model_on_the_gpu_against_the_cpu():
    report = cli_json("compare", FLOAT_DIGITS, DATA, "--accelerator", "gpu")
    reference, candidate = report["reference"], report["candidate"]
    assert (report["count"], report["agreement"]) == (200, 1)
    assert (reference["kernels"], reference["gpu"]) == ("xnnpack", None)
    assert (candidate["kernels"], candidate["gpu"]["operators_on_gpu"]) == ("gpu", 4)


@needs_litert
@pytest.mark.parametrize(
    ("paths", "candidate", "count"),
    [
        ([SEVEN], "digits_float.tflite", 1),
        ([SEVEN, SEVEN], "digits_float.tflite", 2),
        ([DIGITS, SEVEN], "digits.tflite", 1),
    ],
)
def test_compare_tells_a_second_model_from_data(paths, candidate, count):
    report = cli_json("compare", FLOAT_DIGITS, *paths, "--precision", "float16")
    assert (report["candidate"]["name"], report["count"]) == (candidate, count)
    assert [report[side]["kernels"] for side in ("reference", "candidate")] == [
        "xnnpack",
        "float16",
    ]


def test_compare_takes_no_missing_model_for_data_and_needs_two_sides():
    assert "lost.tflite" in cli_error(
        "compare", DIGITS, "lost.tflite", SEVEN, "--precision=float16"
    )
    assert "--accelerator gpu" in cli_error("compare", DIGITS, DATA)


@pytest.mark.parametrize(
    "accelerator", [pytest.param("cpu", marks=needs_litert), pytest.param("gpu", marks=needs_gpu)]
)
def test_compare_finds_the_answer_that_float16_changes(accelerator):
    content = models.dense(np.float32([[10.003, -10], [0.001, 0]]))
    half = lm.InterpreterOptions(accelerator=accelerator, precision="float16")
    sources, labels = [np.float32([[1, 1]]), np.float32([[1, 0]])], ["a", "b"]
    report = lm.compare(
        content, content, sources, labels=labels, activation="none", candidate_options=half
    )
    assert (report.agreement, report.differences[0].path) == (0.5, "item 0")


@needs_lavapipe
def test_the_times_of_a_software_gpu_are_marked():
    arguments = "bench", DIGITS, "--accelerator", "gpu", "--runs", 2
    assert "times are meaningless" in cli(*arguments).stdout
    report = cli_json(*arguments)
    assert report["gpu"]["is_software"]
    assert "times are meaningless" in report["notes"][0]
    assert "ms (meaningless)" in cli("compare", DIGITS, SEVEN, "--accelerator", "gpu").stdout


@needs_gpu
def test_run_and_evaluate_on_the_gpu():
    flags = "--accelerator", "gpu", "--precision", "float16"
    done = cli("run", DIGITS, SEVEN, "--top", 1, "--isolated", *flags)
    assert "seven" in done.stdout
    assert done.stderr == ""
    assert cli_json("evaluate", FLOAT_DIGITS, DATA, *flags)["accuracy"] == 197 / 200


@needs_litert
def test_run_in_float16(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([2048]))
    np.save(tmp_path / "y.npy", np.float32([0.5]))
    arguments = "run", saved(tmp_path, models.add()), "x.npy", "y.npy", "--precision", "float16"
    assert cli_json(*arguments, cwd=tmp_path)["outputs"][0]["values"] == [2048]


@needs_litert
def test_a_sweep_keeps_the_precision():
    report = lm.benchmark(DIGITS, FLOAT16, runs=2, sweep=True)
    assert {trial.timing.kernels for trial in report.sweep} == {"float16"}
    assert "precision='float16')" in str(report)


@needs_litert
def test_single_operators_are_not_shown_from_other_kernels():
    with pytest.raises(lm.InvalidOptionError, match="single operators"):
        lm.profile(DIGITS, FLOAT16, runs=1)
    with pytest.raises(lm.InvalidOptionError, match="single operators"):
        lm.compare(DIGITS, DIGITS, [SEVEN], layers=True, candidate_options=FLOAT16)


@pytest.mark.parametrize(
    ("accelerator", "source", "half"),
    [
        pytest.param("cpu", "litert/xnnpack", "litert/float16", marks=needs_litert),
        pytest.param("gpu", "litert/gpu", "litert/gpu-float16", marks=needs_gpu),
    ],
)
def test_goldens_precision_widens_only_the_tolerances(tmp_path, accelerator, source, half):
    flags = "--accelerator", accelerator, "--precision", "float16"
    cli("golden", FLOAT_DIGITS, SEVEN, "-o", tmp_path, *flags)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["precision"], manifest["measurement"]["expected_from"]) == ("float16", source)
    assert {half, "litert/xnnpack"} <= set(manifest["measurement"]["kernel_sets"])
    assert lm.verify_golden(tmp_path, model=FLOAT_DIGITS).ok
