import numpy as np
import pytest
from numpy import float32

import litemirror as lm
from dumping import record, verify
from task_models import LOGISTIC, STATED, TANH, WIDE, giving, task


def test_values_are_scaled_and_named():
    model = giving([[0.5, 2]])
    result = task(model, kind="values", scale=[100, 2], offset=1, labels=["age", "kg"]).run(WIDE)
    assert result.values.tolist() == result.to_dict()["values"] == [51, 5]
    assert str(result).split() == ["age", "51", "kg", "5"]
    with pytest.raises(lm.InvalidOptionError, match="another number of values"):
        task(model, kind="values", scale=[1, 2, 3])


CORNERS = float32([[0.2, 0.1, 0.8, 0.2, 0.9, 0.9, 0.1, 0.8]])


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (giving([[3]], last=TANH), "values"),
        (giving([[3]], last=LOGISTIC), "classes"),
        (giving(CORNERS), "values"),
        (giving(CORNERS * 64), "values"),
        (giving(np.log(CORNERS / (1 - CORNERS)), last=LOGISTIC), "values"),
        (giving(CORNERS * 10 - 5), "classes"),
        (giving(CORNERS / CORNERS.sum()), "classes"),
        (giving(np.ones((1, 1, 1, 100), float32)), "values"),
        (giving(np.ones((1, 100), float32)), "classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_number_four_corners_and_a_style_are_no_classes(model, kind):
    assert lm.infer_task(model).decoder.kind == kind


def test_verify_judges_the_values(tmp_path):
    golden = tmp_path / "golden"
    age = {"inputs": [STATED], "decoder": {"kind": "values", "labels": ["age"]}}
    record(giving([[0.5]]), WIDE, golden, task=age)
    assert verify(golden, case0_output0=float32([0.50001]))
    assert "Age is 0.52, not 0.5" in str(verify(golden, case0_output0=float32([0.52])))
