"""What a tensor takes and gives, for every kind of element."""

import struct

import numpy as np
import pytest
from numpy import float32
from numpy.testing import assert_array_equal

import litemirror as lm
import models
from support import sample


@pytest.fixture
def tensor(load):
    def make(dtype, shape, *quantization):
        interpreter = load(models.identity(dtype, shape, *quantization))
        interpreter.allocate_tensors()
        return interpreter.input_tensor(0)

    return make


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (2, 3)])
@pytest.mark.parametrize(
    "dtype",
    [
        *"float32 float16 float64 complex64 bool string".split(),
        *"int8 uint8 int16 int32 uint32 int64 uint64".split(),
    ],
)
def test_every_type_and_shape_round_trips(load, dtype, shape):
    interpreter = load(models.identity(dtype, shape))
    values = sample(interpreter.model.inputs[0])
    (result,) = interpreter.run(values)
    assert (type(result), result.dtype, result.shape) == (np.ndarray, values.dtype, shape)
    assert_array_equal(result, values)
    if dtype != "string":
        assert interpreter.output_tensor(0).data() == values.tobytes()
        assert_array_equal(interpreter.run(values.tobytes())[0], values)


@pytest.mark.parametrize(
    ("dtype", "values", "data"),
    [
        ("bfloat16", [1, -2, 0], b"\x80\x3f\x00\xc0\0\0"),
        ("int4", [1, -2, 7], b"\xe1\x07"),
        ("uint16", [1, 65535, 0], b"\1\0\xff\xff\0\0"),
    ],
)
def test_newer_types_work_on_litert_and_are_refused_by_name_on_tflite_runtime(
    tensor, runtime, dtype, values, data
):
    if runtime == "tflite-runtime":
        with pytest.raises(lm.LiteMirrorError, match=f"{dtype}.*litert"):
            tensor(dtype, (3,))
        return
    x = tensor(dtype, (3,))
    x.copy_data(values)
    assert (x.data(), x.num_bytes, x.numpy().dtype.name) == (data, len(data), dtype)
    x.copy_data([0, 0, 0])
    x.copy_data(data)
    assert x.floats().tolist() == values


def test_a_kernel_sees_bfloat16_values(load, runtime):
    if runtime == "tflite-runtime":
        pytest.skip("tflite-runtime has no bfloat16")
    tensors = ("x", "bfloat16", (2,)), ("y", "float32", (2,))
    content = models.one_operator(models.CAST, [tensors[0]], tensors[1], version=7)
    assert load(content).run([1.5, -256])[0].tolist() == [1.5, -256]


@pytest.mark.parametrize(
    "form",
    [
        lambda values: values.astype(">i8"),
        lambda values: values.astype(np.longlong),
        np.asfortranarray,
        lambda values: np.repeat(values, 2, 1)[:, ::2],
        lambda values: np.frombuffer(b"\0" + values.tobytes(), "i8", offset=1).reshape(2, 3),
        lambda values: memoryview(np.repeat(np.frombuffer(values, "u1"), 2))[::2],
        lambda values: bytearray(values.tobytes()),
        list,
    ],
)
def test_any_byte_order_strides_or_alignment_will_do(tensor, form):
    x, values = tensor("int64", (2, 3)), np.arange(6).reshape(2, 3)
    x.copy_data(form(values))
    assert x.data() == struct.pack("<6q", *range(6))


@pytest.mark.parametrize(
    ("dtype", "data", "message"),
    [
        ("uint8", [256], "holds 0 to 255"),
        ("uint8", [-1], "holds 0 to 255"),
        ("int64", [2**63], "holds"),
        ("int64", [2**70], "ints in its range"),
        ("int32", [1.0], "got floats"),
        ("bool", [1], "takes bools"),
        ("float32", [True], "got bools"),
        ("float32", ["1"], "got text"),
        ("float32", "1", "got str"),
        ("float32", [None], "other values"),
        ("float32", [1j], "other values"),
        ("float16", [70000], "cannot hold 70000"),
        ("int8", np.uint8([1]), "needs int8 values, got uint8"),
        ("float32", [np.array(1, np.uint8)], "got uint8"),
        ("string", [1], "str or bytes"),
        ("string", ["\ud800"], "surrogate"),
    ],
)
def test_nothing_else_is_cast(tensor, dtype, data, message):
    with pytest.raises(lm.InvalidInputTypeError, match=f"input 0 'x'.*{message}"):
        tensor(dtype, (1,)).copy_data(data)


@pytest.mark.parametrize("data", [[[1, 2], [3]], [1, 2, 3, 4], float32([[1, 2, 3, 4]]), 1.0])
def test_a_write_needs_the_exact_shape(tensor, data):
    with pytest.raises(lm.InvalidShapeError, match="input 0 'x'"):
        tensor("float32", (2, 2)).copy_data(data)


