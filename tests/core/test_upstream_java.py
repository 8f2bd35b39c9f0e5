"""The cases of TFLite's Java test suites (JI, JT, JW) that are about behaviour.

Each test's name carries the ids that it covers. "differs" marks a deliberate difference.
JI-27, JI-29 and JI-30 are in test_delegate.py. Left out, with nothing to mirror in Python:
reading into the caller's buffer or array (JI-17, JT-03 to JT-14, JT-26, JW-15), kinds of model
buffer and boxed arrays (JI-06, JI-07), NNAPI (JI-20), buffer handles (JI-28) and cancellation
(JI-33, JI-34).
"""

import array

import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_allclose, assert_array_equal

import litemirror as lm

BATCH = (2, 8, 8, 3)
STANDARD = np.resize(float32([1.23, -6.54, 7.81]), BATCH)
TRIPLED = np.resize(float32([3.69, -19.62, 23.43]), BATCH)


@pytest.fixture
def java(load, upstream):
    return lambda name="java/add.bin", **options: load(upstream(name), platform="java", **options)


def resized(interpreter, shape):
    for index in range(interpreter.input_tensor_count):
        interpreter.resize_input_tensor(index, shape)
    return interpreter


def test_JI_01_JI_02_JI_03_JW_01_JW_02_JW_28_construction(java, upstream):
    for interpreter in java(), java(num_threads=2), lm.Interpreter(upstream("java/add.bin"), None):
        assert (interpreter.input_tensor_count, interpreter.output_tensor_count) == (1, 1)
        assert interpreter.output_tensor(0).data_type is lm.DataType.FLOAT32
        assert interpreter.input_tensor(0).shape == (1, 8, 8, 3)


@pytest.mark.parametrize("source", [str, lambda path: memoryview(bytearray(path.read_bytes()))])
@pytest.mark.parametrize("xnnpack", [None, True, False])
def test_JI_04_JI_05_JI_08_JI_21_JW_06_JW_08_standard_run(load, upstream, source, xnnpack):
    interpreter = resized(load(source(upstream("java/add.bin")), use_xnnpack=xnnpack), BATCH)
    for _ in range(2):
        assert_allclose(interpreter.run(STANDARD)[0], TRIPLED, rtol=1e-6)


def test_JI_09_several_inputs_and_outputs(java):
    interpreter = resized(java("multi_add.bin"), [1])
    assert [interpreter.input_tensor(index).index for index in range(4)] == [0, 1, 2, 3]
    assert_allclose(interpreter.run([1.23], [2.43], [1.23], [2.43]), [[4.89], [6.09]], rtol=1e-6)


def test_JI_10_JI_25_JW_07_JT_01_JT_02_JT_28_the_output_tensor_after_a_run(java):
    interpreter = resized(java(), BATCH)
    interpreter.run(STANDARD)
    y = interpreter.output_tensor(0)
    assert (y.name, y.shape, y.num_bytes, y.num_elements) == ("output", BATCH, 1536, 384)
    assert y.quantization_parameters is None
    assert_allclose(np.frombuffer(y.data(), "<f4"), TRIPLED.ravel(), rtol=1e-6)


def test_JI_11_scalar_input(java):
    (result,) = resized(java(), []).run(2.37)
    assert (type(result), result.shape) == (np.ndarray, ())
    assert_allclose(result, 7.11, rtol=1e-6)


@pytest.mark.parametrize("shape", [(), (8, 7, 3), (2, 8, 7, 3), BATCH])
def test_JI_11_JW_23_JW_24_JT_21_differs_run_does_not_resize_a_fixed_axis(java, shape):
    interpreter = java()
    with pytest.raises(lm.InvalidShapeError, match=r"ax[ei]s.*resize_input_tensor"):
        interpreter.run(np.zeros(shape, float32))
    assert interpreter.input_tensor(0).shape == (1, 8, 8, 3)


def test_JI_12_JI_13_an_output_keeps_its_shape_until_allocation(java):
    interpreter = java()
    interpreter.allocate_tensors()
    interpreter.allocate_tensors()
    x, y = resized(interpreter, [1]).input_tensor(0), interpreter.output_tensor(0)
    assert (x.shape, y.shape) == ((1,), (1, 8, 8, 3))
    for step in interpreter.allocate_tensors, lambda: interpreter.run(bytes(4)):
        step()
        assert y.shape == (1,)


def test_JI_14_unknown_dimensions(java):
    interpreter = java("java/add_unknown_dimensions.bin")
    x = interpreter.input_tensor(0)
    assert (x.shape, x.shape_signature) == ((1, 1, 3, 3), (1, -1, 3, 3))
    with pytest.raises(lm.InvalidShapeError, match="axis 2 is fixed at 3, not 5"):
        interpreter.resize_input_tensor(0, [1, 1, 5, 3], strict=True)
    interpreter.resize_input_tensor(0, [1, 3, 3, 3], strict=True)
    assert x.shape_signature == (1, -1, 3, 3)
    assert interpreter.run(bytes(108))[0].shape == (1, 3, 3, 3)


