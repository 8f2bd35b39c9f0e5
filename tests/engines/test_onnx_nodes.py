"""ONNX's own operator tests: whatever passes on plain onnxruntime must pass through litemirror."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case.node import collect_testcases

import litemirror as lm


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def check(case, run):
    for inputs, expected in case.data_sets:
        for got, wanted in zip(run([*map(as_array, inputs)]), map(as_array, expected), strict=True):
            assert got.shape == wanted.shape
            if wanted.dtype.kind in "OU":
                texts = [
                    [v.decode() if isinstance(v, bytes) else v for v in a.flat]
                    for a in (got, wanted)
                ]
                assert texts[0] == texts[1]
            else:
                assert lm.DataType.from_numpy(got.dtype) is lm.DataType.from_numpy(wanted.dtype)
                np.testing.assert_allclose(
                    got.astype(complex), wanted.astype(complex), case.rtol, case.atol
                )


def passes_on_plain_onnxruntime(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(
            case.model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        names = [value.name for value in session.get_inputs()]
        check(case, lambda inputs: session.run(None, dict(zip(names, inputs, strict=True))))
    except Exception:
        return False
    return True


@pytest.mark.slow
def test_every_node_case_that_onnxruntime_passes():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Their reference code divides by zero on purpose.
        cases = collect_testcases(None)
    failures, count = {}, 0
    for case in cases:
        values = [*case.model.graph.input, *case.model.graph.output]
        if all(v.type.HasField("tensor_type") for v in values) and passes_on_plain_onnxruntime(
            case
        ):
            count += 1
            try:
                interpreter = lm.Interpreter(case.model.SerializeToString())
                check(case, lambda inputs, run=interpreter.run: run(*inputs))
            except (AssertionError, lm.LiteMirrorError) as error:
                failures[case.name] = str(error)[:200]
    print(f"{count - len(failures)} of {count} cases pass")
    assert failures == {}
    assert count > 1000
