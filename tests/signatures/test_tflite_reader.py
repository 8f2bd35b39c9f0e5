import pickle

import numpy as np
import pytest

import litemirror as lm
import models
from support import DIGITS, ROOT, stock
from tflite_writer import flatbuffer


def test_specs_and_signatures():
    model = lm.Model.load(DIGITS)
    image = lm.TensorSpec(
        "image",
        lm.DataType.INT8,
        (1, 8, 8, 1),
        (-1, 8, 8, 1),
        lm.QuantizationParameters(1 / 255, -128),
    )
    assert (model.format, model.inputs, model.ir_version, model.opsets) == (
        "tflite",
        (image,),
        None,
        {},
    )
    assert model.signatures["classify"].inputs == {"image": image}


def test_names_are_sorted_and_positions_are_not():
    signature = lm.Model.load(lm.example_path("add_and_multiply.tflite")).signatures["multiply"]
    assert list(signature.input_positions.items()) == [("x", 1), ("y", 0)]


def test_operators_are_those_used_in_any_graph():
    content = models.with_operators((0, 2), ("FlexErf", 1), ("Mine", 1), unused_codes=[(18, 1)])
    assert lm.Model.load(content).operators == (
        lm.Operator("ADD", 2), lm.Operator("FlexErf", 1, "flex"), lm.Operator("Mine", 1, "custom"),
    )  # fmt: skip
    assert [op.name for op in lm.Model.load(models.count_up()).operators] == [
        "ADD",
        "LESS",
        "WHILE",
    ]


def test_statefulness():
    built = models.add(), models.count_up(), models.running_sum(), models.counter()
    assert [lm.Model.load(content).is_stateful for content in built] == [False, False, True, True]


def test_a_plain_run_leaves_the_rest_unread(runtime):
    interpreter = lm.Interpreter(DIGITS, lm.InterpreterOptions(runtime=runtime))
    interpreter.run(bytes(64))
    read = vars(interpreter.model.declaration).keys() & {"survey", "_signatures", "metadata"}
    assert read == (set() if runtime == "litert" else {"survey", "_signatures"})


def test_a_model_is_immutable_and_pickles_whole():
    model = lm.Model.load(DIGITS)
    assert model.metadata.name
    with pytest.raises(AttributeError):
        model.format = "onnx"
    with pytest.raises(TypeError):
        model.signatures["other"] = None
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.signatures, copy.metadata, repr(copy)) == (
        model.signatures,
        model.metadata,
        repr(model),
    )
    assert lm.Interpreter(copy).run(bytes(64))[0].shape == (1, 10)


def test_a_source_is_read_once(load, tmp_path):
    path, buffer = tmp_path / "模型.tflite", bytearray(models.add())
    path.write_bytes(buffer)
    interpreters = load(path), load(buffer)
    path.write_bytes(b"")
    buffer[:] = bytes(len(buffer))
    assert [interpreter.run([1], [2])[0].item() for interpreter in interpreters] == [3, 3]


@pytest.mark.parametrize(
    "name", ["examples/data/digits.tflite", "tflite/captcha_ocr_while_loop.tflite"]
)
def test_nodes_and_tensors_are_the_engines(request, runtime, name):
    folder = ROOT if name.startswith("examples") else request.getfixturevalue("corpus")
    declaration = lm.Model.load(folder / name).declaration
    engine = stock(declaration.content, runtime, "BUILTIN_WITHOUT_DEFAULT_DELEGATES")
    assert [
        (node.index, node.operator.name, list(node.inputs), list(node.outputs))
        for node in declaration.nodes(0)
    ] == [
        (node["index"], node["op_name"], list(node["inputs"]), list(node["outputs"]))
        for node in engine._get_ops_details()
    ]
    for tensor in engine.get_tensor_details():
        spec = declaration.tensor_spec(tensor["index"])
        assert (spec.name, spec.shape) == (tensor["name"], tuple(tensor["shape"]))


def test_constants_in_another_graph():
    declaration = lm.Model.load(models.count_up()).declaration
    (add,) = declaration.nodes(2)
    assert [declaration.tensor_spec(tensor, 2).name for tensor in add.inputs] == ["n", "step"]
    assert [declaration.is_constant(tensor, 2) for tensor in add.inputs] == [False, True]


def test_many_tensors_may_share_one_buffer():
    tensors = [{0: np.int32([25_000]), 2: np.uint32(1), 3: f"step {n}"} for n in range(100)]
    graph = {0: tensors, 1: np.int32([0]), 2: np.int32([0])}
    root = {0: np.uint32(3), 2: [graph], 4: [{}, {0: bytes(100_000)}]}
    assert lm.check(flatbuffer(root, b"TFL3")).ok