@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_JI_15_JI_16_JW_19_JT_22_wrong_input_type(java, dtype):
    with pytest.raises(lm.InvalidInputTypeError, match=f"needs float32 values, got {dtype}"):
        java().run(np.zeros((1, 8, 8, 3), dtype))


def test_JI_18_JI_19_index_by_name(java):
    interpreter = java()
    assert (interpreter.input_index("input"), interpreter.output_index("output")) == (0, 0)
    with pytest.raises(lm.UnknownTensorError, match=r"WrongInputName.*\['input'\]"):
        interpreter.input_index("WrongInputName")
    with pytest.raises(lm.UnknownTensorError, match=r"WrongOutputName.*\['output'\]"):
        interpreter.output_index("WrongOutputName")


def test_JI_22_resize_under_xnnpack(java):
    interpreter = java(use_xnnpack=True)
    assert resized(interpreter, [1]).run([1])[0].tolist() == [3]
    assert resized(interpreter, [2]).run([1, 2])[0].tolist() == [3, 6]


def test_JI_23_JW_20_JT_27_close(java):
    interpreter = java()
    y = interpreter.output_tensor(0)
    for _ in range(3):
        interpreter.close()
    for call in (lambda: interpreter.run(bytes(768)), lambda: y.num_bytes):
        with pytest.raises(lm.ClosedError):
            call()


def test_JI_24_JT_18_null_input(java):
    with pytest.raises(lm.InvalidInputTypeError, match="NoneType"):
        java().run(None)


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("multi_add_flex.bin", r"FlexAdd\w* \(Flex\)"),
        ("java/with_custom_op.lite", r"Assign \(custom\)"),
    ],
)
def test_JI_26_JW_05_a_missing_operator_fails_the_constructor(java, load, upstream, name, operator):
    with pytest.raises(lm.UnsupportedOperatorError, match=operator):
        java(name)
    interpreter = load(upstream(name))  # Without the platform, each allocation fails.
    for _ in range(2):
        with pytest.raises(lm.UnsupportedOperatorError, match=operator):
            interpreter.allocate_tensors()


def test_JI_31_resetting_variables_is_harmless_without_any(java):
    interpreter = resized(java(), BATCH)
    for _ in range(2):
        interpreter.reset_variable_tensors()
        interpreter.reset_variable_tensors()
        assert_allclose(interpreter.run(STANDARD)[0], TRIPLED, rtol=1e-6)


def test_JI_32_bool_model(java):
    values = np.array([[[1, 0], [0, 1]], [[1, 1], [0, 1]]], bool)
    (tiled,) = java("java/tile_with_bool_input.bin").run(values.tolist(), [1, 1, 2])
    assert tiled.dtype == bool
    assert_array_equal(tiled, np.tile(values, (1, 1, 2)))


def test_JI_35_JI_36_dynamic_shapes(load, corpus):
    interpreter = load(corpus / "upstream/dynamic_shapes.bin", platform="java")
    values = np.full((8, 42, 1024), 2, float32), np.full((1, 90, 1024), 0.5, float32), float32(1)
    (result,) = interpreter.run(*(value.tobytes() for value in values))
    assert_allclose(result, np.full((8, 1, 1024), 2), rtol=1e-5)
    assert interpreter.output_tensor(0).data() == result.tobytes()


@pytest.mark.parametrize("key", ["mul_add", None])
def test_JI_37_JI_38_signature(java, key):
    interpreter = java("java/mul_add_signature_def.bin")
    runner = interpreter.signature_runner(key)
    assert interpreter.signature_keys == ("mul_add",)
    assert (runner.inputs, runner.outputs) == (("x", "y"), ("output_0",))
    assert (runner.input_tensor("x").index, runner.input_tensor("x").num_elements) == (1, 1)
    for lookup in runner.input_tensor, runner.output_tensor:
        for name in None, "xx":
            with pytest.raises(lm.UnknownTensorError):
                lookup(name)
    assert runner.run(x=[2], y=[4])["output_0"].tolist() == [10]


def test_JI_39_no_signatures(java):
    assert java().signature_keys == ()
    with pytest.raises(lm.UnknownSignatureError, match="no signatures"):
        java().signature_runner()


def test_JI_40_several_signatures(java):
    interpreter = java("java/multi_signature_def.bin")
    assert interpreter.signature_keys == ("add", "sub")
    assert interpreter.signature_runner("add").run(a=2, b=4) == {"add_result": 6}
    assert interpreter.signature_runner("sub").run(x=4, y=2) == {"sub_result": 2}
    with pytest.raises(lm.UnknownSignatureError, match="name the signature"):
        interpreter.signature_runner()


def test_JI_41_differs_a_scalar_input_takes_a_vector_only_after_a_resize(java):
    runner = java("java/multi_signature_def.bin").signature_runner("sub")
    with pytest.raises(lm.InvalidShapeError, match="resize_input_tensor"):
        runner.run(x=[4], y=[2])
    for name in runner.inputs:
        runner.resize_input_tensor(name, [1])
    assert runner.run(x=[4], y=[2])["sub_result"].tolist() == [2]


