"""The whole API, through interpreter and runners at once, against a plain model of the rules.

Graph 0 adds its inputs and the count of its earlier runs, a resource variable. Graph 1 gathers, and
so can fail as it runs. Both inputs of each are vectors of any length.
"""

import contextlib

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from numpy import int32

import litemirror as lm
import models
from tflite_writer import Graph, model


def build():
    add, gather, start = graphs = [Graph(), Graph(), Graph()]
    for graph in add, gather:
        graph.inputs = [graph.tensor(name, "int32", (-1,)) for name in "ab"]
        graph.outputs = [graph.tensor("c", "int32", (-1,))]
    gather.operator(models.GATHER, [0, 1], [2])
    add.operator(models.CALL_ONCE, [], [], (103, {0: int32(2)}))
    handles = [graph.tensor("handle", "resource", ()) for graph in (add, start)]
    for graph, handle in zip((add, start), handles, strict=True):
        graph.operator(models.VAR_HANDLE, [], [handle], (111, {0: "", 1: "count"}))
    start.operator(models.ASSIGN_VARIABLE, [handles[1], start.constant("zero", int32([0]))], [])
    both, old, new = (add.tensor(name, "int32", (1,)) for name in ("both", "old", "new"))
    add.operator(models.ADD, [0, 1], [both])
    add.operator(models.READ_VARIABLE, [handles[0]], [old])
    add.operator(models.ADD, [old, add.constant("one", int32([1]))], [new])
    add.operator(models.ASSIGN_VARIABLE, [handles[0], new], [])
    add.operator(models.ADD, [both, old], [2])
    names = {"a": 0, "b": 1}, {"c": 2}
    return model(graphs, {"add": (0, *names), "gather": (1, *names)})


class PlainGraph:
    def __init__(self):
        self.sizes, self.allocated, self.inputs, self.output = [1, 1], False, [None, None], None


ACCESSORS = st.sampled_from(["interpreter", "add", "gather"])
POSITIONS = st.integers(0, 1)
VECTORS = st.lists(st.integers(0, 2), min_size=1, max_size=3)


class Machine(RuleBasedStateMachine):
    """Each rule works out on the plain model which error is due, then makes the real call."""

    def __init__(self, options):
        super().__init__()
        self.interpreter = lm.Interpreter(build(), options)
        self.accessors = {key: self.interpreter.signature_runner(key) for key in ("add", "gather")}
        self.accessors["interpreter"] = self.interpreter
        self.tensors = {
            key: [
                a.input_tensor(self.address(key, 0)),
                a.input_tensor(self.address(key, 1)),
                a.output_tensor(0 if a is self.interpreter else "c"),
            ]
            for key, a in self.accessors.items()
        }
        primary = PlainGraph()
        self.graphs = {"interpreter": primary, "add": primary, "gather": PlainGraph()}
        self.count, self.closed, self.steps = 0, False, 0
        for key in "add", "gather":
            self.plain_allocate(key)

    def address(self, key, position):
        return position if key == "interpreter" else "ab"[position]

    def expect(self, error):
        error = lm.ClosedError if self.closed else error
        return pytest.raises(error) if error else contextlib.nullcontext()

    def plain_resize(self, key, position, size):
        graph = self.graphs[key]
        if graph.sizes[position] != size:
            graph.sizes[position], graph.allocated, graph.output = size, False, None

    def plain_allocate(self, key):
        graph = self.graphs[key]
        if not graph.allocated:
            if key != "gather" and len(set(graph.sizes) - {1}) > 1:
                return lm.AllocationError
            graph.allocated, graph.inputs = True, [None, None]
        return None

    def plain_invoke(self, key):
        graph = self.graphs[key]
        if not graph.allocated:
            return lm.AllocateTensorsRequiredError
        if None in graph.inputs:
            return lm.UnwrittenInputError
        a, b = map(np.array, graph.inputs)
        graph.output = None
        if key != "gather":
            graph.output = (a + b + self.count).tolist()
            self.count += 1
        elif b.max() < len(a):
            graph.output = a[b].tolist()
        return lm.InvokeError if graph.output is None else None

    @rule(key=ACCESSORS, position=POSITIONS, size=st.integers(1, 3))
    def resize(self, key, position, size):
        self.plain_resize(key, position, size)
        with self.expect(None):
            self.accessors[key].resize_input_tensor(self.address(key, position), [size])

    @rule(key=ACCESSORS)
    def allocate(self, key):
        with self.expect(self.plain_allocate(key)):
            self.accessors[key].allocate_tensors()

    @rule(key=ACCESSORS, position=POSITIONS, values=VECTORS, as_bytes=st.booleans())
    def write(self, key, position, values, as_bytes):
        graph, error = self.graphs[key], None
        if not graph.allocated:
            error = lm.AllocateTensorsRequiredError
        elif len(values) != graph.sizes[position]:
            error = lm.InvalidInputByteSizeError if as_bytes else lm.InvalidShapeError
        else:
            graph.inputs[position] = values
        with self.expect(error):
            self.tensors[key][position].copy_data(
                int32(values).tobytes() if as_bytes else int32(values)
            )

    @rule(key=ACCESSORS)
    def invoke(self, key):
        error = (None if key == "interpreter" else self.plain_allocate(key)) or self.plain_invoke(
            key
        )
        with self.expect(error):
            self.accessors[key].invoke()

    @rule(key=ACCESSORS, a=VECTORS, b=VECTORS)
    def run(self, key, a, b):
        graph, accessor = self.graphs[key], self.accessors[key]
        for position, values in enumerate((a, b)):
            self.plain_resize(key, position, len(values))
        if not (error := self.plain_allocate(key)):
            graph.inputs = [a, b]
            error = self.plain_invoke(key)
        with self.expect(error):
            result = (
                accessor.run(a, int32(b))[0]
                if key == "interpreter"
                else accessor.run(a=a, b=int32(b))["c"]
            )
            assert result.tolist() == graph.output

    @rule(everything=st.booleans())
    def reset(self, everything):
        if everything:
            self.count = 0
            for graph in self.graphs.values():
                graph.output = None
        with self.expect(None):
            self.interpreter.reset() if everything else self.interpreter.reset_variable_tensors()

    @precondition(lambda self: self.steps > 30)
    @rule()
    def close(self):
        self.interpreter.close()
        self.closed = True

    @invariant()
    def every_tensor_reads_as_the_plain_model_says(self):
        self.steps += 1
        for key, (*inputs, output) in self.tensors.items():
            graph = self.graphs[key]
            unready = None if graph.allocated else lm.AllocateTensorsRequiredError
            for tensor, size, values in zip(inputs, graph.sizes, graph.inputs, strict=True):
                with self.expect(None):
                    assert tensor.shape == (size,)
                with self.expect(unready):
                    assert tensor.numpy().tolist() == (values or [0] * size)
            with self.expect(unready or (lm.InvokeRequiredError if graph.output is None else None)):
                assert (output.numpy().tolist(), output.shape) == (
                    graph.output,
                    (len(graph.output),),
                )


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.slow
def test_any_sequence_of_calls_follows_the_rules(runtime, xnnpack):
    options = lm.InterpreterOptions(use_xnnpack=xnnpack, runtime=runtime)
    seeded = settings(
        max_examples=60, stateful_step_count=40, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(lambda: Machine(options), settings=seeded)
