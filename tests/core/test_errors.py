"""What errors carry, and what they say of bytes of the wrong size."""

import pickle
import plistlib
import traceback

import numpy as np
import pytest

import litemirror as lm
import models
from support import SEVEN

PAIR = np.float32([1, 2])


def allocated(interpreter):
    interpreter.allocate_tensors()
    return interpreter


@pytest.mark.parametrize(
    ("call", "kind", "attributes"),
    [
        (lambda i: i.input_tensor(2), lm.InvalidTensorIndexError, {"index": 2, "count": 2}),
        (
            lambda i: i.input_index("z"),
            lm.UnknownTensorError,
            {"name": "z", "available": ("a", "b")},
        ),
        (lambda i: i.signature_runner().run(z=1), lm.UnknownTensorError, {"name": "z"}),
        (lambda i: i.run(PAIR), lm.InvalidInputCountError, {"provided": 1, "required": 2}),
        (
            lambda i: i.run(PAIR, bytes(3)),
            lm.InvalidInputByteSizeError,
            {"name": "b", "index": 1, "provided": 3, "required": 8},
        ),
        (
            lambda i: i.run(PAIR, np.int8([1, 2])),
            lm.InvalidInputTypeError,
            {"name": "b", "index": 1, "provided": "int8", "required": "float32"},
        ),
        (lambda i: i.input_tensor(1).copy_floats("x"), lm.InvalidInputTypeError, {"name": "b"}),
        (
            lambda i: i.run([1], PAIR),
            lm.InvalidShapeError,
            {"name": "a", "index": 0, "provided": (1,), "required": (2,)},
        ),
        (lambda i: i.output_tensor(0).copy_data(PAIR), lm.CopyToOutputTensorError, {"name": "c"}),
        (lambda i: i.input_tensor(1).numpy(), lm.AllocateTensorsRequiredError, {"index": 1}),
        (lambda i: allocated(i).output_tensor(0).data(), lm.InvokeRequiredError, {"name": "c"}),
        (lambda i: lm.ExternalDelegate("absent.so"), lm.DelegateError, {"path": "absent.so"}),
        (
            lambda i: lm.Interpreter(models.with_operators(("Mine", 1)), i.options).run([0]),
            lm.UnsupportedOperatorError,
            {"operators": ("Mine (custom)",)},
        ),
    ],
)
def test_an_error_carries_its_facts_also_through_pickle(load, call, kind, attributes):
    with pytest.raises(kind) as caught:
        call(load(models.add((2,))))
    error = pickle.loads(pickle.dumps(caught.value))
    assert {name: getattr(error, name) for name in attributes} == attributes
    assert all(hasattr(kind(""), name) for name in vars(error))
    printed = traceback.format_exception_only(error)
    assert printed == [f"litemirror.{kind.__name__}: {caught.value}\n"]


@pytest.mark.parametrize(
    ("dtype", "data", "reading"),
    [
        ("uint8", np.linspace(-1, 1, 6, dtype="f4").tobytes(), "that shape in float32"),
        ("int8", bytes(24), "that shape in float32"),
        ("uint8", np.arange(6, dtype="i4").tobytes(), "that shape in int32"),
        ("uint8", np.full(6, 0xFF336699, "u4").tobytes(), "that shape in int32"),
        ("int64", np.arange(6, dtype="i4").tobytes(), "that shape in int32"),
        ("float32", np.arange(6.0).tobytes(), "that shape in float64"),
        ("float32", bytes(6), "that shape in uint8"),
        ("float32", plistlib.dumps([0.5] * 6, fmt=plistlib.FMT_BINARY), "a property list"),
        ("float32", plistlib.dumps([0.5] * 6), "an XML property list"),
        ("uint8", SEVEN.read_bytes(), "a PNG file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bytes_of_the_wrong_size_are_called_what_they_are(load, dtype, data, reading):
    with pytest.raises(lm.InvalidInputByteSizeError, match=f"which is {reading}") as caught:
        load(models.identity(dtype, (2, 3))).run(data)
    problem, advice = str(caught.value).split(". ", 1)
    assert (caught.value.problem, "resize" in advice) == (problem, False)


def test_a_files_bytes_in_the_wrong_place_are_not_printed(load):
    interpreter, png = load(models.add()), SEVEN.read_bytes() * 100
    for call in (
        interpreter.input_tensor,
        interpreter.input_index,
        interpreter.signature_runner().input_tensor,
        lambda data: interpreter.resize_input_tensor(0, data),
        lambda data: lm.Interpreter(models.add(), data),
        lm.InterpreterOptions,
    ):
        with pytest.raises(lm.LiteMirrorError) as caught:
            call(png)
        assert len(str(caught.value)) < 160
