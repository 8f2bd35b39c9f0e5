"""The cases of TFLite's Objective-C (OI, OR, OO, OQ) and Swift (SI, SR, SQ) test suites.

Each test's name carries the ids that it covers. "differs" marks a deliberate difference.
OI-12 needs a delegate library, and is in test_delegate.py.
"""

import re
import struct

import attrs
import pytest

import litemirror as lm

FLOATS = struct.Struct("<2f")
QUANTIZED = lm.QuantizationParameters(0.003922, 0)


@pytest.fixture(params=["objc", "swift"])
def ios(request, load, upstream):
    return lambda name="add.bin", **options: load(upstream(name), platform=request.param, **options)


@pytest.fixture
def runner(ios):
    return ios("multi_signatures.bin").signature_runner("add")


def fill(interpreter, data):
    interpreter.resize_input_tensor(0, [2])
    interpreter.allocate_tensors()
    interpreter.input_tensor(0).copy_data(data)
    return interpreter


def facts(tensor):
    return (
        tensor.name,
        tensor.data_type,
        tensor.shape,
        tensor.data(),
        tensor.quantization_parameters,
    )


def test_OI_01_version(runtime):
    assert re.fullmatch(r"\d+\.\d+\.\d+([-+][\w.+-]+)?", lm.runtime_version(runtime))


def test_OI_02_SI_10_SI_14_SI_20_float_model(ios):
    interpreter = ios(num_threads=2)
    interpreter.allocate_tensors()
    fill(interpreter, FLOATS.pack(1, 3)).invoke()
    float32 = lm.DataType.FLOAT32
    assert facts(interpreter.input_tensor(0)) == ("input", float32, (2,), FLOATS.pack(1, 3), None)
    assert facts(interpreter.output_tensor(0)) == ("output", float32, (2,), FLOATS.pack(3, 9), None)


def test_OI_03_SI_11_SI_15_quantized_model(ios):
    interpreter = fill(ios("add_quantized.bin", num_threads=2), b"\1\3")
    interpreter.invoke()
    uint8 = lm.DataType.UINT8
    assert facts(interpreter.input_tensor(0)) == ("input", uint8, (2,), b"\1\3", QUANTIZED)
    assert facts(interpreter.output_tensor(0)) == ("output", uint8, (2,), b"\3\x09", QUANTIZED)


def test_OI_04_SI_02_invalid_path(load):
    with pytest.raises(lm.ModelLoadError, match=r"InvalidPath.*No such file"):
        load("InvalidPath")


def test_OI_05_SI_09_invoke_before_allocation(ios):
    with pytest.raises(lm.AllocateTensorsRequiredError, match="allocate_tensors"):
        ios().invoke()


@pytest.mark.parametrize("index", [1, -1, 0.0, "input"])
def test_OI_06_OI_07_SI_12_SI_16_SI_19_SI_21_invalid_index(ios, index):
    interpreter = ios()
    interpreter.allocate_tensors()
    for call in (
        interpreter.input_tensor,
        interpreter.output_tensor,
        lambda index: interpreter.resize_input_tensor(index, [2]),
    ):
        with pytest.raises(lm.InvalidTensorIndexError, match="use 0 to 0"):
            call(index)


@pytest.mark.parametrize("shape", [(), (0,)])
def test_OI_08_OI_09_only_objc_refuses_an_empty_shape(load, upstream, shape):
    with pytest.raises(lm.InvalidShapeError, match="Objective-C"):
        load(upstream("add.bin"), platform="objc").resize_input_tensor(0, shape)
    swift = load(upstream("add.bin"), platform="swift")
    swift.resize_input_tensor(0, shape)
    swift.allocate_tensors()
    assert swift.output_tensor(0).shape == shape


def test_OI_10_SI_22_wrong_byte_count(ios):
    with pytest.raises(lm.InvalidInputByteSizeError) as caught:
        fill(ios(), bytes(7))
    assert (caught.value.provided, caught.value.required) == (7, 8)


def test_OI_11_copy_to_output_wins_over_the_size(ios):
    interpreter = ios()
    interpreter.allocate_tensors()
    with pytest.raises(lm.CopyToOutputTensorError):
        interpreter.output_tensor(0).copy_data(bytes(7))


@pytest.mark.parametrize("from_bytes", [False, True])
def test_SI_01_SI_03_SI_04_SI_05_SI_06_SI_07_construction(upstream, runtime, from_bytes):
    path, options = upstream("add_quantized.bin"), lm.InterpreterOptions(2, runtime=runtime)
    interpreter = lm.Interpreter(path.read_bytes() if from_bytes else str(path), options)
    assert (interpreter.options, interpreter.delegates) == (options, ())
    assert (interpreter.input_tensor_count, interpreter.output_tensor_count) == (1, 1)


