import numpy as np
import pytest

import litemirror as lm
import models
from litemirror.engines.float16 import Float16Runner

pytest.importorskip("ai_edge_litert", reason="only LiteRT has float16 arithmetic")


def test_a_signature_computes_as_numpy_does_in_float16():
    model = lm.Model.load(lm.example_path("add_and_multiply.tflite"))
    runner = Float16Runner(model.declaration, model.signature("multiply").graph_index)
    for size in 50, 7:
        x, y = np.random.default_rng(size).uniform(1, 2, (2, size)).astype("f4")
        (product,) = runner.run([y, x], [(size,)])
        assert product.dtype == np.float32
        assert product.tolist() == (x.astype("f2") * y.astype("f2")).tolist() != (x * y).tolist()


def test_an_output_that_is_an_input():
    runner = Float16Runner(lm.Model.load(models.identity("float32", (3,))).declaration)
    assert runner.run([np.float32([1, 2, 3])], [(3,)])[0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(models.running_sum(), "variable tensors"), (models.gather("string"), "string tensor")],
    ids=["variables", "strings"],
)
def test_what_the_engine_cannot_load_is_named(content, cause):
    with pytest.raises(lm.EngineUnavailableError, match=cause):
        Float16Runner(lm.Model.load(content).declaration)


def test_an_output_of_unplanned_size_is_refused_before_it_can_crash_the_engine():
    runner = Float16Runner(lm.Model.load(models.where()).declaration)
    with pytest.raises(lm.EngineUnavailableError, match="known only after a run"):
        runner.run([np.array([True, False, True, True])], [(3, 1)])
