"""What a profile says of the graph. Whether its times add up belongs to benchmarks/."""

import numpy as np
import pytest

import litemirror as lm
import models
from measured_models import chain
from support import DIGITS, stock_module

pytest.importorskip("ai_edge_litert", reason="only LiteRT shows single operators")

ONE_THREAD = lm.InterpreterOptions(1)


def test_the_operators_that_split_partitions():
    report = lm.profile(chain([8] * 5, split_after=(1, 3)), runs=3)
    assert [(o.index, o.name, o.delegated, o.partition, o.splits) for o in report.operators] == [
        (0, "FULLY_CONNECTED", True, 0, False),
        (1, "FULLY_CONNECTED", True, 0, False),
        (2, "FLOOR_MOD", False, None, True),
        (3, "FULLY_CONNECTED", True, 1, False),
        (4, "FULLY_CONNECTED", True, 1, False),
        (5, "FLOOR_MOD", False, None, False),  # Nothing follows it.
    ]
    assert report.partitions == 2
    assert {total.name: total.count for total in report.types} == {
        "FULLY_CONNECTED": 4,
        "FLOOR_MOD": 2,
    }
    assert sum(o.share for o in report.operators) == pytest.approx(1)
    assert sum(total.seconds for total in report.types) == pytest.approx(report.seconds)
    assert "XNNPACK runs 4 of 6 operators, in 2 partition(s)" in str(report)
    assert str(report).endswith("FLOOR_MOD  2")


@pytest.mark.parametrize("xnnpack", [True, False])
def test_the_layer_with_nearly_all_the_work_is_the_slowest(xnnpack):
    options = lm.InterpreterOptions(1, use_xnnpack=xnnpack)
    report = lm.profile(chain([4, 2000, 2000, 4]), options, runs=9)
    assert max(report.operators, key=lambda operator: operator.seconds).index == 1
    assert report.partitions == xnnpack
    assert all(o.delegated == xnnpack and o.seconds > 0 for o in report.operators)


def test_a_signature_with_its_own_inputs():
    x = np.ones(1000, np.float32)
    path = lm.example_path("add_and_multiply.tflite")
    report = lm.profile(path, signature="multiply", inputs=[x, x], runs=3)
    assert [operator.name for operator in report.operators] == ["MUL"]


def test_a_loop_is_one_operator():
    report = lm.profile(models.count_up(), inputs=[np.int32([-50])], runs=3)
    assert [operator.name for operator in report.operators] == ["WHILE"]


def test_a_model_without_operators():
    report = lm.profile(models.identity("float32", (1,)), runs=3)
    assert (report.operators, report.seconds) == ((), 0)


@pytest.mark.parametrize(
    "name",
    [
        "tflite/ssd_mobilenet_v1_coco_uint8_postprocess_metadata.tflite",
        "tflite/face_detection_short_range_float16.tflite",
        "tasks/movenet_lightning_uint8_bare.tflite",
    ],
)
def test_operators_and_partitions_are_those_of_the_stock_engine(corpus, name):
    stock = stock_module("litert").Interpreter(str(corpus / name))
    stock.allocate_tensors()
    names = [row["op_name"] for row in stock._get_ops_details()]
    report = lm.profile(corpus / name, ONE_THREAD, runs=1)
    assert [o.name for o in report.operators] + ["DELEGATE"] * report.partitions == names


def test_unpacking_float16_weights_costs_no_time_under_xnnpack(corpus):
    report = lm.profile(corpus / "tflite/face_detection_short_range_float16.tflite", runs=1)
    assert {o.seconds for o in report.operators if o.name == "DEQUANTIZE"} == {0}


def test_what_cannot_be_profiled():
    with pytest.raises(lm.UnsupportedOperatorError, match="Mine"):
        lm.profile(models.with_operators(("Mine", 1)))
    with pytest.raises(lm.InvalidOptionError, match="runs must be"):
        lm.profile(DIGITS, runs=0)


def test_another_format_is_refused(corpus):
    with pytest.raises(lm.InvalidOptionError, match=r"needs a TFLite model.*onnx format"):
        lm.profile(corpus / "other/onnx/mnist.onnx")
