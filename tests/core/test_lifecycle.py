"""Allocation, state, signatures and ownership."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy import float32

import litemirror as lm
import models

TWO = lm.example_path("add_and_multiply.tflite")


def test_a_tensor_alone_keeps_all_alive_and_dropping_it_frees_all_without_the_collector(load):
    gc.collect()
    gc.disable()
    try:
        interpreter = load(TWO)
        runner = interpreter.signature_runner("multiply")
        runner.run(x=[2], y=[3])
        with pytest.raises(lm.InvalidInputByteSizeError):
            runner.run(x=b"", y=b"")
        tensor = runner.output_tensor("product")
        watched = [
            weakref.ref(o) for o in (runner, interpreter, interpreter._engine, interpreter.model)
        ]
        del interpreter, runner
        assert all(reference() is not None for reference in watched)
        assert tensor.numpy().tolist() == [6]
        del tensor
        assert [reference() for reference in watched] == [None] * 4
    finally:
        gc.enable()


def test_close_frees_the_engine_while_handles_remain_and_they_say_so(load):
    with load(TWO) as interpreter:
        runner = interpreter.signature_runner("multiply")
        x, engine = runner.input_tensor("x"), weakref.ref(interpreter._engine)
    assert engine() is None
    for call in (
        interpreter.allocate_tensors,
        interpreter.invoke,
        interpreter.reset,
        interpreter.reset_variable_tensors,
        interpreter.signature_runner,
        lambda: interpreter.input_tensor(0),
        lambda: interpreter.resize_input_tensor(0, [2]),
        lambda: interpreter.run(float32([1]), float32([1])),
        runner.invoke,
        runner.run,
        x.numpy,
        lambda: x.copy_data([1]),
    ):
        with pytest.raises(lm.ClosedError):
            call()


def test_the_primary_graph_is_one_whether_reached_by_position_or_by_name(load):
    interpreter = load(TWO)
    runner = interpreter.signature_runner("add")
    runner.input_tensor("y").copy_data([1])
    interpreter.copy_data([2], runner.input_tensor("x"))
    interpreter.invoke()
    assert interpreter.input_tensor(0).numpy().tolist() == [1]
    assert runner.data_from_tensor(interpreter.output_tensor(0)).tolist() == [3]


def test_an_accessor_refuses_a_tensor_of_another_graph(load):
    model = lm.Model.load(TWO)
    interpreter = load(model)
    assert isinstance(interpreter, lm.TensorDataAccessor)
    for foreign in (
        load(model).input_tensor(0),
        interpreter.signature_runner("multiply").input_tensor("x"),
    ):
        for accessor in interpreter, interpreter.signature_runner("add"):
            with pytest.raises(lm.UnknownTensorError, match="another graph"):
                accessor.copy_data([1], foreign)
            for read in accessor.data_from_tensor, accessor.shape_of_tensor:
                with pytest.raises(lm.UnknownTensorError):
                    read(foreign)


def test_signatures_keep_their_own_tensors(load):
    interpreter = load(TWO)
    add, multiply = map(interpreter.signature_runner, ("add", "multiply"))
    add.run({"x": [1, 2]}, y=[3, 4])
    multiply.run(x=[1, 2, 3], y=[2, 2, 2])
    assert add.output_tensor("sum").numpy().tolist() == [4, 6]
    assert interpreter.signature_runner("multiply").output_tensor("product").shape == (3,)


def test_a_runner_wants_each_input_once_and_by_name(load):
    add = load(TWO).signature_runner("add")
    with pytest.raises(lm.InvalidInputCountError, match=r"also needs \['y'\]"):
        add.run(x=[1])
    with pytest.raises(lm.InvalidInputCountError, match="both"):
        add.run({"x": [1], "y": [1]}, x=[1])
    with pytest.raises(lm.UnknownTensorError, match="'z'"):
        add.run(x=[1], y=[1], z=[1])
    with pytest.raises(lm.InvalidInputTypeError, match="by name"):
        add.run([[1], [1]])


def test_invoke_of_a_runner_never_resizes_and_takes_some_of_the_inputs(load):
    add = load(TWO).signature_runner("add")
    add.invoke({"x": [1], "y": [2]})
    with pytest.raises(lm.InvalidShapeError):
        add.invoke({"x": [9], "y": [1, 2]})
    add.invoke({"y": [5]})
    assert add.output_tensor("sum").numpy().tolist() == [6]


def test_a_refused_run_changes_nothing(load):
    interpreter = load(models.add())
    interpreter.run([1], [2])
    with pytest.raises(lm.InvalidInputTypeError):
        interpreter.run([5, 5], np.int32([1, 2]))
    assert interpreter.input_tensor(0).numpy().tolist() == [1]
    assert interpreter.output_tensor(0).numpy().tolist() == [3]


def test_only_a_real_resize_forgets_the_inputs(load):
    interpreter = load(models.add())
    interpreter.run([1], [2])
    interpreter.resize_input_tensor(0, [1])
    interpreter.allocate_tensors()
    assert interpreter.output_tensor(0).numpy().tolist() == [3]
    interpreter.resize_input_tensor(0, [2])
    interpreter.allocate_tensors()
    interpreter.input_tensor(0).copy_data([4, 5])
    assert interpreter.input_tensor(1).numpy().tolist() == [0]
    with pytest.raises(lm.UnwrittenInputError, match=r"^input 1 'b':"):
        interpreter.invoke()
    interpreter.input_tensor(1).copy_data([1])
    interpreter.invoke()
    assert interpreter.output_tensor(0).numpy().tolist() == [5, 6]


def test_an_outputs_shape_follows_the_data_down_to_nothing(load):
    interpreter = load(models.where())
    for mask in [True, False, True, True], [False] * 4, [False, True, False, False]:
        (positions,) = interpreter.run(mask)
        assert positions.tolist() == np.argwhere(mask).tolist()
        assert interpreter.output_tensor(0).shape == positions.shape == (sum(mask), 1)


def test_a_while_loop_runs(load):
    assert load(models.count_up(3)).run([-10])[0].tolist() == [2]


def test_a_failed_invoke_leaves_no_output_and_the_next_one_works(load):
    interpreter = load(models.gather())
    interpreter.run([1, 2], [1])
    messages = set()
    for _ in range(3):
        with pytest.raises(lm.InvokeError, match="GATHER") as caught:
            interpreter.run([1, 2], [9])
        messages.add(str(caught.value))
    assert len(messages) == 1, "the engine's earlier reports pile up"
    assert interpreter.last_inference_duration_ns is None
    with pytest.raises(lm.InvokeRequiredError):
        interpreter.output_tensor(0).numpy()
    assert interpreter.run([1, 2], [0])[0].tolist() == [1]


def test_repeated_steps_keep_every_check(load):
    """After one good invoke, the steps call the engine directly."""
    interpreter = load(models.gather())
    indices, picked = interpreter.input_tensor(1), interpreter.output_tensor(0)
    interpreter.run([1, 2], [0])
    interpreter.invoke()
    indices.copy_data(np.int32([1]))
    interpreter.invoke()
    assert (picked.numpy().tolist(), interpreter.last_inference_duration_ns > 0) == ([2], True)
    with pytest.raises(lm.InvalidInputTypeError):
        indices.copy_data(float32([1]))
    with pytest.raises(lm.InvalidShapeError):
        indices.copy_data(np.int32([[1]]))
    indices.copy_data(np.int32([9]))
    with pytest.raises(lm.InvokeError, match="GATHER"):
        interpreter.invoke()
    assert interpreter.last_inference_duration_ns is None
    with pytest.raises(lm.InvokeRequiredError):
        picked.numpy()


def test_repeated_steps_give_arrays_for_empty_and_scalar_outputs(load):
    for content, inputs, shape in (
        (models.where(), [[False] * 4], (0, 1)),
        (models.add(()), [1, 2], ()),
    ):
        interpreter = load(content)
        interpreter.run(*inputs)
        interpreter.invoke()
        output = interpreter.output_tensor(0).numpy()
        assert (type(output), output.shape) == (np.ndarray, shape)


def test_an_invoke_with_unwritten_inputs_names_them_and_changes_nothing(load):
    interpreter = load(models.add())
    runner = interpreter.signature_runner()
    for call, names in (lambda: runner.invoke({"a": [1]}), ("b",)), (runner.invoke, ("a", "b")):
        with pytest.raises(lm.UnwrittenInputError) as caught:
            call()
        assert caught.value.names == names
    with pytest.raises(lm.InvokeRequiredError):
        interpreter.output_tensor(0).numpy()
    assert interpreter.run([1], [2])[0].tolist() == [3]


def test_an_input_without_elements_need_not_be_written(load):
    interpreter = load(models.add())
    for position in 0, 1:
        interpreter.resize_input_tensor(position, [0])
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert interpreter.output_tensor(0).numpy().shape == (0,)


def test_a_runner_can_be_had_again_after_a_resize_that_cannot_be_allocated(load):
    interpreter = load(models.fixed_reshape())
    interpreter.signature_runner().resize_input_tensor("x", [3, 4])
    with pytest.raises(lm.AllocationError, match=r"'x' as float32 3x4.*RESHAPE"):
        interpreter.signature_runner()
    assert interpreter.signature_runner().run(x=[[1, 2, 3, 4]])["y"].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("reset", ["reset", "reset_variable_tensors"])
def test_variable_tensors_are_reset_also_while_another_graph_is_unallocated(load, reset):
    interpreter = load(models.running_sum())
    assert [interpreter.run([[2]])[0].item() for _ in range(2)] == [2, 4]
    getattr(interpreter, reset)()
    second = interpreter.signature_runner("second")
    assert [second.run(x=[[3]])["sum"].item() for _ in range(2)] == [3, 6]
    assert interpreter.run([[2]])[0].item() == 2
    getattr(interpreter, reset)()
    assert second.run(x=[[3]])["sum"].item() == 3


def test_only_reset_clears_resource_variables_and_it_keeps_the_inputs(load):
    interpreter = load(models.counter())
    peek = interpreter.signature_runner("peek")
    interpreter.run([2])
    interpreter.reset_variable_tensors()
    interpreter.invoke()
    assert peek.run()["total"].item() == 4
    interpreter.reset()
    with pytest.raises(lm.InvokeRequiredError):
        interpreter.output_tensor(0).numpy()
    assert peek.run()["total"].item() == 0
    interpreter.invoke()
    assert interpreter.output_tensor(0).numpy().item() == 2


def test_run_is_atomic_across_threads_shapes_and_runners(load):
    interpreter = load(TWO)
    multiply = interpreter.signature_runner("multiply")

    def is_right(n):
        x = np.full(1 + n % 7, n, float32)
        result = interpreter.run(x, x)[0] if n % 2 else multiply.run(x=x, y=x)["product"]
        return np.array_equal(result, x + x if n % 2 else x * x)

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_right, range(2000)))
