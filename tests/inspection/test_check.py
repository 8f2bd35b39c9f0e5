import re

import pytest

import litemirror as lm
import models
from litemirror_signatures.tflite.operators import _table
from support import DIGITS, RUNTIMES, cli, cli_error, cli_json, corpus_names, sample, saved, stock

needs_2_14 = pytest.mark.skipif(
    "tflite-runtime" not in RUNTIMES, reason="tflite-runtime is not installed"
)


def problems(*arguments):
    report = lm.check(*arguments)
    assert report.ok == (not report.problems)
    return "\n".join(map(str, report.problems))


def test_each_newer_operator_version_comes_with_its_first_release():
    content = models.with_operators((models.FULLY_CONNECTED, 12), (models.ADD, 5), (models.CAST, 6))
    assert re.findall(r"(\w+ v\d+) \(first release: ([\d.]+)", problems(content, None, "2.14")) == [
        ("CAST v6", "2.15.0"),
        ("FULLY_CONNECTED v12", "2.17.0"),
    ]
    assert problems(content, None, "2.9").count("operator_version") == 3
    assert problems(content, None, "2.17.0-rc1") == problems(content) == ""
    assert lm.check(content).min_runtime_version == "2.17.0"


def test_a_version_with_no_recorded_release_is_unknown():
    content = models.with_operators((models.ADD, 99))
    assert "ADD v99 (first release: unknown)" in problems(content, None, "9.0")
    assert (lm.check(content).ok, lm.check(content).min_runtime_version) == (False, None)


@pytest.mark.parametrize(
    ("platform", "dependency"),
    [("java", "select-tf-ops' (Gradle)"), ("objc", "TensorFlowLiteSelectTfOps")],
)
def test_flex_operators_come_with_their_dependency(platform, dependency):
    assert dependency in problems(models.with_operators(("FlexErf", 1)), platform)


def test_custom_operators():
    assert problems(models.detector(), "swift", "2.14") == ""
    assert "custom_operator: Mine" in problems(models.with_operators(("Mine", 1)))
    mediapipe = models.with_operators(("Convolution2DTransposeBias", 1))
    assert "XNNPACK" in problems(mediapipe, "swift")
    assert (problems(mediapipe, "java"), "XNNPACK" in lm.check(mediapipe).notes[-1]) == ("", True)


def test_types_and_features():
    assert "'image' is int8, which the Swift API lacks" in problems(DIGITS, "swift")
    assert problems(DIGITS, "java") == problems(DIGITS, "objc") == ""
    assert "blockwise quantization (first release: 2.19.0)" in problems(
        models.blockwise(), None, "2.18"
    )
    assert lm.check(models.identity("bfloat16", (1,))).min_runtime_version == "2.17.0"


def test_the_command(tmp_path):
    assert cli_json("check", DIGITS, "--runtime-version", "2.14")["min_runtime_version"] == "1.14.0"
    assert "int8" in cli("check", DIGITS, "--platform", "swift", status=1).stdout
    assert "not a runtime version" in cli_error("check", DIGITS, "--runtime-version", "latest")
    assert "cut short" in cli_error("check", saved(tmp_path, DIGITS.read_bytes()[:3000]))


@needs_2_14
def test_every_operator_version_agrees_with_the_real_2_14():
    def loads(content):
        try:
            return bool(stock(content, "tflite-runtime"))
        except ValueError:
            return False

    # Even a code that no operator uses must be known to the runtime.
    files = {
        (name, version): models.identity("float32", (1,), unused_codes=[(code, version)])
        for name, (code, releases) in _table().items()
        for version in range(1, max(releases, default=0) + 2)
        if name != "CUSTOM"
    }
    assert [
        key
        for key, content in files.items()
        if lm.check(content, None, "2.14").ok != loads(content)
    ] == []


@needs_2_14
@pytest.mark.parametrize("name", corpus_names("tflite/*.tflite"))
def test_the_corpus_agrees_with_the_real_2_14(corpus, name):
    if "blockwise" in name:  # 2.14 reads stray memory for it, and so crashes or gives garbage.
        (row,) = re.findall(
            rf"^{name[7:]}\t.*", (corpus / "tflite/MANIFEST.tsv").read_text("utf-8"), re.MULTILINE
        )
        assert ("SIGSEGV" in row, lm.check(corpus / name, None, "2.14").ok) == (True, False)
        return
    try:
        interpreter = stock((corpus / name).read_bytes(), "tflite-runtime")
        interpreter.allocate_tensors()
        for key, signature in lm.Model.load(corpus / name).signatures.items():
            interpreter.get_signature_runner(key)(
                **{n: sample(s) for n, s in signature.inputs.items()}
            )
        runs = True
    except (RuntimeError, ValueError):
        runs = False
    assert lm.check(corpus / name, None, "2.14").ok == runs
