"""A module for CompiledModel with several classes, built as an app's tools would build it."""

import shutil
import subprocess
from pathlib import Path

import attrs
import numpy as np
import pytest

import models
from apps.samples import Sample, built_samples
from apps.test_compiled import LANGUAGES, PACKAGE, Build, find_toolchain, read_failures
from support import DIGITS, SEVEN

HARNESS = Path(__file__).parent / "module_harness"
CLASSES = "Detector YoloV5 Summing Echo Counter".split()

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::litemirror.AssumedInputWarning", "ignore::litemirror.SuspectOutputWarning"
    ),
]


def passing_on(dtype, shape):
    """A model that gives its input back as a row."""
    row = "y", dtype, (int(np.abs(shape).prod()),)
    return models.one_operator(models.RESHAPE, [("x", dtype, shape)], row, [np.int32([-1])])


def module_samples(work, language):
    samples = built_samples(work)
    if language == "swift":  # Its release of LiteRT cannot run TFLite's post-process.
        samples["Detector"] = samples["YoloV5"]
    paired = samples["Paired"]
    second = paired.task["then"] | {"model": passing_on("float32", (1, 8, 8, 3))}
    return {name: samples[name] for name in CLASSES} | {
        "Paired": attrs.evolve(paired, task=paired.task | {"then": second}),
        "Digits": Sample(DIGITS, [SEVEN]),  # Its input and output are int8.
        "Flags": Sample(passing_on("bool", (1, 3)), [np.array([[True, False, True]])]),
        "Integers": Sample(passing_on("int32", (1, 2)), [np.int32([[1 << 30, -3]])]),
        "Levels": Sample(passing_on("uint8", (2, 3)), [np.uint8([[1, 2, 3], [4, 5, 250]])]),
        "Reals": Sample(passing_on("float32", (2, 3)), [np.float32([[1, 2, 3], [4, 5, 6]])]),
        "Longs": Sample(passing_on("int64", (-1, 2)), [np.int64([[1 << 40, -3]])]),
    }


@attrs.frozen
class Module(Build):
    toolchain: object


@pytest.fixture(scope="module", params=LANGUAGES)
def module(request, tmp_path_factory):
    language = request.param
    work, folder, dumps = (tmp_path_factory.mktemp(language) for _ in range(3))
    toolchain, samples = find_toolchain(language, work), module_samples(work, language)
    form = {"package": PACKAGE, "module": True, "binding": "compiled-model"}
    for name, sample in samples.items():
        code = sample.generate(language, folder, name=name, **form)
    (harness,) = HARNESS.glob(f"Gpu*{toolchain.suffix}")
    shutil.copy(harness, (folder / code.tests[0]).parent)
    assets = (folder / code.model).parent
    (assets / "int16.tflite").write_bytes(passing_on("int16", (2, 3)))
    (assets / "transposed.tflite").write_bytes(passing_on("float32", (3, 2)))

    toolchain.build(folder)
    printed = toolchain.test(folder, dumps, stdout=subprocess.PIPE).stdout
    failures = read_failures(printed, len(samples) + 1)
    recorded = (folder / code.test_resources[0]).parent
    return Module(language, recorded, dumps, list(samples), failures, [], toolchain)


def test_every_class_passes_its_test_and_falls_back_to_the_cpu(module):
    assert module.failures == {}
    for name in module.classes:
        module.assert_passed(name)


def test_an_app_with_its_own_box_and_category_compiles_beside_it(module):
    toolchain = module.toolchain
    toolchain.compile([HARNESS / f"OwnNames{toolchain.suffix}"], "shop.jar")


@pytest.mark.parametrize("binding", ["interpreter", "compiled-model"])
def test_a_model_may_be_larger_than_androids_heap(tmp_path_factory, binding):
    work, folder, dumps = (tmp_path_factory.mktemp("large") for _ in range(3))
    toolchain = find_toolchain("kotlin", work)
    content = models.dense(np.ones((2, 3), "f4")) + bytes(130 << 20)
    Sample(content, [np.ones((1, 3), "f4")]).generate(
        "kotlin", folder, name="Large", binding=binding
    )
    toolchain.build(folder)
    assert toolchain.test(folder, dumps).returncode == 0


def test_a_pod_passes_its_test(tmp_path_factory):
    work, folder, dumps = (tmp_path_factory.mktemp("pod") for _ in range(3))
    toolchain = find_toolchain("swift", work)
    Sample(models.add((2,)), [(np.float32([1, 2]), np.float32([3, 4]))]).generate(
        "swift", folder, name="Sum", module=True
    )
    toolchain.build(folder)
    assert toolchain.test(folder, dumps).returncode == 0
    assert np.fromfile(dumps / "case0_output0.bin", "f4").tolist() == [4, 6]