@pytest.mark.parametrize(("name", "code"), [("add", "f"), ("int32", "i"), ("int64", "q")])
def test_JT_15_JT_16_JT_17_JT_19_JT_20_writing_arrays_bytes_and_typed_buffers(java, name, code):
    interpreter = java(f"java/{name}.bin")
    interpreter.allocate_tensors()
    x = interpreter.input_tensor(0)
    for first, form in enumerate([memoryview.tolist, np.array, bytes, memoryview]):
        values = array.array(code, range(first, first + 192))
        x.copy_data(form(memoryview(values).cast("B").cast(code, x.shape)))
        assert x.numpy().ravel().tolist() == values.tolist()
    with pytest.raises(lm.InvalidInputByteSizeError):
        x.copy_data(bytes(12))
    with pytest.raises(lm.InvalidShapeError):
        x.copy_data(array.array(code, [1, 2, 3]))


@pytest.mark.parametrize(("shape", "count"), [((), 1), ((3,), 3), ((2, 3, 1), 6), ((3, 4, 0), 0)])
def test_JT_23_JT_24_JT_25_shapes_of_nested_lists(java, shape, count):
    interpreter = resized(java(), shape)
    (result,) = interpreter.run(np.ones(shape).tolist())
    assert (result.shape, interpreter.input_tensor(0).num_elements) == (shape, count)


def test_JT_29_quantization_parameters(java):
    y = java("java/quantized.bin").output_tensor(0)
    assert y.quantization_parameters == lm.QuantizationParameters(0.25, 127)


@pytest.mark.parametrize(("shape", "value"), [((1,), [b"\0\1\2\3"]), ((), b"\0\1\2\0")])
def test_JT_30_bytes_are_one_string(java, shape, value):
    interpreter = resized(java("java/string_scalar.bin"), shape)
    interpreter.allocate_tensors()
    x = interpreter.input_tensor(0)
    x.copy_data(value)
    assert (x.shape, x.numpy().tolist()) == (shape, value)


def test_JW_03_JW_04_invalid_or_missing_model(load, tmp_path):
    (tmp_path / "invalid.bin").write_text("This is an invalid model.")
    for name in "invalid.bin", "missing.bin":
        with pytest.raises(lm.ModelLoadError, match=name):
            load(tmp_path / name)


@pytest.mark.parametrize("as_bytes", [False, True])
@pytest.mark.parametrize(
    ("dtype", "triple"),
    [
        ("int32", [3, 7, -4]),
        ("int64", [-892834092, 923423, 2123918239018]),
        ("uint8", [224, 79, 208]),
    ],
)
def test_JW_09_JW_10_JW_11_JW_16_integers(java, dtype, triple, as_bytes):
    values = np.resize(np.array(triple, dtype), BATCH)
    (result,) = resized(java(f"java/{dtype}.bin"), BATCH).run(
        values.tobytes() if as_bytes else values
    )
    assert (result.shape, result[0, 0, 0].tolist()) == ((2, 4, 4, 12), triple * 4)


@pytest.mark.parametrize("triple", [["s1", "s22", "s333"], ["\U00010001", "s22", "\U0002070e"]])
def test_JW_12_JW_14_strings(java, triple):
    (result,) = java("java/string.bin").run(np.resize(triple, BATCH))
    assert result.shape == (2, 4, 4, 12)
    assert [item.decode() for item in result[0, 0, 0]] == triple * 4


def test_JW_13_differs_a_scalar_string_gets_no_trailing_nul(java):
    assert java("java/string_scalar.bin").run("s1")[0].tolist() == [b"s1"]


def test_JW_17_JW_18_bytes_never_resize(java):
    data = np.resize(STANDARD, (4, 8, 8, 3)).tobytes()
    with pytest.raises(lm.InvalidInputByteSizeError, match="got 3072, which is float32 4x8x8x3"):
        java().run(data)
    assert_allclose(resized(java(), (4, 8, 8, 3)).run(data)[0][:2], TRIPLED, rtol=1e-6)
    with pytest.raises(lm.InvalidInputByteSizeError, match=r"needs 192 bytes.*got 336"):
        java("java/uint8.bin").run(bytes(336))


@pytest.mark.parametrize("count", [0, 2])
def test_JW_21_JW_22_wrong_number_of_inputs(java, count):
    with pytest.raises(lm.InvalidInputCountError, match=f"input 0 'input'.*got {count}"):
        java().run(*[bytes(768)] * count)


def test_JW_25_JW_26_JW_27_duration(java):
    interpreter = java()
    assert interpreter.last_inference_duration_ns is None
    interpreter.run(bytes(768))
    assert interpreter.last_inference_duration_ns > 0
    with pytest.raises(lm.InvalidShapeError):
        interpreter.run(STANDARD)
    assert interpreter.last_inference_duration_ns is None