def test_SI_08_differs_invoke_without_input_is_refused(ios):
    interpreter = ios()
    interpreter.allocate_tensors()
    with pytest.raises(lm.UnwrittenInputError, match="input 0 'input'"):
        interpreter.invoke()


def test_SI_13_SI_17_differs_lookup_works_before_allocation_and_data_does_not(ios):
    interpreter = ios()
    x, y = interpreter.input_tensor(0), interpreter.output_tensor(0)
    assert x.shape == y.shape == (1, 8, 8, 3)
    for call in (x.data, y.data, lambda: x.copy_data(bytes(768))):
        with pytest.raises(lm.AllocateTensorsRequiredError):
            call()


def test_SI_18_SI_23_resize_and_allocate(ios):
    interpreter = ios()
    interpreter.resize_input_tensor(0, [2, 2, 3])
    interpreter.allocate_tensors()
    assert interpreter.output_tensor(0).shape == (2, 2, 3)


def test_OR_01_SR_01_signature_keys(ios):
    interpreter = ios("multi_signatures.bin")
    assert interpreter.signature_keys == ("add", "sub")
    assert interpreter.signature_runner("add").signature_key == "add"
    with pytest.raises(lm.UnknownSignatureError, match=r"'dummy'.*'add', 'sub'"):
        interpreter.signature_runner("dummy")


def test_OR_02_SR_02_resize_input(runner):
    x = runner.input_tensor("x")
    assert runner.inputs == ("x",)
    assert facts(x) == ("add_x:0", lm.DataType.FLOAT32, (1,), bytes(4), None)
    with pytest.raises(lm.InvalidInputByteSizeError) as caught:
        x.copy_data(FLOATS.pack(2, 4))
    assert (caught.value.provided, caught.value.required) == (8, 4)
    runner.resize_input_tensor("x", [2])
    runner.allocate_tensors()
    x.copy_data(FLOATS.pack(2, 4))
    assert (x.shape, x.num_bytes, x.data()) == ((2,), 8, FLOATS.pack(2, 4))


def test_OR_03_SR_03_unknown_input(runner):
    with pytest.raises(lm.UnknownTensorError, match=r"no input 'dummy'.*\['x'\]"):
        runner.input_tensor("dummy")
    with pytest.raises(lm.UnknownTensorError):
        runner.resize_input_tensor("dummy", [2])


def test_OR_04_SR_04_invoke_with_inputs(runner):
    y = runner.output_tensor("output_0")
    assert (runner.outputs, y.shape, y.num_bytes) == (("output_0",), (1,), 4)
    runner.resize_input_tensor("x", [2])
    runner.invoke({"x": FLOATS.pack(2, 4)})
    name = "StatefulPartitionedCall:0"
    assert facts(y) == (name, lm.DataType.FLOAT32, (2,), FLOATS.pack(4, 6), None)


def test_OR_04_differs_an_output_is_not_readable_before_invoke(runner):
    with pytest.raises(lm.InvokeRequiredError, match="invoke"):
        runner.output_tensor("output_0").data()


def test_OR_05_invoke_with_invalid_inputs(runner):
    with pytest.raises(lm.InvalidInputByteSizeError):
        runner.invoke({"x": bytes(8)})
    with pytest.raises(lm.UnknownTensorError):
        runner.invoke({"dummy": bytes(4)})


def test_OO_01_SI_24_defaults():
    options = lm.InterpreterOptions(platform="objc")
    assert (options.num_threads, options.use_xnnpack, options.kernels) == (None, None, "builtin")


@pytest.mark.parametrize(("threads", "xnnpack"), [(2, True), (0, False), (3, True)])
def test_OO_02_OO_03_SI_25_values_read_back(threads, xnnpack):
    options = attrs.evolve(lm.InterpreterOptions(), num_threads=threads, use_xnnpack=xnnpack)
    assert (options.num_threads, options.use_xnnpack) == (threads, xnnpack)
    with pytest.raises(AttributeError):
        options.num_threads = 1


def test_SI_26_options_are_values():
    assert lm.InterpreterOptions(2, True) == lm.InterpreterOptions(2, True)
    assert lm.InterpreterOptions(2, True) != lm.InterpreterOptions(3, True)
    assert lm.InterpreterOptions(2, True) != lm.InterpreterOptions(2, False)


@pytest.mark.parametrize(("scale", "zero_point"), [(2.0, 128), (0.5, 1)])
def test_OQ_01_SQ_01_SQ_02_quantization_parameters_are_values(scale, zero_point):
    parameters = lm.QuantizationParameters(scale, zero_point)
    assert (parameters.scale, parameters.zero_point) == (scale, zero_point)
    assert parameters == lm.QuantizationParameters(scale, zero_point)
    assert parameters != lm.QuantizationParameters(0.4, zero_point)
