"""A kind of input that is defined in one place works with everything that reads a task."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pytest
from PIL import Image

import litemirror as lm
from dumping import causes, recorded, verify
from litemirror._common.settings import NUMBER, setting
from litemirror.inputs.recipe import RECIPES
from measured_models import DIGIT_SET, FLOAT_DIGITS
from support import SEVEN


@pytest.fixture(autouse=True)
def hex_recipe():
    @attrs.frozen(kw_only=True)
    class HexRecipe(lm.Recipe):
        """A file of hexadecimal levels, which are divided by the ``top_level``."""

        kind: ClassVar[str] = "hex"

        top_level: float = setting(NUMBER, 255.0)

        @classmethod
        def recognizes(cls, source, tensor):
            return hasattr(source, "__fspath__") and Path(source).suffix == ".hex"

        def apply(self, source, tensor):
            levels = np.frombuffer(bytes.fromhex(Path(source).read_text()), np.uint8)
            values = (levels / self.top_level).astype(np.float32)
            return lm.PreparedInput(values.reshape(tensor.spec.shape), self)

    yield
    del RECIPES[HexRecipe.kind]


def as_hex(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(Image.open(image).convert("L").tobytes().hex())
    return path


@pytest.fixture
def seven(tmp_path):
    return as_hex(SEVEN, tmp_path / "7.hex")


def test_a_task_runs_and_saves_it(seven, tmp_path):
    task = lm.Task(FLOAT_DIGITS)
    assert task.run(seven).classes[0].label == "seven"
    task.spec.save(tmp_path / "task.json")
    assert lm.TaskSpec.load(tmp_path / "task.json", FLOAT_DIGITS).inputs[0].kind == "hex"
    levels = lm.load_input(seven, FLOAT_DIGITS, top_level=1)
    np.testing.assert_array_equal(levels[0, ..., 0], Image.open(SEVEN).convert("L"))


def test_golden_records_it_and_verify_judges_it(seven, tmp_path):
    golden = tmp_path / "golden"
    manifest = lm.record_golden(FLOAT_DIGITS, [seven], golden)
    assert manifest["cases"][0]["inputs"][0]["recipe"]["top_level"] == 255
    assert verify(golden).ok
    (values,) = recorded(golden, side="inputs")
    assert causes(verify(golden, case0_input0=values.byteswap())) == ("input", ["byte_order"])


def test_evaluate_scores_it(tmp_path):
    for image in DIGIT_SET.rglob("*.png"):
        as_hex(image, tmp_path / image.relative_to(DIGIT_SET).with_suffix(".hex"))
    report = lm.evaluate(FLOAT_DIGITS, tmp_path)
    assert (report.count, report.accuracy) == (200, lm.evaluate(FLOAT_DIGITS, DIGIT_SET).accuracy)


def test_generate_says_that_it_has_no_code_for_it(seven, tmp_path):
    with pytest.raises(lm.InvalidOptionError, match="cannot generate code for a hex input"):
        lm.generate(FLOAT_DIGITS, "kotlin", tmp_path / "app", inputs=[seven])