@pytest.mark.parametrize(
    ("size", "meaning"),
    [
        (150528, "that shape in uint8"),
        (1204224, "that shape in float64"),
        (802816, "float32 1x224x224x4"),
        (1228800, "float32 1x320x320x3"),
        (270000, "float32 1x150x150x3 or uint8 1x300x300x3"),
        (602111, "150527 float32 values and part of another, not 150528"),
        (0, "0 float32 values, not 150528"),
    ],
)
def test_a_byte_count_error_factors_both_numbers(tensor, size, meaning):
    with pytest.raises(lm.InvalidInputByteSizeError) as caught:
        tensor("float32", (1, 224, 224, 3)).copy_data(bytes(size))
    expected = f"needs 602112 bytes (float32 1x224x224x3), got {size}, which is {meaning}"
    assert expected in str(caught.value)


def test_strings_keep_every_byte_and_pack_as_on_the_phone(tensor):
    x = tensor("string", (2,))
    assert x.numpy().tolist() == [b"", b""]
    x.copy_data(["AB", ""])
    assert (x.data(), x.num_bytes) == (struct.pack("<4i", 2, 16, 18, 18) + b"AB", 18)
    x.copy_data([b"\0a\0", "é\0"])
    assert x.numpy().tolist() == [b"\0a\0", b"\xc3\xa9\0"]


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
@pytest.mark.parametrize("item", [b"", b"\0", b"a\0", "é"])
def test_a_lone_string_is_one_item(tensor, shape, item):
    x = tensor("string", shape)
    x.copy_data(item)
    assert x.numpy().shape == shape
    assert x.numpy().item() == (item if isinstance(item, bytes) else item.encode())


def test_floats_go_through_the_quantization(tensor):
    x = tensor("int8", (3,), 0.5, 10)
    x.copy_floats([1.25, -1.25, 99])
    assert (x.numpy().tolist(), x.floats().tolist()) == ([13, 7, 127], [1.5, -1.5, 58.5])
    with pytest.raises(lm.InvalidInputTypeError, match="copy_floats"):
        x.copy_data(float32([1, 2, 3]))
    with pytest.raises(lm.InvalidInputTypeError, match="'x': NaN"):
        x.copy_floats([0, 0, np.nan])


def test_floats_go_through_per_channel_quantization(tensor):
    x = tensor("int8", (1, 2), [0.5, 2], 0, 1)
    assert x.quantization_parameters == lm.QuantizationParameters((0.5, 2), (0, 0), 1)
    x.copy_floats([[4, 4]])
    assert (x.numpy().tolist(), x.floats().tolist()) == ([[8, 2]], [[4, 4]])


def test_floats_without_quantization(tensor):
    x = tensor("float16", (1,))
    x.copy_floats(np.float64([0.5]))
    assert (x.floats().dtype, x.floats().tolist()) == (float32, [0.5])
    with pytest.raises(lm.InvalidInputTypeError, match="not quantized"):
        tensor("int32", (1,)).copy_floats([1.0])
    with pytest.raises(lm.InvalidInputTypeError, match="not real numbers"):
        tensor("string", (1,)).floats()


def test_arrays_are_copies_both_ways(tensor):
    x, values = tensor("float32", (2,)), float32([1, 2])
    x.copy_data(values)
    values[0] = x.numpy()[1] = 9
    assert np.asarray(x).tolist() == [1, 2]
    assert np.asarray(x, "f8").dtype == "f8"


def test_a_tensor_is_frozen_and_shows_what_it_is(tensor):
    x = tensor("uint8", (2, 3), 0.5, 3)
    with pytest.raises(AttributeError):
        x.index = 1
    assert repr(x) == "<Tensor input 0 'x': uint8 2x3, scale 0.5, zero point 3>"
    assert (
        repr(x.accessor)
        == "<Interpreter of <Model tflite ('x' uint8 2x3) -> ('x' uint8 2x3)>, allocated>"
    )
    runner = x.accessor.signature_runner()
    assert "as 'y'" in repr(runner.output_tensor("y"))
    assert "'serving_default' (x: uint8 2x3) -> (y: uint8 2x3)" in repr(runner)
    x.accessor.close()
    assert all("closed" in repr(thing) for thing in (x, x.accessor, runner))


def test_a_tensor_asks_nothing_of_an_accessor_but_the_protocol():
    class Recorder:
        def copy_data(self, data, tensor):
            self.got = data

        def data_from_tensor(self, tensor):
            return np.uint8([1, 3])

        def shape_of_tensor(self, tensor):
            return [2]

    accessor, token = Recorder(), object()
    spec = lm.TensorSpec("t", lm.DataType.UINT8, (1,), (-1,), lm.QuantizationParameters(0.5, 1))
    x = lm.Tensor(accessor, lm.TensorKind.INPUT, 0, spec)
    x.copy_data(token)
    assert isinstance(accessor, lm.TensorDataAccessor)
    assert accessor.got is token
    assert (x.shape, x.num_bytes, x.data(), x.floats().tolist()) == ((2,), 2, b"\1\3", [0, 1])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32"])
@pytest.mark.parametrize("zero_point", [-3, 2**24 + 1])
def test_dequantizing_rounds_once(dtype, zero_point):
    limits = np.iinfo(dtype)
    values = np.linspace(limits.min, limits.max, 1 << 16).astype(dtype)
    exact = (values.astype(np.float64) - zero_point) * float(np.float32(0.0123))
    reals = lm.QuantizationParameters(0.0123, zero_point).dequantize(values)
    assert reals.tobytes() == exact.astype(np.float32).tobytes()
