"""A decoder that is defined in one place works with everything that reads a task."""

from typing import ClassVar

import attrs
import numpy as np
import pytest

import litemirror as lm
from dumping import causes, record, recorded, verify
from litemirror.tasks.answers.classes import Classes, Ranking
from litemirror.tasks.decoders.base import DECODERS, Decoder, labels_setting
from measured_models import DIGIT_SET, FLOAT_DIGITS
from support import DIGITS, SEVEN

TASK = {"decoder": {"kind": "parity", "labels": ["even", "odd"]}}


@pytest.fixture(autouse=True)
def parity_decoder():
    @attrs.frozen(kw_only=True)
    class ParityDecoder(Decoder):
        """Whether a digit is even or odd."""

        kind: ClassVar[str] = "parity"
        answer: ClassVar = Classes

        labels: tuple = labels_setting()

        def decode(self, item):
            scores = item.output(self.output).reshape(5, 2).sum(axis=0)
            return Ranking(np.arange(2), scores, self.labels)

    yield
    del DECODERS[ParityDecoder.kind]


def test_a_task_runs_shows_and_saves_it(tmp_path):
    task = lm.Task(DIGITS, decoder="parity", labels=["even", "odd"])
    result = task.run(SEVEN)
    assert result.to_dict()["classes"][0]["label"] == "odd"
    assert "odd" in str(result)
    assert result.draw().size == (320, 320)
    task.spec.save(tmp_path / "task.json")
    assert lm.TaskSpec.load(tmp_path / "task.json", DIGITS) == task.spec
    with pytest.raises(lm.InvalidOptionError, match="read output 1"):
        lm.Task(DIGITS, {"decoder": {"kind": "parity", "output": 1}})


def test_golden_and_verify_judge_by_its_answer(tmp_path):
    golden = tmp_path / "golden"
    record(DIGITS, SEVEN, golden, task=TASK)
    (scores,) = recorded(golden)
    assert verify(golden)
    wrong = verify(golden, case0_output0=np.roll(scores, 1))
    assert causes(wrong) == ("output", ["output_mismatch"])
    assert "the best class is even, not odd" in str(wrong).lower()


def test_evaluate_and_compare_score_it(tmp_path):
    for parity, digit in ("even", "two"), ("odd", "one"):
        (tmp_path / parity).symlink_to(DIGIT_SET / digit)
    report = lm.evaluate(DIGITS, tmp_path, TASK)
    assert (report.count, [figures.label for figures in report.classes]) == (40, ["even", "odd"])
    assert report.accuracy > 0.9
    compared = lm.compare(FLOAT_DIGITS, DIGITS, tmp_path, TASK)
    assert (compared.agreement, compared.candidate.accuracy) == (1, report.accuracy)


@pytest.mark.parametrize(("language", "suffix"), [("kotlin", "kt"), ("swift", "swift")])
def test_generate_names_the_file_that_it_lacks(language, suffix, tmp_path):
    with pytest.raises(lm.InvalidOptionError, match=rf"lacks .*/ParityDecoder\.{suffix}"):
        lm.generate(FLOAT_DIGITS, language, tmp_path / "app", task=TASK)
    assert not (tmp_path / "app").exists()
